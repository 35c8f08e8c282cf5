"""Errors of the probe trainer."""


class ProbeError(Exception):
    """The labels cannot teach a probe. The message says what would."""
