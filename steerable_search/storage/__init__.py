"""How a catalog is laid out in Qdrant's collections. docs/format.md describes it."""
