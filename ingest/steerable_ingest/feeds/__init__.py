"""Feeds: a Table reads a kind of file, a Format knows columns, and `reader` joins them."""
