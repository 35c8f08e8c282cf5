"""A direction in one layer's residual stream, the choice of that layer, and how far to push.

The method is activation addition (Turner et al. 2023, arXiv:2308.10248) with a difference of means.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Matrix, Vector, normalize
from steerable_probes.direction import Direction, mean_difference
from steerable_probes.errors import ProbeError
from steerable_probes.metrics import auc

FOLDS = 4
MIN_AUC = 0.7
# Under 5%, and above the 1 in 35 that is the best that four examples a side can show.
MAX_CHANCE = 0.035
SHUFFLES = 4000
MIN_PAIRS = 6  # fewer cannot be swapped in enough ways to show so small a chance
LOWEST, HIGHEST, STEPS = 0.05, 1.6, 5  # which find α to within 11%
_ADVICE = "Give more examples, in pairs that differ in just one way."


@dataclass(frozen=True)
class Residuals:
    """What each block put out for each example."""

    states: NDArray[np.float32]  # examples, layers, width
    norms: Matrix  # examples, layers: the median length of a token


@dataclass(frozen=True)
class SteeringVector:
    direction: Direction
    layer: int  # the block whose output it is added to, from 0
    norm: float  # the residual's usual length there, which is the unit of α
    auc: float  # how well it tells held-out positives from negatives

    def shift(self, alpha: float) -> Vector:
        return alpha * self.norm * self.direction.vector


def fit_vector(
    positives: Residuals, negatives: Residuals, layers: Iterable[int] | None = None
) -> SteeringVector:
    """Take the difference of means at the best of `layers`, by default the middle half.

    The best is where held-out positives and negatives lie furthest apart, as a share of the
    residual's norm: there the attribute moves most for a given α.
    """
    if min(len(positives.states), len(negatives.states)) < FOLDS:
        raise ProbeError(f"a vector needs at least {FOLDS} positive and {FOLDS} negative examples.")
    depth = positives.states.shape[1]
    layers = list(range(depth // 4, depth - depth // 4) if layers is None else layers)
    if not layers or not all(0 <= layer < depth for layer in layers):
        raise ProbeError(f"the model has layers 0 to {depth - 1}. Choose among those.")
    states = np.concatenate([positives.states, negatives.states])
    norms = np.median(np.concatenate([positives.norms, negatives.norms]), axis=0)
    positive = np.arange(len(states)) < len(positives.states)
    lines = np.r_[: len(positives.states), : len(negatives.states)]  # a pair's halves share one

    def candidate(layer: int) -> tuple[float, SteeringVector]:
        """Return a layer's held-out gap, and its vector."""
        points, norm, scores = states[:, layer], float(norms[layer]), np.empty(len(states))
        for fold in range(FOLDS):
            held = lines % FOLDS == fold
            direction = mean_difference(points[positive & ~held], points[~positive & ~held])
            scores[held] = (points[held] - points[~held].mean(axis=0)) @ direction.vector
        gap = float(scores[positive].mean() - scores[~positive].mean()) / norm
        direction = mean_difference(points[positive], points[~positive])
        return gap, SteeringVector(direction, layer, norm, auc(scores, positive))

    candidates = list(map(candidate, layers))
    if not (reliable := [(gap, vector) for gap, vector in candidates if vector.auc >= MIN_AUC]):
        best = max(vector.auc for _, vector in candidates)
        raise ProbeError(
            f"the model cannot tell held-out positives from negatives (AUC {best:.2f}, and"
            f" {MIN_AUC} is needed). {_ADVICE}"
        )
    # With few examples, some layer reaches that AUC by luck.
    if (chance := _chance(states[:, layers], positive, lines)) > MAX_CHANCE:
        raise ProbeError(
            f"the model cannot tell positives from negatives better than chance ({chance:.1%} of"
            f" random splits do as well, and {MAX_CHANCE:.1%} may). {_ADVICE}"
        )
    return max(reliable, key=lambda candidate: candidate[0])[1]


def _chance(
    states: NDArray[np.float32], positive: NDArray[np.bool], lines: NDArray[np.int64]
) -> float:
    """A permutation test: return the share of shuffled labelings that fit as well as the true one.

    The fit is how much more alike examples are within a side than across, over all the layers.
    """
    points = normalize(states - states.mean(axis=0)).reshape(len(states), -1)
    # The halves of a pair are alike whatever their labels, so they are not compared.
    compared = (lines[:, None] != lines).astype(np.float32)
    alike = compared * (points @ points.T)
    true, chance = np.where(positive, 1, -1), np.random.default_rng(0)
    if (pairs := positive.sum()) == (~positive).sum() >= MIN_PAIRS:
        # Swapped within each pair, so that what its halves share does not count as noise.
        shuffled = true * np.tile(chance.choice([1, -1], (SHUFFLES, pairs)), 2)
    else:
        shuffled = chance.permuted(np.tile(true, (SHUFFLES, 1)), axis=1)
    labelings = np.vstack([true, shuffled]).astype(np.float32)
    # Each is a sum over the comparisons within a side, less the sum over those across.
    sums, counts = (((labelings @ each) * labelings).sum(axis=1) for each in (alike, compared))
    within = (alike.sum() + sums) / (compared.sum() + counts)
    across = (alike.sum() - sums) / (compared.sum() - counts)
    fits = within - across
    return float(np.mean(fits >= fits[0] - 1e-5))  # the same split may round differently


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
