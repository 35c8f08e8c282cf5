"""Fit a probe: choose its taps, fit it, and score it on groups that it has not seen."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from steerable_probes.arrays import RAW, Indices, Mask, Matrix, Taps, Vector
from steerable_probes.attribute import Attribute
from steerable_probes.errors import ProbeError
from steerable_probes.fit.features import Features, half_whitened
from steerable_probes.fit.groups import at_most, fold_numbers
from steerable_probes.fit.threads import one_thread
from steerable_probes.probe import Probe, link

MAX_TAPS = 3
INVERSE_PENALTY = 8.0
FEW_LABELS = 300
TEMPERATURES = np.geomspace(0.25, 6, 19)

Linear = tuple[Matrix, Vector]


@dataclass(frozen=True)
class FittedProbe:
    probe: Probe
    # For every photo. Those that taught the probe are read by a model that never saw their group.
    probabilities: Matrix


def fit_probe(
    taps: Taps, attribute: Attribute, targets: Matrix, teaches: Mask, groups: Indices
) -> FittedProbe:
    """`targets` holds the 0 and 1 of each column; only rows that `teaches` marks are used."""
    rows = np.flatnonzero(teaches)
    if len(set(groups[rows].tolist())) < 2:
        raise ProbeError("all its labels are in one group, so none can be held out. Label more.")
    # Bands say where things are, not what they are, and would triple the work.
    narrow = [name for name in taps if taps[name].shape[1] <= 2 * taps[RAW].shape[1]]
    features = {name: half_whitened(taps[name]) for name in narrow}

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
    return FittedProbe(probe, link(attribute, sharpness * logits))


def logistic(values: Matrix, classes: Indices, count: int, penalty: float) -> Linear:
    """Return weights and a bias for each of `count` classes, some of which may be absent."""
    weights, bias = np.zeros((values.shape[1], count), np.float32), np.full(count, -8, np.float32)
    present = np.unique(classes)
    if len(present) == 1:
        bias[present] = 0
        return weights, bias
    with one_thread(), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=1 / penalty, tol=min(1e-3, 1 / len(values)), max_iter=200)
        model.fit(values, classes)
    sides = np.array([-0.5, 0.5]) if len(present) == 2 else 1  # two classes come as one logit
    weights[:, present], bias[present] = model.coef_.T * sides, model.intercept_ * sides
    return weights, bias


def ridge(values: Matrix, targets: Matrix, penalty: float = 1) -> Matrix:
    """Return least-squares weights for centered targets, by the smaller of the two systems."""
    targets = targets - targets.mean(axis=0)
    values = values - values.mean(axis=0)
    damping = penalty * np.eye(min(values.shape), dtype=np.float32)
    if len(values) < values.shape[1]:
        return np.asarray(values.T @ np.linalg.solve(values @ values.T + damping, targets))
    return np.asarray(np.linalg.solve(values.T @ values + damping, values.T @ targets))


def regression_targets(attribute: Attribute, targets: Matrix) -> Matrix:
    """A numeric attribute is one column: the place of its bin."""
    if attribute.kind != "numeric":
        return targets
    return targets @ np.linspace(-1, 1, len(attribute.values), dtype=np.float32)[:, None]


def _linear_model(attribute: Attribute, values: Matrix, targets: Matrix, groups: Indices) -> Linear:
    penalty, count = 1 / INVERSE_PENALTY, len(attribute.values)
    if attribute.kind == "several":
        models = [logistic(values, column.astype(np.intp), 2, penalty) for column in targets.T]
        weights = np.stack([weights[:, 1] - weights[:, 0] for weights, _ in models], axis=1)
        return weights, np.array([bias[1] - bias[0] for _, bias in models])
    if attribute.kind == "numeric":
        # One regression, and then the odds of each bin along its held-out predictions.
        places = regression_targets(attribute, targets)
        predicted = _held_out_ridge(values, places, groups)
        spread = max(1e-6, float(predicted.std()))
        slopes, bias = logistic(predicted / spread, targets.argmax(axis=1), count, 1)
        weights = ridge(values, places) @ slopes / spread
        return weights, bias - values.mean(axis=0) @ weights
    return logistic(values, targets.argmax(axis=1), count, penalty)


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
    wanted = regression_targets(attribute, targets[rows])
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
        chances = link(attribute, sharpness * logits).clip(1e-6, 1 - 1e-6)
        absent = (1 - soft) * np.log1p(-chances) if attribute.kind == "several" else 0
        return float((soft * np.log(chances) + absent).sum())

    return float(max(TEMPERATURES.tolist(), key=likelihood))
