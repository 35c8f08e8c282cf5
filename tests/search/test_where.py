"""Conditions and JSON filters."""

import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steerable_search import NotFoundError, UsageError
from steerable_search.search.filters import passes
from steerable_search.search.where import WhereReader
from steerable_search.storage.listings import field_key, field_of_key, item_view
from tests.search.shop import QUERY, build, ids
from tests.store.stand_in import StandIn

ODD = [
    "a.b",
    "made in",
    'size "eu"',
    "tags[0]",
    "цвет",
    "色",
    "weight <kg>",
    "a=b",
    "x-2d-y",
    "'q'",
]
ITEMS = {
    "007": {"price": "15.00 USD", "brand": "Acme", "code": "007", "sale": True, "group": "g"},
    "7": {"price": 7, "brand": "ACME ", "code": "7", "added": "2026-03-01", "tags": ["a", "B"]},
    "c": {"price": "1.299,00 €", "brand": "Made in Italy, Inc.", "added": "2025-12-31T23:00:00Z"},
    "d": {"price": 15.5, "sale": False, "tags": ["b", "3"]} | dict.fromkeys(ODD, "Да"),
    "e": dict.fromkeys(ODD, 4),
}
VECTORS = np.eye(8, dtype=np.float32)
ROWS = [{"id": id, **ITEMS[id], "vector": VECTORS[n]} for n, id in enumerate(ITEMS)]
FIELDS = sorted({name for fields in ITEMS.values() for name in fields})
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    with build(tmp_path_factory.mktemp("where"), ROWS, index=["brand", "tags"]) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def remote():
    with StandIn() as server, build(server.url, ROWS, index=FIELDS) as catalog:
        yield catalog


@pytest.fixture(params=["embedded", "remote"])
def catalog(request):
    return request.getfixturevalue(request.param)


def found(catalog, where):
    return " ".join(sorted(ids(catalog.search(vector=VECTORS.sum(axis=0), where=where))))


def match(key, **test):
    return {"key": key, "match": test}


CASES = [
    ("price=15", "007"),
    ("Price == 15.0", "007"),
    ("price!=15", "7 c d e"),
    ("price<>15", "7 c d e"),
    ("price<15", "7"),
    ("price<=15.00 USD", "007 7"),
    ("price>15", "c d"),
    ("price>=$1,299", "c"),
    (["price>7", "price<100"], "007 d"),
    ("price in 7, 15.5", "7 d"),
    ("price NOT IN (7, 15.5)", "007 c e"),
    ("brand=acme", "007 7"),
    ("brand=Made in Italy, Inc.", "c"),
    ('brand in [x, "made in italy, inc."]', "c"),
    ("brand='Acme'", "007 7"),
    ("brand=", "d e"),
    ("brand!=", "007 7 c"),
    ("id=007", "007"),
    ("id=7", "7"),
    ("code=007", "007"),
    ("code=7", "7"),
    ("group=g", "007"),
    ("group=", "7 c d e"),
    ("sale=TRUE", "007"),
    ("tags=b", "7 d"),
    ("tags>2", "d"),
    ("added>=2026-01-01", "7"),
    ({"must": [match("sale", value=False)]}, "d"),
    ({"should": [match("brand", any=["acme"]), {"key": "price", "range": {"gt": 99}}]}, "007 7 c"),
    ({"must_not": {"is_empty": {"key": "tags"}}, "must": None}, "7 d"),
    (match("brand", **{"except": ["acme"]}), "c"),
    ({"must": [{"has_id": ["007", "e"]}]}, "007 e"),
    ({"min_should": {"conditions": [match("tags", value=v) for v in "ab"], "min_count": 2}}, "7"),
    (json.dumps({"must": [match("price", value=7)]}), "7"),
    (["price<100", match("tags", value="a")], "7"),
]


@pytest.mark.parametrize(("where", "wanted"), CASES, ids=str)
def test_a_filter_keeps_what_it_says(catalog, where, wanted):
    assert found(catalog, where) == wanted


@pytest.mark.parametrize("name", ODD)
def test_any_field_name_can_be_filtered_on(catalog, name):
    assert found(catalog, f"{name}=да") == found(catalog, match(name, value="ДА")) == "d"
    assert found(catalog, f"{name} < 5") == found(catalog, f'"{name}" in 4,5') == "e"
    assert field_of_key(field_key("text", name)) == name


def test_conditions_must_hold_of_one_and_the_same_size(either_shop):
    # P2 costs 30 in S, 31 in M and 32 in L.
    assert not either_shop.search(QUERY, where=["size=S", "price=32"])
    assert not either_shop.search(QUERY, where=["group=P3", "size=L"])  # sold out
    hits = either_shop.search(QUERY, where=["size!=L", "price>30", "group=P2"], away="color")
    assert sorted(ids(hits)) == ["P2-black-M", "P2-blue-M"]


def nested(depth):
    return {"must": [nested(depth - 1)]} if depth else match("price", value=1)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("prise<5", 'no field "prise". Did you mean "price"'),
        ("zzzzzz=1", "The fields are: "),
        ("cheap", "Write it as price<200"),
        ("price<cheap", "no number or date"),
        ("price<1,299", "no number or date"),
        ("price<20 and brand=Acme", "each condition by itself"),
        ("id>5", "has no order"),
        ("available=maybe", "true or false"),
        ("brand in ()", "one or more"),
        ("{broken", "not valid JSON"),
        ('{"must":' * 10_000, "not valid JSON"),
        (match("brand", text="acme"), "A filter takes must"),
        ({"brand": "Acme"}, "A filter takes must"),
        (7, "where is not valid"),
        (nested(9), "at most 8 deep"),
        (["price<5"] * 101, "at most 100 conditions"),
        (match("brand", any=["x"] * 1001), "at most 1,000 values"),
        ("brand=" + "x" * 100_000, "at most 100,000 characters"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_filter_names_the_way_out(embedded, where, message):
    with pytest.raises((UsageError, NotFoundError), match=message):
        found(embedded, where)


names = st.sampled_from([*FIELDS, "id"])
values = st.sampled_from(["acme", "007", "7", 7, 15, 15.5, "b", "да", 4, True, "g", "3"])
bounds = st.dictionaries(
    st.sampled_from(["lt", "lte", "gt", "gte"]), st.sampled_from([3, 7, 15, 15.5]), min_size=1
)
conditions = st.one_of(
    st.builds(match, names, value=values),
    st.builds(match, names, any=st.lists(values, min_size=1)),
    st.builds(
        lambda key, some: match(key, **{"except": some}), names, st.lists(values, min_size=1)
    ),
    st.fixed_dictionaries({"key": st.sampled_from(["price", "tags", "色"]), "range": bounds}),
    names.map(lambda key: {"is_empty": {"key": key}}),
)


def clauses(parts):
    some = st.lists(parts, max_size=3)
    least = st.fixed_dictionaries({"conditions": some, "min_count": st.integers(1, 2)})
    optional = {"must": some, "should": some, "must_not": some, "min_should": least}
    return st.fixed_dictionaries({}, optional=optional)


@seeded
@given(clauses(conditions | clauses(conditions)) | conditions)
def test_python_and_qdrant_agree_on_any_filter(embedded, where):
    # Each listing here has one item, so the search gives Qdrant's verdict alone.
    [read] = WhereReader(lambda _: [*FIELDS, "id"]).read(where)
    passing = [id for id, fields in ITEMS.items() if passes(read, item_view(id, fields))]
    assert found(embedded, where) == " ".join(passing)


@seeded
@given(names, st.sampled_from(["=", " in "]), st.text(" ,\"'()[]7.b<=\n\0é", max_size=8))
def test_a_condition_and_its_opposite_split_the_catalog(embedded, name, operator, value):
    opposite = {"=": "!=", " in ": " not in "}[operator]
    with suppress(UsageError):
        halves = [found(embedded, f"{name}{each} {value}") for each in (operator, opposite)]
        assert sorted(" ".join(halves).split()) == list(ITEMS)
