"""Decide an attribute's columns from what is stated."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from steerable_probes.attribute import Attribute, Kind, Stated
from steerable_probes.errors import ProbeError

MIN_PHOTOS = 3  # a value with fewer is rare: it can be stated, but not learned
MAX_VALUES = 100  # each costs two axes in every search vector
MAX_BINS = 12


def learnable(kind: Kind, stated: Sequence[Stated]) -> Attribute:
    if kind == "numeric":
        return _binned([label for label in stated if isinstance(label, float)])
    labels = [label for label in stated if isinstance(label, tuple)]
    # A probe of one value at a time learns nothing from the odd "red/blue".
    counts = Counter(v for label in labels if kind == "several" or len(label) == 1 for v in label)
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    common = [value for value in ranked[:MAX_VALUES] if counts[value] >= MIN_PHOTOS]
    if len(common) < 2:
        found = ", ".join(f"{value} ({counts[value]})" for value in ranked[:8]) or "none"
        raise ProbeError(
            f"it needs two values with {MIN_PHOTOS} or more distinct photos each, and has: {found}."
            " An empty cell means unknown, not no. Label more items, or give --positive and"
            " --negative examples."
        )
    return Attribute(kind, tuple(sorted(common)))


def _binned(numbers: list[float]) -> Attribute:
    ordered = np.sort(numbers)
    count = min(MAX_BINS, len(ordered) // MIN_PHOTOS)
    edges = np.unique(ordered)
    if len(edges) > count > 0:
        quantiles = ordered[np.arange(count) * len(ordered) // count]
        # A number that fills a bin by itself, as a discount of 0 may, shares it with no other.
        fills_bin = np.isin(edges[:-1], quantiles[1:][np.diff(quantiles) == 0])
        edges = np.union1d(quantiles, edges[1:][fills_bin])
    if count < 2 or len(edges) < 2:
        raise ProbeError(
            f"it needs {2 * MIN_PHOTOS} or more distinct photos with numbers that differ, and has"
            f" {len(ordered)}{', all the same' * (len(edges) == 1)}. Label more items."
        )
    bins = np.split(ordered, np.searchsorted(ordered, edges[1:]))
    middles = [float(members[len(members) // 2]) for members in bins]
    names = tuple(f"{middle:.10g}" for middle in middles)
    if len(set(names)) < len(names):  # long numbers that lie close, such as timestamps
        names = tuple(map(repr, middles))
    return Attribute("numeric", names, tuple(edges[1:].tolist()))
