"""How far a vector can push before the model's output stops being sound."""

from collections.abc import Callable, Sequence
from math import sqrt

import numpy as np

from steerable_probes.activation.vector import SteeringVector
from steerable_probes.errors import ProbeError

LOWEST, HIGHEST = 0.05, 1.6
STEPS = 5  # which find α to within 11%


def largest_alpha(is_sound: Callable[[float], bool]) -> float:
    """Return the largest α between 0.05 and 1.6 that was seen to be sound, by bisection."""
    sound, unsound = LOWEST, HIGHEST
    for _ in range(STEPS):
        middle = sqrt(sound * unsound)
        sound, unsound = (middle, unsound) if is_sound(middle) else (sound, middle)
    if sound == LOWEST and not is_sound(LOWEST):
        raise ProbeError(f"even α = {LOWEST} spoils the model's output. Try another layer.")
    return sound


def shared_scale(vectors: Sequence[SteeringVector], strengths: Sequence[float]) -> float:
    """Return the factor by which vectors, each calibrated alone, push no further together than
    the strongest of them. Strengths are signed."""
    pushes = [s * vector.direction.vector for vector, s in zip(vectors, strengths, strict=True)]
    together = float(np.linalg.norm(np.sum(pushes, axis=0)))
    return min(1.0, max(map(abs, strengths)) / together) if together and len(pushes) > 1 else 1.0
