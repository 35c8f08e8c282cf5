"""Make candidate identity spaces.

The taps are centered and scaled alike, whitened by

    I + within · (covariance among a product's variants) + total · (covariance among all photos)

with each covariance at a mean eigenvalue of 1, and cut to their top principal directions. A few
contrastive steps may then pull variants together. Whitening makes all other products about equally
far, a shirt as far as a lamp; the raw embedding's few main axes, added back, tell them apart.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import eigh, qr

from steerable_probes.arrays import Indices, Matrix, Taps, normalize, softmax
from steerable_probes.fit.groups import has_variants, variant_pairs
from steerable_probes.fit.linear import one_thread, spread, standardized
from steerable_probes.identity import IdentitySpace, SpaceSettings

WORKING_SIZE = 768
COARSE_SIZE = 8
STEP_QUERIES = 600
STEP_SIZE = 0.3
TEMPERATURE = 0.05


class Spaces:
    """The spaces of one catalog, which share most of their work."""

    def __init__(self, taps: Taps, names: Sequence[str], groups: Indices) -> None:
        """The first of `names` is the raw embedding."""
        blocks, means, scales = zip(*(standardized(taps[name]) for name in names), strict=True)
        values, raw = np.hstack(blocks), blocks[0]
        del blocks
        fine = _principal_axes(values, WORKING_SIZE)
        coarse = np.zeros((len(fine), min(COARSE_SIZE, raw.shape[1])), np.float32)
        coarse[: raw.shape[1]] = np.linalg.eigh(raw.T @ raw)[1][:, -COARSE_SIZE:]
        coarse /= spread(values @ coarse)
        self._names, self._groups, self._mean = tuple(names), groups, np.concatenate(means)
        self._values, self._coarse = values @ fine, values @ coarse
        scale = np.repeat(np.array(scales, np.float32), [len(mean) for mean in means])[:, None]
        self._to_values, self._to_coarse = fine * scale, coarse * scale
        self._total = _unit_covariance(self._values)
        self._maps: dict[tuple[SpaceSettings, bytes], Matrix] = {}

    def vectors(self, settings: SpaceSettings, without: Indices) -> Matrix:
        """Return every photo in a space that has not learned from the groups of some rows."""
        return normalize(self._blend(self._values, self._coarse, settings, without))

    def space(self, settings: SpaceSettings) -> IdentitySpace:
        matrix = self._blend(self._to_values, self._to_coarse, settings, without=np.arange(0))
        return IdentitySpace(self._names, matrix, self._mean @ matrix, settings)

    def _blend(
        self, fine: Matrix, coarse: Matrix, settings: SpaceSettings, without: Indices
    ) -> Matrix:
        key = replace(settings, coarse=0), without.tobytes()
        if key not in self._maps:
            axes = self._map(settings, without)
            self._maps[key] = axes / spread(self._values @ axes)
        fine, share = fine @ self._maps[key], settings.coarse
        return np.hstack([fine * (1 - share) ** 0.5, coarse * share**0.5]) if share else fine

    def _map(self, settings: SpaceSettings, without: Indices) -> Matrix:
        rows = has_variants(self._groups)
        rows = rows[~np.isin(self._groups[rows], self._groups[without])]
        noise = np.eye(len(self._total), dtype=np.float32) + settings.total * self._total
        if settings.within:
            noise += settings.within * _within_covariance(self._values[rows], self._groups[rows])
        with one_thread():
            axes: Matrix = eigh(self._total, noise, check_finite=False)[1][:, ::-1]
        axes = np.ascontiguousarray(axes[:, : settings.size])
        if settings.steps:
            axes = axes @ _contrastive_map(self._values @ axes, self._groups, rows, settings.steps)
        return axes


def _principal_axes(values: Matrix, count: int) -> Matrix:
    """Return orthonormal columns that span about the `count` strongest directions of the rows."""
    if values.shape[1] <= count:
        return np.eye(values.shape[1], dtype=np.float32)
    if len(values) > count:
        # One step of subspace iteration (Halko et al. 2011). Later steps pick far fewer axes.
        mixes = np.random.default_rng(0).standard_normal((values.shape[1], count), np.float32)
        values = (values @ mixes).T @ values
    with one_thread():
        axes: Matrix = qr(values.T, mode="economic", check_finite=False)[0]
    return axes


def _unit_covariance(centered: Matrix) -> Matrix:
    scatter = centered.T @ centered
    return scatter * (len(scatter) / max(1e-12, float(np.trace(scatter))))


def _within_covariance(values: Matrix, groups: Indices) -> Matrix:
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    centers = np.zeros((len(sizes), values.shape[1]), np.float32)
    np.add.at(centers, group, values)
    centers /= sizes[:, None]
    return _unit_covariance(values - centers[group])


def _contrastive_map(values: Matrix, groups: Indices, rows: Indices, steps: int) -> Matrix:
    """Descend on the cross-entropy of finding each row's variants among all photos."""
    matrix, rng = np.eye(values.shape[1], dtype=np.float32), np.random.default_rng(0)
    for _ in range(steps):
        queries = rng.permutation(rows)[:STEP_QUERIES]
        mapped = values @ matrix
        lengths = np.linalg.norm(mapped, axis=1, keepdims=True) + 1e-9
        units = mapped / lengths
        logits = units[queries] / TEMPERATURE @ units.T
        logits[np.arange(len(queries)), queries] = -np.inf
        excess, pairs = softmax(logits), variant_pairs(groups, queries)
        excess[pairs] -= 1 / np.bincount(pairs[0])[pairs[0]]
        by_unit = excess.T @ units[queries]
        by_unit[queries] += excess @ units
        by_mapped = (by_unit - units * (by_unit * units).sum(axis=1, keepdims=True)) / lengths
        gradient = values.T @ by_mapped
        matrix -= STEP_SIZE * gradient / (np.linalg.norm(gradient) + 1e-12)
    return matrix
