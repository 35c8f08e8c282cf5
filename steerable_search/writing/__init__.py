"""Everything that changes a catalog's items, and keeps its search collections in step."""
