"""Fit a probe, and a direction in the raw embedding for each of its values."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from steerable_probes.arrays import RAW, Indices, Mask, Matrix, Taps, normalize, softmax
from steerable_probes.attribute import Attribute, Probe
from steerable_probes.direction import Method, mean_difference
from steerable_probes.errors import ProbeError
from steerable_probes.fit.groups import at_most, fold_numbers
from steerable_probes.fit.linear import (
    Features,
    Linear,
    half_whitened,
    logistic,
    ridge,
    standardized,
)

MAX_TAPS = 3
PENALTY = 1 / 8
FEW_LABELS = 300
TEMPERATURES = np.geomspace(0.25, 6, 19)
# A heavy penalty: the weights of a sharp classifier point along noise, which steers nowhere.
DIRECTION_PENALTY = 1.0
MIN_PRIOR = 0.1  # a rough probe would drive the estimate of a value's share to nothing
PRIOR_ROUNDS = 30


def fit_probe(
    taps: Taps, attribute: Attribute, targets: Matrix, labeled: Mask, groups: Indices
) -> tuple[Probe, Matrix]:
    """Learn the 0 and 1 of each column of `targets` from the `labeled` rows.

    Also returns every photo's probabilities, each by a model that never saw the photo's group.
    """
    rows = np.flatnonzero(labeled)
    if len(set(groups[rows].tolist())) < 2:
        raise ProbeError("all its labels are in one group, so none can be held out. Label more.")
    features = {name: half_whitened(taps[name]) for name in probe_taps(taps)}

    def fit(rows: Indices, names: list[str]) -> tuple[Matrix, Linear]:
        values = np.hstack([features[name].values for name in names]) / len(names) ** 0.5
        weights, bias = _linear_model(attribute, values[rows], targets[rows], groups[rows])
        return values @ weights + bias, (weights / len(names) ** 0.5, bias)

    names = _choose_taps(features, attribute, targets, rows, groups)
    logits, (weights, bias) = fit(rows, names)
    few = len(rows) < FEW_LABELS
    folds = fold_numbers(groups[rows], 5 if few else 3, targets[rows].argmax(axis=1))
    for fold in np.unique(folds):
        seen, unseen = rows[folds != fold], rows[folds == fold]
        # With few labels, the choice of taps alone can fit noise, so it is held out as well.
        chosen = _choose_taps(features, attribute, targets, seen, groups) if few else names
        logits[unseen] = fit(seen, chosen)[0][unseen]

    sharpness = _best_sharpness(attribute, logits[rows], targets[rows])
    parts = np.split(weights, np.cumsum([features[name].values.shape[1] for name in names])[:-1])
    weights = np.vstack([features[n].matrix @ part for n, part in zip(names, parts, strict=True)])
    bias = bias - np.concatenate([features[name].mean for name in names]) @ weights
    probe = Probe(attribute, tuple(names), sharpness * weights, sharpness * bias)
    return probe, attribute.probabilities(sharpness * logits)


def probe_taps(taps: Taps) -> list[str]:
    """Bands say where things are, not what they are, and would triple the work."""
    return [name for name in taps if taps[name].shape[1] <= 2 * taps[RAW].shape[1]]


def with_catalog_prior(
    probe: Probe, probabilities: Matrix, targets: Matrix, labeled: Mask
) -> tuple[Probe, Matrix]:
    """Correct a probe whose examples came half and half, though few items may have the attribute.

    The catalog's own share is estimated by expectation maximization (Saerens et al. 2002).
    """
    logits, seen = np.log(probabilities + 1e-12), targets[labeled].mean(axis=0)
    shift = np.zeros_like(seen)
    for _ in range(PRIOR_ROUNDS):
        shift = np.log(softmax(logits[~labeled] + shift).mean(axis=0).clip(MIN_PRIOR) / seen)
    return replace(probe, bias=probe.bias + shift), softmax(logits + shift)


def fit_directions(raw: Matrix, attribute: Attribute, targets: Matrix, method: Method) -> Matrix:
    """Return a row for each value or, for a numeric attribute, the one row toward more."""
    values, penalty = standardized(raw)[0], DIRECTION_PENALTY
    targets = _regression_targets(attribute, targets)
    if method == "mean-difference":
        above = targets > targets.mean(axis=0)
        return np.stack([_mean_difference(values[has], values[~has]) for has in above.T])
    if attribute.kind == "numeric":
        return normalize(ridge(values, targets, 4 * penalty).T)
    if attribute.kind == "several":
        columns = targets.T.astype(np.intp)
        return normalize(np.stack([logistic(values, has, 2, penalty)[0][:, 1] for has in columns]))
    return normalize(logistic(values, targets.argmax(axis=1), targets.shape[1], penalty)[0].T)


def _mean_difference(positives: Matrix, negatives: Matrix) -> Matrix:
    if not len(positives) or not len(negatives):  # a value that every photo has
        return np.zeros(positives.shape[1], np.float32)
    return mean_difference(positives, negatives).vector


def _regression_targets(attribute: Attribute, targets: Matrix) -> Matrix:
    """A numeric attribute is one column: the place of its bin."""
    if attribute.kind != "numeric":
        return targets
    return targets @ np.linspace(-1, 1, len(attribute.values), dtype=np.float32)[:, None]


def _linear_model(attribute: Attribute, values: Matrix, targets: Matrix, groups: Indices) -> Linear:
    count = len(attribute.values)
    if attribute.kind == "several":
        models = [logistic(values, column.astype(np.intp), 2, PENALTY) for column in targets.T]
        weights = np.stack([weights[:, 1] - weights[:, 0] for weights, _ in models], axis=1)
        return weights, np.array([bias[1] - bias[0] for _, bias in models])
    if attribute.kind == "numeric":
        # One regression, and then the odds of each bin along its held-out predictions.
        places = _regression_targets(attribute, targets)
        predicted = _held_out_ridge(values, places, groups)
        spread = max(1e-6, float(predicted.std()))
        slopes, bias = logistic(predicted / spread, targets.argmax(axis=1), count, 1)
        weights = ridge(values, places) @ slopes / spread
        return weights, bias - values.mean(axis=0) @ weights
    return logistic(values, targets.argmax(axis=1), count, PENALTY)


def _held_out_ridge(values: Matrix, targets: Matrix, groups: Indices) -> Matrix:
    predicted = np.zeros_like(targets)
    folds = fold_numbers(groups, 4 if len(values) < FEW_LABELS else 2, targets.argmax(axis=1))
    for fold in np.unique(folds) if folds.any() else ():
        seen = values[folds != fold]
        weights = ridge(seen, targets[folds != fold])
        predicted[folds == fold] = (values[folds == fold] - seen.mean(axis=0)) @ weights
    return predicted


def _choose_taps(
    features: Mapping[str, Features],
    attribute: Attribute,
    targets: Matrix,
    rows: Indices,
    groups: Indices,
) -> list[str]:
    """Add taps one by one while their summed held-out predictions follow the labels better."""
    rows = at_most(rows, 4000)
    wanted = _regression_targets(attribute, targets[rows])
    predicted = {
        name: _held_out_ridge(tap.values[rows], wanted, groups[rows])
        for name, tap in features.items()
    }
    wanted = wanted - wanted.mean(axis=0)

    def agreement(names: list[str]) -> float:
        total = np.sum([predicted[name] for name in names], axis=0)
        return float((total * wanted).sum() / (np.linalg.norm(total) + 1e-9))

    chosen: list[str] = []
    for _ in range(min(MAX_TAPS, len(features))):
        best = max(([*chosen, name] for name in features if name not in chosen), key=agreement)
        if chosen and agreement(best) < agreement(chosen) + 0.003 * abs(agreement(chosen)):
            break
        chosen = best
    return chosen


def _best_sharpness(attribute: Attribute, logits: Matrix, targets: Matrix) -> float:
    """Temperature scaling, with Platt's soft targets so that few labels earn little certainty."""
    doubt = 1 / (len(targets) + 2)
    chance = 0.5 if attribute.kind == "several" else 1 / targets.shape[1]
    soft = targets * (1 - 2 * doubt) + 2 * doubt * chance

    def likelihood(sharpness: float) -> float:
        chances = attribute.probabilities(sharpness * logits).clip(1e-6, 1 - 1e-6)
        absent = (1 - soft) * np.log1p(-chances) if attribute.kind == "several" else 0
        return float((soft * np.log(chances) + absent).sum())

    return float(max(TEMPERATURES.tolist(), key=likelihood))
