"""Groups of photos. Nothing is ever scored on a group that it was fitted on."""

import numpy as np

from steerable_probes.arrays import Indices


def fold_numbers(groups: Indices, count: int, strata: Indices | None = None) -> Indices:
    """Deal whole groups into folds, spreading each stratum evenly."""
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(first))
    if strata is not None:
        order = order[np.argsort(strata[first][order], kind="stable")]
    folds = np.empty(len(first), np.intp)
    folds[order] = np.arange(len(first)) % count
    return folds[group]


def has_variants(groups: Indices) -> Indices:
    """Return the rows that share their group with another."""
    return np.flatnonzero(np.bincount(groups)[groups] > 1)


def variant_pairs(groups: Indices, queries: Indices) -> tuple[Indices, Indices]:
    """Pair each query, by its place in `queries`, with every other row of its group."""
    order = np.argsort(groups, kind="stable")
    starts = np.searchsorted(groups[order], groups[queries])
    sizes = np.bincount(groups)[groups[queries]]
    places = np.repeat(np.arange(len(queries)), sizes)
    steps = np.arange(len(places)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    rows = order[starts[places] + steps]
    other = rows != queries[places]
    return places[other], rows[other]


def at_most(rows: Indices, count: int) -> Indices:
    """Return a fixed random choice of the rows, in their order."""
    if len(rows) <= count:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), count, replace=False))]
