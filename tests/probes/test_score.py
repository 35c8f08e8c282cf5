import numpy as np
import pytest

from steerable_probes import hub
from steerable_probes.arrays import normalize
from steerable_probes.attribute import Attribute
from steerable_probes.direction import Direction, mean_difference
from steerable_probes.fit.codes import fit_categories
from steerable_probes.identity import Hub
from steerable_probes.score import EvidenceCurve, Gallery

chance = np.random.default_rng(0)


def test_one_dot_product_gives_the_steered_score():
    identity, query = normalize(chance.normal(size=(50, 8))), normalize(chance.normal(size=8))
    hubs, evidence = chance.random(50, np.float32), -chance.random((50, 4), np.float32)
    category, title = normalize(chance.normal(size=(50, 3))), normalize(chance.normal(size=(50, 6)))
    photos = Gallery(identity, hubs, [evidence], codes={"category": category, "title": title})
    layout = photos.layout
    items = layout.items(identity, photos)
    vector = layout.query(
        query,
        {1: 2, 3: 0.5},
        {"category": category[0], "title": title[0]},
        {"hub": 0.7, "category": 2, "title": 0.3},
    )
    expected = identity @ query - 0.7 * hubs + 2 * evidence[:, 1] + 0.5 * evidence[:, 3]
    expected += 2 * category @ category[0] + 0.3 * title @ title[0]
    assert items @ vector + layout.shift(vector) == pytest.approx(expected, abs=1e-5)
    assert layout.hub(items[7]) == pytest.approx(hubs[7], abs=1e-5)
    stored = np.concatenate([layout.identity(items[7]), *layout.codes_of(items[7]).values()])
    assert stored == pytest.approx(np.r_[identity[7], category[7], title[7]], abs=1e-6)


def test_evidence_grows_up_to_the_cap_and_no_further():
    chances = np.array([[0, 0.2, 0.4, 1]])
    [[never, unsure, likely, stated]] = EvidenceCurve(0.3, 0.4).evidence(chances, np.array([False]))
    assert -7 < never < unsure < likely == stated


def test_like_categories_get_the_nearest_codes_and_none_is_taken_for_another():
    families = chance.normal(size=(10, 64))
    looks = np.repeat(families, 10, axis=0) + 0.5 * chance.normal(size=(100, 64))
    raw = normalize(np.repeat(looks, 4, axis=0) + 0.1 * chance.normal(size=(400, 64)))
    names = [str(row // 4) for row in range(400)]
    codes = fit_categories(raw, names, np.arange(400)).codes(raw[::4], names[::4])
    cosines, alike = (
        codes @ codes.T - np.eye(100),
        np.kron(np.eye(10), np.ones((10, 10))) > np.eye(100),
    )
    assert cosines.max() < 0.25 and cosines[alike].mean() > cosines[~alike].mean() + 0.15


def test_toward_a_bin_is_above_it_and_away_is_below():
    heel = Attribute("numeric", ("1", "5", "9"), edges=(3, 7))
    toward, away = heel.meets(heel.encode([2.0, 3.0, 100.0])[0])
    assert toward[:, 1].tolist() == [0, 0, 1]
    assert away[:, 1].tolist() == [1, 0, 0]


def test_steering_follows_the_plain_formula():
    direction = mean_difference(np.array([[1.0, 3], [1, 5]]), np.array([[1.0, 0]]))
    assert direction.vector.tolist() == [0, 1]
    assert Direction(direction.vector).steer(np.array([2.0, 0]), -1) == pytest.approx(
        [0.5**0.5, -(0.5**0.5)]
    )


def test_a_photo_in_a_crowd_has_a_higher_hub_term_than_a_lone_one():
    crowd = 5 * np.eye(32)[0] + chance.normal(size=(30, 32)) / 5
    vectors = normalize(np.vstack([crowd, chance.normal(size=(30, 32))]))
    hubs = hub.hub_term(hub.nearest_similarities(vectors, 10), Hub(0.5, 10))
    assert hubs[30:].max() < hubs[:30].min() <= hubs.max() < 0.5


def test_cells_find_nearly_the_exact_neighbors(monkeypatch):
    centers = chance.normal(size=(300, 24))
    spread = chance.uniform(0.2, 0.9, size=(300, 1, 1)) * chance.normal(size=(300, 20, 24))
    vectors = normalize((centers[:, None] + spread).reshape(-1, 24))
    exact = hub.nearest_similarities(vectors, 10)
    monkeypatch.setattr(hub, "EXACT_UP_TO", 0)
    monkeypatch.setattr(hub, "CELL_SIZE", 200)
    found = hub.nearest_similarities(vectors, 10)
    assert (found <= exact + 1e-5).all()
    assert (found < exact - 1e-4).any()  # control: it did take the approximate path
    assert np.corrcoef(found.mean(axis=1), exact.mean(axis=1))[0, 1] > 0.95
