"""From a request, through Qdrant, to hits. Start at pipeline.py."""

from steerable_search.search.pipeline import explain, search, sweep

__all__ = ["explain", "search", "sweep"]
