import numpy as np
import pytest
from qdrant_client import QdrantClient, models

from steerable_probes.arrays import normalize
from steerable_probes.fit.identity import gallery_of
from steerable_search import Catalog, TrainingError
from steerable_search.jobs.evaluate import baselines
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.sample import draw_sample
from steerable_search.model.evaluation import CASES, PRODUCT, WITH_TITLES
from steerable_search.model.recipe import Recipe
from tests.catalogs import garments


def noisy(products=120):
    """Hard enough that no method finds every variant."""
    chance, rows = np.random.default_rng(1), garments(products, sizes=["M"])
    lighting = np.linalg.qr(chance.normal(size=(48, 4)))[0].T
    for row in rows:
        row["vector"] = (
            row["vector"] + chance.normal(size=48) / 7 + chance.normal(size=4) @ lighting / 2
        )
    return rows


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog.open(tmp_path_factory.mktemp("store")) as catalog:
        catalog.ingest(noisy())
        yield catalog


@pytest.fixture(scope="module")
def evaluation(catalog):
    return catalog.evaluate("color", splits=2)


def test_it_beats_every_baseline_and_changes_nothing(catalog, evaluation):
    ours, titled, *others, same_title = evaluation.rows
    assert (ours.method, titled.method, len(others)) == (PRODUCT, WITH_TITLES, 7)
    for case in CASES:
        assert (
            max(row.cases[case].hit_at_1.value for row in others)
            < ours.cases[case].hit_at_1.value
            < 1
        )
        assert 0 < ours.cases[case].hit_at_1.margin < 0.15
    assert same_title.cases["stated toward"].hit_at_1.value == 1  # a title names one product
    assert ours.cases["stated toward"].wanted.value == 1
    assert (catalog.info().version, list(catalog.probes)) == (0, [])


def test_hidden_labels_are_hidden_from_a_filter(evaluation):
    cases = next(row for row in evaluation.rows if row.method == baselines.STATED_FILTER).cases
    assert cases["hidden toward"].hit_at_1.value < cases["stated toward"].hit_at_1.value - 0.1


def test_more_strength_brings_more_of_the_wanted_value(evaluation):
    shares = [point.wanted for point in evaluation.curve if point.method == PRODUCT]
    assert shares == sorted(shares)
    assert shares[-1] > shares[0] + 0.3
    assert all(example.hits[0] in example.right for example in evaluation.best)
    assert all(example.hits[0] not in example.right for example in evaluation.worst)


def test_the_formula_in_memory_is_what_a_search_returns(catalog):
    in_memory, searched = (catalog.evaluate("color", through_store=way) for way in (False, True))
    for case in CASES:
        ours, theirs = in_memory.rows[0].cases[case], searched.rows[0].cases[case]
        assert theirs.hit_at_1.value == pytest.approx(ours.hit_at_1.value, abs=0.011)
        assert theirs.wanted.value == pytest.approx(ours.wanted.value, abs=0.011)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A third of the colors are left to be predicted, and some groups and categories too."""
    rows = [row if n % 3 else row | {"color": None} for n, row in enumerate(noisy())]
    for n, row in enumerate(rows):
        row["category"] = row["material"] if n % 7 else None
        row["group"] = row["group"] if n // 3 % 4 else None
    with Catalog.open(tmp_path_factory.mktemp("trained")) as catalog:
        catalog.ingest(rows)
        catalog.train("color")
        yield catalog


@pytest.mark.parametrize("strength", [0.5, 1, 2])
@pytest.mark.parametrize("side", ["toward", "away"])
def test_pages_in_memory_are_those_of_a_search(trained, side, strength):
    records, probe = trained.connection.records(), trained.probes["color"]
    version, sample = records.version(records.refresh().live), draw_sample(records, [])
    assert version.identity.hub.weight  # control: every part of the score is in play
    photos = gallery_of(version.identity(sample.taps), version.identity.hub)
    gallery, _ = version.read(sample.taps, sample.firsts, photos.identity, photos.hubs)
    axis, curve = (
        version.axis("color", "blue", side == "toward"),
        probe.calibration.curve(side == "toward"),
    )
    rows = np.flatnonzero([not item.group for item in sample.firsts])
    pages = gallery.pages(rows, np.full(len(rows), axis), curve, True, strength, count=20)
    assert len(rows) > 50 and version.category and version.titles
    for row, page in zip(rows, pages, strict=True):
        hits = trained.search(
            sample.firsts[row].id, strength=strength, limit=20, **{side: "color=blue"}
        )
        assert [hit.id for hit in hits] == [sample.firsts[hit].id for hit in page if hit >= 0]


def test_splits_of_numbered_products_are_independent(tmp_path):
    rows = [row | {"group": f"SKU-{int(row['group'][1:]):05}"} for row in noisy(200)]
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(rows)
        sample, recipe = draw_sample(catalog.connection.records(), []), Recipe("color")
    held_out = [Split(n, sample, recipe, sample.labels(recipe)).held_out for n in range(6)]
    assert np.abs(np.corrcoef(held_out) - np.eye(6)).max() < 0.3


@pytest.mark.parametrize("attribute", ["material", "sleeves", "heel_height"])
def test_without_variants_it_reports_the_shares_and_says_why(catalog, attribute):
    evaluation = catalog.evaluate(attribute)
    scores = {row.method: row.cases["hidden away"] for row in evaluation.rows}
    ours, nearest = scores[PRODUCT], scores[baselines.NEAREST]
    assert ours.hit_at_1 is None
    assert ours.wanted.value > nearest.wanted.value + 0.2
    assert ours.kept.value > 0.4
    assert "no hit@k" in evaluation.notes[0]


def test_it_needs_labels(catalog):
    with pytest.raises(TrainingError, match="stated labels"):
        catalog.evaluate("size")


def test_recommend_and_discover_rank_as_qdrant_does():
    vectors = normalize(np.random.default_rng(0).normal(size=(200, 8)))
    query, good, bad, gallery = vectors[0], vectors[1:4], vectors[4:7], vectors[7:]
    client = QdrantClient(":memory:")
    client.create_collection("c", models.VectorParams(size=8, distance="Dot"))
    client.upload_collection("c", gallery, ids=range(len(gallery)))

    def same(request, scores):
        found = client.query_points("c", request, limit=150).points
        return [point.id for point in found] == np.argsort(-scores)[:150].tolist()

    def recommend(positive, strategy):
        given = {"positive": positive.tolist(), "negative": bad.tolist(), "strategy": strategy}
        return models.RecommendQuery(recommend=models.RecommendInput(**given))

    to_query, to_good, to_bad = gallery @ query, good @ gallery.T, bad @ gallery.T
    averaged = baselines.average_vector(to_query, 0.5, to_good.mean(0), to_bad.mean(0))
    assert same(recommend(np.vstack([query, query, query, good]), "average_vector"), averaged)
    assert same(recommend(query[None], "best_score"), baselines.best_score(to_query, to_bad.max(0)))
    pairs = [
        {"positive": p.tolist(), "negative": n.tolist()} for p, n in zip(good, bad, strict=True)
    ]
    request = models.DiscoverQuery(discover={"target": query.tolist(), "context": pairs})
    assert same(request, baselines.discover(to_query, baselines.ranks(to_good, to_bad)))
