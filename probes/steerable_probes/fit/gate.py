"""The quality gate: how well a probe reads its attribute on held-out groups."""

from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import Indices, Matrix
from steerable_probes.attribute import Attribute
from steerable_probes.metrics import auc

MIN_AUC = 0.65
# Few labels must beat luck by more, up to a bar that a readable attribute still clears.
STANDARD_ERRORS = 3
MAX_REQUIRED_AUC = 0.8
# A handful of examples is there to be tried, and too few to judge: the bar starts at chance.
EXAMPLES_TO_JUDGE = (10, 40)


@dataclass(frozen=True)
class Grade:
    auc: float  # over values, weighted by their photos; .5 is chance
    required_auc: float
    accuracy: float  # of the best guess
    majority: float  # the accuracy of always guessing the commonest value
    auc_by_value: dict[str, float]

    @property
    def passed(self) -> bool:
        return self.auc >= self.required_auc


def grade_probe(
    attribute: Attribute,
    probabilities: Matrix,
    targets: Matrix,
    groups: Indices,
    picked: bool = False,
) -> Grade:
    """Score held-out probabilities against the labels, which are `picked` if examples."""
    chances, truths = attribute.meets(probabilities)[0], attribute.meets(targets)[0] > 0.5
    scores, weights, variances = {}, [], []
    for value, chance, truth in zip(attribute.values, chances.T, truths.T, strict=True):
        if truth.any() and not truth.all():
            scores[value] = auc(chance, truth)
            weights.append(min(truth.sum(), (~truth).sum()))
            # The variance of the AUC under chance. A group counts once: its variants are alike.
            yes, no = (len(np.unique(groups[side])) for side in (truth, ~truth))
            variances.append((1 / yes + 1 / no) / 12)
    shares = np.array(weights) / max(1, sum(weights))
    # The columns of two values, or of bins, say much the same thing, and so count as one test.
    alike = attribute.kind == "numeric" or len(scores) == 2
    error = np.sqrt((shares if alike else shares**2) @ np.array(variances))
    required = np.clip(0.5 + STANDARD_ERRORS * error, MIN_AUC, MAX_REQUIRED_AUC)
    if picked:
        required = np.interp(len(targets), EXAMPLES_TO_JUDGE, (0.5, MIN_AUC))
    guessed = targets[np.arange(len(targets)), attribute.best_guess(probabilities)]
    return Grade(
        auc=float(shares @ np.array(list(scores.values()))) if scores else 0.5,
        required_auc=float(required),
        accuracy=float(guessed.mean()),
        majority=float(targets.mean(axis=0).max()),
        auc_by_value={} if attribute.kind == "numeric" else scores,
    )
