"""A direction in one layer's residual stream, and the choice of that layer.

The method is activation addition (Turner et al. 2023, arXiv:2308.10248) with a difference of means.
"""

from collections.abc import Iterable
from dataclasses import dataclass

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
    candidates = [_candidate(positives, negatives, layer) for layer in layers]
    if not (reliable := [(gap, vector) for gap, vector in candidates if vector.auc >= MIN_AUC]):
        best = max(vector.auc for _, vector in candidates)
        raise ProbeError(
            f"the model cannot tell held-out positives from negatives (AUC {best:.2f}, and"
            f" {MIN_AUC} is needed). {_ADVICE}"
        )
    # With few examples, some layer reaches that AUC by luck.
    if (chance := _chance(positives, negatives, layers)) > MAX_CHANCE:
        raise ProbeError(
            f"the model cannot tell positives from negatives better than chance ({chance:.1%} of"
            f" random splits do as well, and {MAX_CHANCE:.1%} may). {_ADVICE}"
        )
    return max(reliable, key=lambda candidate: candidate[0])[1]


def _candidate(
    positives: Residuals, negatives: Residuals, layer: int
) -> tuple[float, SteeringVector]:
    """Return a layer's held-out gap, and its vector."""
    states = np.concatenate([positives.states[:, layer], negatives.states[:, layer]])
    norm = float(np.median(np.r_[positives.norms[:, layer], negatives.norms[:, layer]]))
    positive = np.arange(len(states)) < len(positives.states)
    # By position in each list, so that the two halves of a pair are held out together.
    folds = np.r_[: len(positives.states), : len(negatives.states)] % FOLDS
    scores = np.empty(len(states))
    for fold in range(FOLDS):
        held = folds == fold
        direction = mean_difference(states[positive & ~held], states[~positive & ~held])
        scores[held] = (states[held] - states[~held].mean(axis=0)) @ direction.vector
    gap = float(scores[positive].mean() - scores[~positive].mean()) / norm
    direction = mean_difference(states[positive], states[~positive])
    return gap, SteeringVector(direction, layer, norm, auc(scores, positive))


def _chance(positives: Residuals, negatives: Residuals, layers: list[int]) -> float:
    """A permutation test: return the share of shuffled labelings that fit as well as the true one.

    The fit is how much more alike examples are within a side than across, over all the layers.
    """
    states = np.concatenate([positives.states[:, layers], negatives.states[:, layers]])
    points = normalize(states - states.mean(axis=0)).reshape(len(states), -1)
    lines = np.r_[: len(positives.states), : len(negatives.states)]
    # The halves of a pair are alike whatever their labels, so they are not compared.
    compared = (lines[:, None] != lines).astype(np.float32)
    alike = compared * (points @ points.T)
    labelings = _labelings(len(positives.states), len(negatives.states))
    # Each is a sum over the comparisons within a side, less the sum over those across.
    sums, counts = (((labelings @ each) * labelings).sum(axis=1) for each in (alike, compared))
    within = (alike.sum() + sums) / (compared.sum() + counts)
    across = (alike.sum() - sums) / (compared.sum() - counts)
    fits = within - across
    return float(np.mean(fits >= fits[0] - 1e-5))  # the same split may round differently


def _labelings(positives: int, negatives: int) -> Matrix:
    """Return rows of signs: the true labels, and then shuffles of them."""
    true, chance = np.repeat([1, -1], [positives, negatives]), np.random.default_rng(0)
    if positives == negatives >= MIN_PAIRS:
        # Swapped within each pair, so that what its halves share does not count as noise.
        shuffled = true * np.tile(chance.choice([1, -1], (SHUFFLES, positives)), 2)
    else:
        shuffled = chance.permuted(np.tile(true, (SHUFFLES, 1)), axis=1)
    return np.vstack([true, shuffled]).astype(np.float32)
