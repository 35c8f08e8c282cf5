"""Fit a unit direction in the raw embedding for each of an attribute's columns."""

import numpy as np

from steerable_probes.arrays import Matrix, normalize
from steerable_probes.attribute import Attribute
from steerable_probes.direction import Method, mean_difference
from steerable_probes.fit.features import standardized
from steerable_probes.fit.probe import logistic, regression_targets, ridge

# A heavy penalty: the weights of a sharp classifier point along noise, which steers nowhere.
PENALTY = 1.0


def fit_directions(raw: Matrix, attribute: Attribute, targets: Matrix, method: Method) -> Matrix:
    """Return a row for each value or, for a numeric attribute, the one row toward more."""
    values = standardized(raw)[0]
    targets = regression_targets(attribute, targets)
    if method == "mean-difference":
        above = targets > targets.mean(axis=0)
        return np.stack([_mean_difference(values[has], values[~has]) for has in above.T])
    if attribute.kind == "numeric":
        return normalize(ridge(values, targets, 4 * PENALTY).T)
    if attribute.kind == "several":
        columns = targets.T.astype(np.intp)
        return normalize(np.stack([logistic(values, has, 2, PENALTY)[0][:, 1] for has in columns]))
    return normalize(logistic(values, targets.argmax(axis=1), targets.shape[1], PENALTY)[0].T)


def _mean_difference(positives: Matrix, negatives: Matrix) -> Matrix:
    if not len(positives) or not len(negatives):  # a value that every photo has
        return np.zeros(positives.shape[1], np.float32)
    return mean_difference(positives, negatives).vector
