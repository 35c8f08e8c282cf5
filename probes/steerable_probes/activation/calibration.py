"""How far a vector can push before the model's output stops being sound."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from math import sqrt
from typing import Any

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


def shared_scale(pushes: Sequence[tuple[SteeringVector, float]]) -> float:
    """Return the factor by which (vector, α) pairs, each calibrated alone, push no further
    together than the strongest of them, as a share of the residual's norm."""
    if len(pushes) < 2:
        return 1.0
    by_layer = defaultdict[int, Any](float)
    for vector, alpha in pushes:
        by_layer[vector.layer] += alpha * vector.direction.vector
    shifts = np.array(list(by_layer.values()))
    # Pushes at different layers never cancel: the blocks between them feel the first in full.
    together = sqrt(np.abs(shifts @ shifts.T).sum())
    return min(1.0, max(abs(alpha) for _, alpha in pushes) / together) if together else 1.0
