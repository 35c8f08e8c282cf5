"""Arguments of the wrong type or encoding, and paths that do not mean what they seem to."""

import json
import os
from pathlib import Path

import pytest

from steerable_search import Catalog, SearchRequest
from steerable_search.errors import IngestError, NotFoundError, SteerError, UsageError
from tests.catalogs import garments

ITEM = "P0-blue-S"
LATIN_1 = os.fsdecode("café".encode("latin-1"))  # as a terminal in that encoding passes it
ROWS = garments(1, ["S"])


@pytest.mark.parametrize(("value", "message"), [(7, "Expected `str"), (LATIN_1, "must be UTF-8")])
def test_text_is_checked_before_it_reaches_the_store(catalog, value, message):
    for call in (
        lambda: catalog.search(value),
        lambda: catalog.search(text=value),
        lambda: catalog.items[value],
        lambda: catalog.items.browse(value),
        lambda: catalog.delete(value),
        lambda: catalog.delete([ITEM, value]),
        lambda: catalog.train(value, field="color"),
        lambda: catalog.train("color", values=["red", value]),
        lambda: catalog.ingest(ROWS, index=[value]),
        lambda: catalog.ingest(ROWS, source=value),
    ):
        with pytest.raises(UsageError, match=message):
            call()
    assert ITEM in catalog.items and value not in catalog.items


def test_an_example_that_is_no_id_is_named(catalog):
    with pytest.raises(UsageError, match="in quotes"):
        catalog.train("striped", positive=7, negative=ITEM)
    for nothing in ("", LATIN_1):
        with pytest.raises(NotFoundError, match="no item"):
            catalog.train("striped", positive=nothing, negative=ITEM)


@pytest.mark.parametrize("number", [10**400, float("nan"), "high"], ids=["huge", "nan", "text"])
def test_a_number_that_is_none_is_refused(catalog, number):
    for option in ("strength", "alpha", "min_match", "limit"):
        with pytest.raises(UsageError):
            catalog.search(ITEM, **{option: number})
    with pytest.raises(UsageError, match="vector"):
        catalog.search(vector=[number] * 48)


@pytest.mark.parametrize("store", ["", "localhost:6333", "10.0.0.7:6333/", "http:/localhost"])
def test_an_empty_or_half_written_store_makes_no_folder(store):
    with pytest.raises(UsageError, match=r"is empty|address in full"):
        Catalog.open(store).ingest(ROWS)
    assert os.listdir() == []


def test_an_empty_feed_name_is_not_the_current_folder(catalog):
    with pytest.raises(IngestError, match="name is empty"):
        catalog.ingest("", prune=True)


def test_a_path_that_cannot_be_a_store_is_not_called_damaged(home):
    (home / "file").write_text("mine")
    for store in (home / "file", home / "file" / "store", "x" * 300):
        with pytest.raises(SteerError, match=r"is not a store|Check the path"):
            Catalog.open(store).ingest(ROWS)
    assert (home / "file").read_text() == "mine"


def test_a_tilde_is_the_home_folder(catalog, home):
    (home / "color.json").write_bytes(catalog.probes.export("color"))
    with Catalog.open("~/store") as other:
        other.ingest([*ROWS, {"id": "no vector"}], rejects="~/rejects.csv")
        assert other.probes.add("~/color.json").name == "color"
    assert (os.listdir(), set(os.listdir(home))) == ([], {"color.json", "rejects.csv", "store"})


@pytest.mark.parametrize(
    ("part", "edit"),
    [("values", lambda values: ["low", *values[1:]]), ("edges", lambda edges: edges[::-1])],
)
def test_a_probe_with_edited_bins_is_refused(catalog, part, edit):
    file = json.loads(catalog.probes.export("heel_height"))
    attribute = file["probe"]["model"]["attribute"]
    attribute[part] = edit(attribute[part])
    with pytest.raises(UsageError, match="do not fit together"):
        catalog.probes.add(json.dumps(file).encode(), "edited")


class Frame:
    """Like a pandas DataFrame, it iterates over the names of its columns."""

    columns = ("id", "image")

    def __iter__(self):
        return iter(self.columns)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: Catalog.open("store", Path("shoes")), "name .* cannot be a .*Path"),
        (lambda c: c.search(ITEM, include_unavailable="false"), "Expected `bool`"),
        (lambda c: c.sweep(SearchRequest(ITEM, away="color"), strengths=2), "strengths .* `array"),
        (lambda c: c.ingest(None), "feed"),
        (lambda c: c.ingest(Frame()), "to_dict"),
        (lambda c: c.ingest(ROWS, mapping=["id=SKU"]), "mapping .* `object"),
        (lambda c: c.ingest(ROWS, shard="1/2"), "shard .* `array`"),
        (lambda c: c.ingest(ROWS, local_files="/photos"), "list of folders"),
        (lambda c: c.ingest(ROWS, encoder=Path("model")), "encoder .* cannot be a .*Path"),
        (lambda c: c.ingest(ROWS, prune="false"), "prune .* Expected `bool`"),
        (lambda c: c.train("color", field=["color"]), "field .* Expected `str"),
        (lambda c: c.evaluate("color", splits="3"), "splits .* Expected `int`"),
        (lambda c: c.items.browse(limit=None), "limit .* Expected `int`"),
        (lambda c: c.probes[0], "name .* Expected `str`"),
        (lambda c: c.probes.delete(None), "name .* Expected `str`"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named_and_changes_nothing(catalog, call, message):
    before = catalog.info()
    with pytest.raises(UsageError, match=message):
        call(catalog)
    assert (catalog.info(), os.listdir()) == (before, [])
