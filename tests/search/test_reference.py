"""The ranking, against an exhaustive one that is written out here from the formula."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steerable_probes.codes import Titles
from tests.catalogs import COLORS
from tests.search.shop import build, photo, rows

ROWS = {row["id"]: row for row in rows()}
VALUES = {"color": COLORS, "material": ("cotton", "wool")}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with build(tmp_path_factory.mktemp("reference"), rows(), *VALUES) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def facts(shop):
    """For each photo: its place in the identity space, and the probability of each value."""
    records = shop.connection.records()
    version = records.version(records.manifest.live)
    known = {}
    for id, row in ROWS.items():
        unit = (row["vector"] / np.linalg.norm(row["vector"])).astype(np.float16)
        taps, chances = {"raw": unit[None]}, {}
        for name in VALUES:
            probe = shop.probes[name]
            predicted = zip(probe.attribute.values, probe.model.probabilities(taps)[0], strict=True)
            chances[name] = {v: float(row[name] == v if name in row else p) for v, p in predicted}
        known[photo(id)] = version.identity(taps)[0], version.look(taps)[0], chances
    return known


def reference(shop, facts, query, terms, strength, passes):
    """Return (is a known variant, score, id) for each hit, best first."""
    (own, own_look, own_chances), hubs = facts[photo(query)], {}
    title_weight, titles = title_likeness(shop)
    for hit in shop.search(query, limit=200, include_unavailable=True):
        likeness = facts[photo(hit.id)][0] @ own + title_weight * titles[hit.id] @ titles[query]
        hubs[photo(hit.id)] = likeness - hit.score
    steered = min(1, strength) * bool(terms)
    best = {}
    for id, row in sorted(ROWS.items()):
        if photo(id) == photo(query) or not row["available"] or not passes(row):
            continue
        identity, look, chances = facts[photo(id)]
        weight = (1 - steered) * title_weight + steered * min(title_weight, 0.11)
        score = (
            identity @ own + weight * titles[id] @ titles[query] + 0.2 * steered * look @ own_look
        )
        score, met = score - (1 - 0.75 * steered) * hubs[photo(id)], True
        for name in VALUES:
            of, calibration = chances[name], shop.probes[name].calibration
            way, values = terms.get(name) or (
                "toward",
                [max(own_chances[name], key=own_chances[name].get)],
            )
            curve = getattr(calibration, way)
            each = [max(of[v] for v in values)] if way == "toward" else [1 - of[v] for v in values]
            trust = 1 if name in row else curve.trust
            evidence = sum(np.log(0.001 + min(1, trust * p / curve.cap)) for p in each)
            score += (strength * curve.tau if name in terms else 0.02 * steered) * evidence
            met = met and (
                name not in terms or (max(of, key=of.get) in values) == (way == "toward")
            )
        # These probes are sure of every photo, so whatever misses a term is known to.
        if met or strength < 1:
            variant = bool(terms) and met and row["group"] == ROWS[query]["group"]
            best.setdefault(photo(id), (variant, score, id))
    return sorted(best.values(), reverse=True)


def title_likeness(shop):
    records = shop.connection.records()
    titles = records.version(records.manifest.live).titles or Titles(frozenset())
    codes = titles.codes([row["title"] for row in ROWS.values()])
    return titles.weight, dict(zip(ROWS, codes, strict=True))


def steering(values):
    some = st.lists(st.sampled_from(values), min_size=1, max_size=2, unique=True)
    return st.tuples(st.sampled_from(["toward", "away"]), some)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(
    query=st.sampled_from(sorted(id for id, row in ROWS.items() if "color" in row)),
    terms=st.fixed_dictionaries({}, optional={n: steering(v) for n, v in VALUES.items()}),
    strength=st.sampled_from([0.2, 1, 3]),
    price=st.none() | st.integers(15, 220),
    offset=st.integers(0, 40),
    limit=st.integers(1, 40),
)
def test_any_page_is_that_of_the_exhaustive_ranking(
    shop, facts, query, terms, strength, price, offset, limit
):
    asked = {"toward": [], "away": [], "where": price and f"price<={price}"}
    for name, (way, values) in terms.items():
        asked[way] += [f"{name}={value}" for value in values]
    hits = shop.search(query, **asked, strength=strength, offset=offset, limit=limit)
    whole = reference(shop, facts, query, terms, strength, lambda r: r["price"] <= (price or 999))
    ranks = {id: (variant, score) for variant, score, id in whole}
    for hit, (variant, score, _) in zip(hits, whole[offset : offset + limit], strict=True):
        assert ranks[hit.id] == (variant, pytest.approx(score, abs=1e-3))  # near ties may swap
        assert variant or hit.score == pytest.approx(score, abs=1e-3)
