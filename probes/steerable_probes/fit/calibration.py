"""Calibrate strength 1 and the weight of titles, on this catalog's held-out groups."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from steerable_probes.arrays import Indices, Matrix
from steerable_probes.fit.identity import ValidationFold, kept_share, variants_found
from steerable_probes.fit.queries import GroundTruth
from steerable_probes.metrics import NOTHING, mean_with_margin
from steerable_probes.score import Calibration, EvidenceCurve

LEAD_TAUS = (0.2, 0.1, 0.05, 0.4, 0.8)  # the first is for too few variants to choose by
MAX_QUERIES = 400  # of each fold
MIN_VARIANT_QUERIES = 40
LOST, LOST_FROM_LEAD = 0.05, 0.002  # the shares of right answers that may lie below the floors
MAX_FLOOR = 0.03  # a likelier item is doubtful, not wrong
MIN_GROUPS_TO_TELL, MAX_DIFFERING = 20, 0.02  # the second is room for mislabeled variants
TITLE_WEIGHTS = (0.11, 0.33, 1.0)
# With no variant to find, what is stated to meet the term goes before what is only predicted to.
TO_OTHER_PRODUCTS = EvidenceCurve(tau=1, cap=1, trust=0.5)


def calibrate(
    truth: GroundTruth,
    predicted: Matrix,
    folds: Sequence[ValidationFold],
    fields: Collection[Indices] = (),
) -> Calibration:
    """`predicted` holds held-out probabilities for every photo, and `fields` what to keep."""
    varies = _varies_among_variants(truth)

    def curve(toward: bool) -> EvidenceCurve:
        right = truth.attribute.meets(predicted)[not toward][truth.meets(toward)]
        curve = Calibration().curve(toward) if varies else TO_OTHER_PRODUCTS
        floor = _floor(right, LOST)
        curve = replace(
            curve, floor=floor, lead_floor=_floor(right, LOST_FROM_LEAD) if toward else floor
        )
        if not varies or not any(len(fold.queries) for fold in folds):
            return curve
        curves = [replace(curve, lead_tau=tau) for tau in LEAD_TAUS]
        merits = [_merits(truth, predicted, fold, fields, curves, toward) for fold in folds]
        every = np.hstack(merits)
        return curves[every.sum(axis=1).argmax() if every.shape[1] >= MIN_VARIANT_QUERIES else 0]

    return Calibration(curve(True), curve(False), varies)


def title_weight(folds: Sequence[ValidationFold], groups: Indices) -> float:
    """Raise it only while more variants are found, beyond chance."""

    def found(weight: float) -> Matrix:
        weighted = [replace(f, gallery=replace(f.gallery, title_weight=weight)) for f in folds]
        return variants_found(weighted, groups)

    chosen, queries = 0.0, np.concatenate([fold.queries for fold in folds])
    for weight in TITLE_WEIGHTS if len(queries) else ():
        gain, margin = mean_with_margin(found(weight) - found(chosen), groups[queries])
        if gain > margin:
            chosen = weight
    return chosen


def _varies_among_variants(truth: GroundTruth) -> bool:
    """It does, unless enough groups with two labeled photos say otherwise."""
    groups = truth.groups[truth.known]
    labels = np.unique(np.c_[groups, truth.targets[truth.known]], axis=0)
    kinds = np.bincount(labels[:, 0].astype(np.intp))[np.bincount(groups) > 1]
    return bool(len(kinds) < MIN_GROUPS_TO_TELL or (kinds > 1).mean() > MAX_DIFFERING)


def _floor(right: Matrix, lost: float) -> float:
    """`right` holds the chances that were predicted for items which do meet a term."""
    if not len(right):
        return 0.0
    floor = np.quantile(right, lost) if len(right) * lost >= 1 else right.min() / 2
    return round(min(float(floor), MAX_FLOOR), 5)


def _merits(
    truth: GroundTruth,
    predicted: Matrix,
    fold: ValidationFold,
    fields: Collection[Indices],
    curves: Sequence[EvidenceCurve],
    toward: bool,
) -> Matrix:
    """For each curve and query, sum what `steer evaluate` measures: the variant first and in the
    top 10, and the shares of the page that meet the term and that keep the other fields."""
    queries = truth.variant_queries(fold.queries, toward, MAX_QUERIES)
    merits = np.zeros((len(curves), len(queries)), np.float32)
    if not len(queries):
        return merits
    # The queries' own products are read as predicted: a stated variant would come first anyway.
    known = truth.known & ~np.isin(truth.groups, truth.groups[fold.queries])
    chances = truth.attribute.meets(np.where(known[:, None], truth.targets, predicted))[not toward]
    met = truth.or_guessed(known, predicted).meets(toward)
    gallery = replace(
        fold.gallery,
        evidence=[curves[0].evidence(chances, known)],
        doubts=[curves[0].doubts(chances, known, predicted.max(axis=1), met)],
    )
    meets = truth.or_guessed(truth.known, predicted).meets(toward)
    for merit, curve in zip(merits, curves, strict=True):
        top = gallery.pages(queries.rows, queries.columns, curve, leads=True)
        wanted = meets[top, queries.columns[:, None]] & (top != NOTHING)
        variant = wanted & (truth.groups[top] == truth.groups[queries.rows, None])
        merit += variant[:, 0] + 1.0 * variant.any(axis=1) + wanted.mean(axis=1)
        merit += np.mean(kept_share(queries.rows, top, fields)) if fields else 0
    return merits
