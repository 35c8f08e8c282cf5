"""Steer any torch transformer from inside its forward pass. See docs/activation.md."""

from steerable_probes.activation.stream import ResidualStream
from steerable_probes.activation.vector import Residuals, SteeringVector, fit_vector, largest_alpha
from steerable_probes.errors import ProbeError

__all__ = [
    "ProbeError",
    "ResidualStream",
    "Residuals",
    "SteeringVector",
    "fit_vector",
    "largest_alpha",
]
