"""Feeds: `tables` reads a kind of file, `formats` knows columns, and `reader` joins them."""
