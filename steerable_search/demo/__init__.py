"""A small drawn catalog, and a first search in it."""

from steerable_search.demo.shop import draw_catalog

__all__ = ["draw_catalog"]
