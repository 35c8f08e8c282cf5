"""The query layer: from a request, through Qdrant, to hits."""
