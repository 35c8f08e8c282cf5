"""Learn from made-up snapshots how to rank and read a photo from outside. It needs no labels."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from steerable_probes.arrays import RAW, Matrix, Taps, joined, normalize
from steerable_probes.attribute import Probe
from steerable_probes.fit.linear import Linear, half_whitened, ridge, standardized
from steerable_probes.fit.probe import PENALTY
from steerable_probes.metrics import top_columns
from steerable_probes.outside import (
    NEIGHBORS,
    STYLE_TAP,
    Centroids,
    OutsidePhotos,
    Restoration,
    Snapshots,
    Style,
)

MAX_CATEGORIES = 256  # each is an axis of every item's vector
MIN_PHOTOS = 3  # the centroid of fewer is as noisy as one photo, and would lose to larger ones
RANK = 64


def fit_outside(
    taps: Taps,
    photos: Sequence[str],
    categories: Sequence[str | None],
    snapshots: Snapshots,
    probes: Mapping[str, Probe],
) -> OutsidePhotos:
    """`taps`, `photos` and `categories` have a row for each photo of the catalog.

    Snapshots of photos that are not among them are passed over. At least one must be left.
    """
    row_of = {photo: row for row, photo in enumerate(photos)}
    usable = [index for index, photo in enumerate(snapshots.photos) if photo in row_of]
    sources = [row_of[snapshots.photos[index]] for index in usable]
    made = {name: tap.values()[usable] for name, tap in snapshots.taps.items()}
    originals = {name: taps[name][sources].astype(np.float32) for name in made}

    raw = joined(taps, [RAW])
    far, near = np.quantile((made[RAW] @ raw.T).max(axis=1), [0.05, 0.75])
    restoration = _fit_restoration(originals[RAW], made[RAW])
    neighbors = raw[top_columns(snapshots.grounds @ raw.T, NEIGHBORS)]
    floors = list(map(restoration.closeness, snapshots.grounds, neighbors))
    return OutsidePhotos(
        restoration,
        _fit_centroids(raw, categories),
        _fit_style(originals[STYLE_TAP], made[STYLE_TAP]),
        float(far),
        float(near),
        float(np.quantile(floors, 0.25)),
        {name: _for_snapshots(probe, originals, made) for name, probe in probes.items()},
        snapshots,
    )


def _correction(originals: Matrix, made: Matrix, errors: Matrix, penalty: float) -> Linear:
    """Return an affine map that gives each snapshot its row of `errors`, and each original 0."""
    values, errors = np.vstack([made, originals]), np.vstack([errors, np.zeros_like(errors)])
    weights = ridge(values, errors, penalty)
    return weights, errors.mean(axis=0) - values.mean(axis=0) @ weights


def _fit_restoration(originals: Matrix, made: Matrix) -> Restoration:
    weights, offset = _correction(originals, made, originals - made, penalty=1)
    values = np.vstack([made, originals])
    mean = values.mean(axis=0)
    up = np.linalg.svd((values - mean) @ weights, full_matrices=False)[2][:RANK]
    down = weights @ up.T
    return Restoration(down, up, offset + mean @ (weights - down @ up))


def _for_snapshots(probe: Probe, originals: Taps, made: Taps) -> Probe:
    """Return a probe that reads in a snapshot what `probe` reads in its original.

    Snapshots among the probe's own training photos would cost it accuracy on the catalog's.
    """
    if not made.keys() >= set(probe.taps):  # an imported probe may read any tap
        return probe
    # With the tap that sees the ground and the light, their color can be taken off.
    names = tuple(dict.fromkeys([*probe.taps, STYLE_TAP]))
    clean, snapped = joined(originals, names), joined(made, names)
    plain = np.pad(probe.weights, [(0, clean.shape[1] - len(probe.weights)), (0, 0)])
    taps = [np.vstack([originals[name], made[name]]) for name in names]
    scales = [np.full(tap.shape[1], standardized(tap)[2] / len(taps) ** 0.5) for tap in taps]
    scale = np.concatenate(scales, dtype=np.float32)
    weights, bias = _correction(clean * scale, snapped * scale, (clean - snapped) @ plain, PENALTY)
    return Probe(probe.attribute, names, plain + scale[:, None] * weights, probe.bias + bias)


def _fit_centroids(raw: Matrix, categories: Sequence[str | None]) -> Centroids:
    counts = Counter(name for name in categories if name is not None)
    names = [name for name, count in counts.most_common(MAX_CATEGORIES) if count >= MIN_PHOTOS]
    vectors = np.zeros((len(names), raw.shape[1]), np.float32)
    reach = np.zeros(len(names), np.float32)
    stated = np.array(categories, object)
    for row, name in enumerate(names):
        members = raw[stated == name]
        vectors[row] = normalize(members.sum(axis=0))
        reach[row] = np.quantile(members @ vectors[row], 0.25)
    return Centroids(tuple(names), vectors, reach)


def _fit_style(originals: Matrix, made: Matrix) -> Style:
    features = half_whitened(np.vstack([originals, made]))
    sides = np.repeat(np.array([[1], [-1]], np.float32), len(made), axis=0)
    weights = features.matrix @ ridge(features.values, sides)[:, 0]
    return Style(weights, -float(features.mean @ weights))
