"""Feeds: `tables` reads a kind of file, `formats` knows a platform's columns."""

from steerable_ingest.feeds.reader import read_feed

__all__ = ["read_feed"]
