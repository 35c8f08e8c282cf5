"""The math of photos from outside, on made-up embeddings whose snapshots are known exactly."""

from dataclasses import replace

import numpy as np
import pytest

from steerable_probes.arrays import RAW, normalize
from steerable_probes.attribute import Attribute, Probe
from steerable_probes.fit.outside import MAX_CATEGORIES, fit_outside
from steerable_probes.outside import (
    NEIGHBORS,
    STYLE_TAP,
    OutsidePhotos,
    Quantized,
    Snapshots,
    is_among,
)
from steerable_search.storage.codec import from_text, to_text

SIZE, KINDS = 96, 6
CLUTTER = 8  # the first axes, on which a snapshot has its floor and light


class World:
    """Products of a few kinds. The clutter of a snapshot makes it look like the first kind."""

    def __init__(self, size=SIZE, kinds=KINDS, count=300):
        self.chance = np.random.default_rng(0)
        self.centers = normalize(self.chance.normal(size=(kinds, size)))
        self.centers[0] = normalize(self.centers[0] + (np.arange(size) < CLUTTER) / 2)
        self.kinds = np.arange(count) % kinds
        self.taps = self.photos(self.kinds)
        self.keys = [f"photo {row}" for row in range(count)]
        self.categories = [f"kind {kind}" for kind in self.kinds]

    def photos(self, kinds):
        own = normalize(self.chance.normal(size=(len(kinds), self.centers.shape[1])))
        raw = normalize(self.centers[kinds] + 0.7 * own)
        return {RAW: raw, STYLE_TAP: raw}

    def snapped(self, raw, amount=1):
        clutter = np.zeros_like(raw)
        clutter[:, :CLUTTER] = self.chance.normal(0.5, 0.2, (len(raw), CLUTTER))
        raw = normalize(raw + amount * clutter)
        return {RAW: raw, STYLE_TAP: raw}

    def fit(self, categories=None, probes=None):
        made = {name: Quantized.of(tap) for name, tap in self.snapped(self.taps[RAW][:300]).items()}
        grounds = self.snapped(normalize(self.chance.normal(size=self.taps[RAW][:30].shape)))[RAW]
        snapshots = Snapshots(tuple(self.keys[:300]), made, grounds)
        categories = categories or self.categories
        return fit_outside(self.taps, self.keys, categories, snapshots, probes or {})

    def best(self, raw):
        return float((self.taps[RAW] @ raw).max())

    def neighbors(self, raw):
        return self.taps[RAW][np.argsort(-self.taps[RAW] @ raw)[:NEIGHBORS]]


@pytest.fixture
def world():
    return World()


def rows(taps):
    return [{name: tap[row] for name, tap in taps.items()} for row in range(len(taps[RAW]))]


@pytest.mark.parametrize("stated", [True, False])
def test_snapshots_of_new_products_find_their_kind(world, stated):
    categories = world.categories if stated else [None] * len(world.keys)
    outside, kinds = world.fit(categories), np.arange(120) % KINDS
    snapshots = world.snapped(world.photos(kinds)[RAW])[RAW]
    queries = np.stack([outside.query(raw, world.best(raw)) for raw in snapshots])

    def right(scores):
        return (world.kinds[scores.argmax(axis=1)] == kinds).mean()

    assert right(snapshots @ world.taps[RAW].T) < 0.6  # control
    assert right(queries @ outside.items(world.taps[RAW], categories).T) > 0.95


def test_the_category_decides_only_while_no_photo_is_close(world):
    outside, raw = world.fit(), world.photos(np.array([2]))[RAW][0]
    far = outside.query(raw, outside.far)[SIZE:]
    assert outside.centroids.names[far.argmax()] == "kind 2"
    assert far.max() == 0 > far.min()
    assert not outside.query(raw, outside.near)[SIZE:].any()


def test_an_item_of_a_new_category_is_not_pushed_down(world):
    outside, twins = world.fit(), world.taps[RAW][[2, 2, 2]]
    query = outside.query(twins[0], outside.far)
    right, new, wrong = outside.items(twins, ["kind 2", "hats", "kind 3"]) @ query
    assert new == pytest.approx(right)
    assert wrong < right - 0.1


def test_an_item_without_a_category_joins_only_one_that_it_resembles(world):
    centroids = world.fit().centroids
    stranger = normalize(world.chance.normal(size=SIZE))
    members = centroids.members(np.stack([world.centers[3], stranger]), [None, None])
    assert members.tolist() == [[name == "kind 3" for name in centroids.names], [0] * KINDS]


def test_catalog_photos_and_snapshots_are_told_apart(world):
    outside, new = (
        world.fit(),
        normalize(world.taps[RAW][:60] + world.chance.normal(0, 0.04, (60, SIZE))),
    )

    def like_catalog(taps):
        return np.mean([outside.is_like_catalog(t, world.neighbors(t[RAW])) for t in rows(taps)])

    assert like_catalog({RAW: new, STYLE_TAP: new}) > 0.9
    assert like_catalog(world.snapped(new)) == 0


def test_with_nothing_fitted_only_a_near_copy_is_among_its_neighbors(world):
    catalog = world.taps[RAW]

    def among(queries):
        return [is_among(q, world.neighbors(q)) for q in queries]

    assert all(among(normalize(catalog[:30] + world.chance.normal(0, 0.03, (30, SIZE)))))
    assert not any(among(world.snapped(catalog[world.kinds > 0][:30])[RAW]))
    assert not is_among(catalog[0], catalog[:0])


def test_only_what_is_unlike_the_catalog_seems_unsold(world):
    outside, sold = world.fit(), world.photos(np.arange(60) % KINDS)[RAW]
    sold = world.snapped(sold, amount=0.5)[RAW]
    outside = replace(outside, near=1)  # so that none is spared as a close match
    unsold = normalize(world.chance.normal(size=(60, SIZE)))
    assert all(outside.seems_unsold(raw, world.neighbors(raw)) for raw in unsold)
    assert np.mean([outside.seems_unsold(raw, world.neighbors(raw)) for raw in sold]) < 0.1


def test_a_corrected_probe_reads_snapshots_as_the_plain_one_reads_their_originals(world):
    attribute = Attribute("one-of", tuple(map(str, range(KINDS))))
    probe = Probe(attribute, (RAW,), 10 * world.centers.T, np.zeros(KINDS, np.float32))
    corrected, kinds = world.fit(probes={"kind": probe}).probes["kind"], np.arange(120) % KINDS
    snapshots = world.snapped(world.photos(kinds)[RAW])
    assert (probe.probabilities(snapshots).argmax(axis=1) == kinds).mean() < 0.6  # control
    assert (corrected.probabilities(snapshots).argmax(axis=1) == kinds).mean() > 0.95


def test_a_probe_on_a_tap_that_snapshots_lack_stays_as_it_is(world):
    probe = Probe(Attribute("one-of", ("a", "b")), ("bands",), np.ones((4, 2)), np.zeros(2))
    assert world.fit(probes={"odd": probe}).probes["odd"] is probe


def test_snapshots_of_deleted_photos_are_passed_over(world):
    snapshots, kept = world.fit().snapshots, slice(100, None)
    taps = {name: tap[kept] for name, tap in world.taps.items()}
    outside = fit_outside(taps, world.keys[kept], world.categories[kept], snapshots, {})
    snapped = world.snapped(taps[RAW])[RAW]
    assert (snapped * taps[RAW]).sum(axis=1).mean() < 0.7  # control
    assert (outside.restoration(snapped) * taps[RAW]).sum(axis=1).mean() > 0.85


def test_it_stays_small_with_many_categories_and_survives_storage():
    world = World(size=384, kinds=2000, count=6000)
    outside = world.fit()
    text = to_text(outside)
    assert outside.size == MAX_CATEGORIES
    assert len(text) < 1_500_000
    raw = world.snapped(world.taps[RAW][:1])[RAW][0]
    stored, best = from_text(text, OutsidePhotos), world.best(raw)
    assert stored.query(raw, best) == pytest.approx(outside.query(raw, best), abs=1e-6)
    assert np.abs(stored.snapshots.taps[RAW].values()).max() > 0
