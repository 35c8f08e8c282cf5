"""Add and update items from a feed."""
