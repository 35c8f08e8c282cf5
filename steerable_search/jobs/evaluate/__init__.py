"""Measure steering against its alternatives, on a catalog's own held-out products."""
