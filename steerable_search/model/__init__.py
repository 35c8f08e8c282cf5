"""Plain values: what a search asks and returns, and what a training makes."""
