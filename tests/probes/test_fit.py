import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info, threadpool_limits

from steerable_probes.arrays import normalize
from steerable_probes.errors import ProbeError
from steerable_probes.fit.gate import grade_probe
from steerable_probes.fit.groups import fold_numbers, variant_pairs
from steerable_probes.fit.identity import fit_identity
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.linear import logistic
from steerable_probes.fit.probe import fit_directions, fit_probe
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_probes.metrics import association, auc, mean_with_margin


@pytest.fixture
def chance():
    return np.random.default_rng(0)


def reading(taps, codes, groups):
    labels = [(str(code),) for code in codes]
    attribute = learnable("one-of", labels)
    targets, known = attribute.encode(labels)
    probe, held_out = fit_probe(taps, attribute, targets, known, groups)
    return probe, grade_probe(attribute, held_out, targets, groups)


def test_the_tap_that_shows_the_attribute_is_chosen(chance):
    codes = np.arange(240) % 3
    taps = {name: chance.normal(size=(240, 16)) for name in ("raw", "early", "late")}
    taps["early"] += 4 * np.eye(16)[codes]
    probe, quality = reading(taps, codes, np.arange(240))
    assert probe.taps[0] == "early"
    assert quality.passed
    assert (probe.probabilities(taps).argmax(axis=1) == codes).mean() > 0.95


def test_a_probe_gets_no_credit_for_recognizing_the_variants_that_it_saw(chance):
    groups = np.arange(400) // 8
    taps = {"raw": chance.normal(size=(50, 64))[groups] + chance.normal(size=(400, 64)) / 10}
    codes = chance.integers(2, size=50)[groups]
    assert reading(taps, codes, np.arange(400))[1].auc > 0.99  # control: rows as their own groups
    assert not reading(taps, codes, groups)[1].passed


def test_few_random_labels_seldom_pass_the_gate(chance):
    def passes():
        taps = {name: chance.normal(size=(30, 16)) for name in ("raw", "a", "b", "c")}
        return reading(taps, np.arange(30) % 3, np.arange(30))[1].passed

    assert sum(passes() for _ in range(20)) <= 1


def test_rare_values_are_not_learned_and_one_value_is_not_enough():
    labels = [("red",)] * 5 + [("blue",)] * 3 + [("teal",)] * 2 + [None]
    assert learnable("one-of", labels).values == ("blue", "red")
    with pytest.raises(ProbeError, match=r"red \(5\), teal \(2\)"):
        learnable("one-of", [label for label in labels if label != ("blue",)])


@pytest.mark.parametrize("zeros", [40, 105, 115])
def test_a_number_that_most_photos_have_gets_a_bin_of_its_own(zeros):
    discounts = [0.0] * zeros + [30.0 + n for n in range(120 - zeros)]
    attribute = learnable("numeric", discounts)
    assert (attribute.bin(0), attribute.bin(30)) == (0, 1)
    assert len(attribute.values) <= 12


def test_fits_in_two_threads_leave_the_programs_settings_alone(monkeypatch):
    fit, filters_seen, overlapped = LogisticRegression.fit, [], []
    first_began, second_began, first_ended = Event(), Event(), Event()

    def overlapping_fit(*arguments):
        """If the two may overlap, the one that began first also ends first."""
        filters_seen.append(list(warnings.filters))
        if first_began.is_set():
            second_began.set()
            first_ended.wait(60)
        else:
            first_began.set()
            overlapped.append(second_began.wait(0.5))
        return fit(*arguments)

    monkeypatch.setattr(LogisticRegression, "fit", overlapping_fit)
    task = logistic, np.eye(4, dtype=np.float32), np.arange(4) % 2, 2, 1
    with threadpool_limits(2), ThreadPoolExecutor(2) as pool:
        threads, filters = threadpool_info(), list(warnings.filters)
        first = pool.submit(*task)
        first_began.wait()
        second = pool.submit(*task)
        first.result()
        first_ended.set()
        second.result()
        assert threadpool_info() == threads
        assert filters_seen == [filters, filters]
    # Each restores the settings that it found, so one inside another could keep the other's.
    assert overlapped == [False]


@pytest.mark.parametrize("method", ["logistic", "mean-difference"])
def test_a_direction_points_along_its_value(chance, method):
    labels = [("blue",), ("red",)] * 200
    attribute = learnable("one-of", labels)
    targets = attribute.encode(labels)[0]
    raw = normalize(chance.normal(size=(400, 16)) + 3 * targets[:, 1:] * np.eye(16)[5])
    blue, red = fit_directions(raw, attribute, targets, method)
    assert red[5] > 0.9
    assert blue[5] < -0.9


def recolored(chance, products, color):
    """Three variants of each product, which differ along six axes that say nothing of it."""
    groups = np.arange(3 * products) // 3
    vectors = chance.normal(size=(products, 40))[groups] + chance.normal(size=(len(groups), 40)) / 5
    vectors[:, :6] = color * chance.normal(size=(len(groups), 6))
    return {"raw": normalize(vectors)}, groups


def finds_variant(vectors, groups):
    similarities = vectors @ vectors.T - 9 * np.eye(len(vectors))
    return (groups[similarities.argmax(axis=1)] == groups).mean()


def test_the_identity_space_finds_variants_of_products_that_it_never_saw(chance):
    taps, groups = recolored(chance, 100, color=5)
    space = fit_identity(taps, ["raw"], groups).space
    unseen, unseen_groups = recolored(chance, 100, color=5)
    assert finds_variant(unseen["raw"], unseen_groups) < 0.5
    assert finds_variant(space(unseen), unseen_groups) > 0.9
    vectors = space(unseen)
    hubs = hub_term(nearest_similarities(vectors, 10), space.hub)
    variant, stranger = (
        space.match.probability(vectors[0] @ vectors[row], hubs[0] + hubs[row]) for row in (1, 3)
    )
    assert variant > 0.5 > stranger


@pytest.mark.parametrize(("products", "color"), [(100, 0), (5, 5)])
def test_raw_is_kept_where_nothing_beats_it_or_the_catalog_is_too_small(chance, products, color):
    taps, groups = recolored(chance, products, color)
    assert fit_identity(taps, ["raw"], groups).space.matrix is None


@pytest.mark.parametrize(("axis", "whitened"), [(0, False), (39, True)])
def test_whitening_without_groups_must_not_lose_the_other_fields(chance, axis, whitened):
    # The first axis is the strongest, so whitening drowns a field that rests on it.
    vectors = chance.normal(size=(800, 40)) * np.r_[8, np.ones(39)]
    field = (vectors[:, axis] > 0).astype(int)
    space = fit_identity({"raw": normalize(vectors)}, ["raw"], np.arange(800), [field]).space
    assert (space.matrix is not None) == whitened


def test_folds_keep_groups_whole_and_pairs_stay_within_them(chance):
    groups = chance.integers(30, size=200)
    folds = fold_numbers(groups, 3)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert set(folds) == {0, 1, 2}
    queries = np.array([3, 50, 51])
    expected = {
        (n, r)
        for n, q in enumerate(queries)
        for r in range(200)
        if r != q and groups[r] == groups[q]
    }
    assert set(zip(*variant_pairs(groups, queries), strict=True)) == expected


def test_metrics_agree_with_their_definitions(chance):
    assert auc(np.array([3, 2, 2, 1]), np.array([True, True, False, False])) == 0.875
    codes = chance.integers(5, size=2000)
    assert association(codes, codes * 7) == pytest.approx(1)
    assert association(codes, chance.integers(200, size=2000)) < 0.15
    flips = chance.integers(2, size=400)
    alone = mean_with_margin(flips, np.arange(400))[1]
    assert alone == pytest.approx(1.96 * 0.5 / 20, rel=0.02)
    assert mean_with_margin(np.tile(flips, 5), np.tile(np.arange(400), 5))[1] == pytest.approx(
        alone
    )
