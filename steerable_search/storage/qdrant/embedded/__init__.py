"""The embedded store: Qdrant Edge in a folder."""
