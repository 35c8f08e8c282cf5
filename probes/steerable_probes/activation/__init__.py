"""Steering inside a forward pass. Only `stream` imports torch."""
