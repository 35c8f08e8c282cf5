"""Attribute-steerable visual search on Qdrant."""
