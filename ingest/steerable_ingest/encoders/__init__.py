"""Frozen image encoders. Importing this package loads no model and no model library."""

from steerable_ingest.encoders.choice import EncoderChoice
from steerable_ingest.encoders.fingerprint import Fingerprint

__all__ = ["EncoderChoice", "Fingerprint"]
