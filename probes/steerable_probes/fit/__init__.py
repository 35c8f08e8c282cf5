"""Fitting: labels and taps in, frozen values out. Searching never imports this."""
