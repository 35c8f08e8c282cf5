"""A photo that many products share ranks none of them high."""

import numpy as np
import pytest

from steerable_ingest.item import Item
from steerable_search import Catalog
from steerable_search.jobs.ingest import placeholders as notes
from steerable_search.model.placeholders import count_products, is_placeholder
from steerable_search.storage import items as stored_items
from steerable_search.storage import paging, publish
from tests.writing.shop import clothes

QUERY = "P1-red-S"
NEAR = next(row["vector"] for row in clothes() if row["id"] == QUERY) + 0.01
NOUNS = ["Kettle", "Desk Lamp", "Wool Scarf", "Garden Hose", "Yoga Mat", "Oak Shelf"]


def coming_soon(numbers):
    """Products whose one photo is the query's nearest neighbor."""
    return [
        {"id": f"X{n}", "group": f"new-{n}", "color": "red", "image": "soon.png", "vector": NEAR}
        for n in numbers
    ]


def ranks_high(catalog, **options):
    by_id = catalog.search(QUERY, limit=5, **options)
    by_vector = catalog.search(vector=NEAR, limit=5, **options)
    (high,) = {any(hit.id.startswith("X") for hit in hits) for hits in (by_id, by_vector)}
    return high


def items(rows):
    return [Item(str(n), fields, "photo") for n, fields in enumerate(rows)]


@pytest.mark.parametrize(
    "rows",
    [
        [{"group": "tee", "title": f"Tee {n}"} for n in range(300)],
        [{"group": f"P{n % 3}"} for n in range(30)],
        [{"title": f"Tee - {s}, {c}"} for s in ("XS", "S", "M", "2XL") for c in ("Navy", "Red")],
        [{"title": f"Runner {n}", "size": n} for n in range(30, 48)],
        [{"title": f"Trail Runner {n}"} for n in range(36, 48)],
        [{"size": size, "colour": n} for size in "SML" for n in range(20)],
        [
            {"title": f"Cap {size}", "group": str(n)}
            for n, size in enumerate(["XS", "S", "M", "L", "XL"])
        ],
        [{"title": title, "size": size} for title in NOUNS[:3] for size in "SML"],
    ],
)
def test_sizes_and_colors_and_a_few_products_may_share_a_photo(rows):
    assert not is_placeholder(items(rows))


@pytest.mark.parametrize(
    "rows",
    [
        [{"group": f"P{n}"} for n in range(6)],
        [{"title": f"{title} {size}", "size": size} for title in NOUNS for size in "SML"],
        [{"title": "Acme home range", "category": noun} for noun in NOUNS],
        [{}] * 48,
    ],
)
def test_many_products_are_counted_with_or_without_groups(rows):
    assert is_placeholder(items(rows)) and count_products(items(rows)) == 6


@pytest.mark.parametrize("trained", [False, True])
def test_it_holds_for_those_that_came_first_and_ends_with_the_sharing(anywhere, trained):
    anywhere.ingest(clothes() + coming_soon(range(3)))
    if trained:
        anywhere.train("color")
    before = anywhere.search(QUERY)
    assert ranks_high(anywhere)
    for row in coming_soon(range(3, 6)):
        anywhere.ingest([row])
    assert not ranks_high(anywhere)
    assert anywhere.search(QUERY, limit=100)[-1].id.startswith("X")
    anywhere.delete(["X3", "X4"])
    anywhere.ingest([{"id": "X5", "vector": -NEAR}])
    assert ranks_high(anywhere)
    assert anywhere.search(QUERY)[0].score == pytest.approx(before[0].score, abs=0.05)


def test_it_survives_training_a_rollback_and_a_copy(catalog, tmp_path):
    catalog.ingest(clothes() + coming_soon(range(4)))
    catalog.train("color")
    catalog.ingest(coming_soon([4]))
    assert not ranks_high(catalog, version="previous")
    catalog.train("color", refit=True)
    assert not ranks_high(catalog) and not ranks_high(catalog, toward="color=red")
    assert not ranks_high(catalog, toward="color=red", alpha=0.1)
    catalog.copy(tmp_path / "copy")
    with Catalog.open(tmp_path / "copy") as copy:
        assert copy.search(QUERY, limit=100).hits == catalog.search(QUERY, limit=100).hits
        copy.delete("X0")
        assert ranks_high(copy)


def test_it_is_last_even_for_a_vector_that_is_unlike_everything(catalog):
    catalog.ingest(clothes() + coming_soon(range(5)))
    catalog.train("color")
    unlike = -sum(row["vector"] for row in clothes())
    assert catalog.search(vector=unlike, limit=100)[-1].id.startswith("X")


def test_a_variant_with_a_placeholder_is_still_a_known_variant(catalog):
    blue = {"id": "P1-blue-S", "group": "P1", "color": "blue", "vector": NEAR}
    catalog.ingest([*clothes(), *coming_soon(range(9)), blue])
    catalog.train("color")
    assert catalog.search(QUERY, toward="color=blue")[0].id == "P1-blue-S"


def test_a_crash_while_the_others_are_marked_is_repaired(catalog, monkeypatch):
    catalog.ingest(clothes() + coming_soon(range(4)))
    original, calls = publish._publish, []

    def fail_from_the_third(*arguments):
        calls.append(arguments)
        if len(calls) >= 3:
            raise MemoryError
        original(*arguments)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(publish, "pages", lambda keys: paging.pages(keys, 1))
        patch.setattr(publish, "_publish", fail_from_the_third)
        catalog.ingest(coming_soon([4]))
    assert ranks_high(catalog)
    catalog.ingest(clothes()[:1])
    assert not ranks_high(catalog)


def test_a_write_does_not_read_all_that_share_the_photo(catalog, monkeypatch):
    original, read, counts = stored_items._item, [], []
    monkeypatch.setattr(stored_items, "_item", lambda point: read.append(1) or original(point))
    for count in (300, 1500):
        catalog.ingest(clothes() + coming_soon(range(count)))
        read.clear()
        catalog.ingest([*coming_soon([count]), {"id": count, "vector": np.ones(48) + count}])
        counts.append(len(read))
    assert 0 < counts[1] <= counts[0] + 10 and not ranks_high(catalog)


@pytest.mark.parametrize("kept", [notes.KEPT, 10])
def test_an_ingest_names_the_photo_and_counts_its_products(catalog, monkeypatch, kept):
    monkeypatch.setattr(notes, "KEPT", kept)
    assert catalog.ingest(clothes() + coming_soon(range(4))).notes == []
    for _ in ("changed", "unchanged"):
        (note,) = catalog.ingest(clothes() + coming_soon(range(7))).notes
        assert note.startswith('7 products share the photo "soon.png"')


def test_a_dry_run_and_a_small_write_report_it_too(catalog):
    rows = [
        row | {"image": "https://me:secret@shop.example/a.png"} for row in coming_soon(range(300))
    ]
    (note,) = catalog.ingest(rows, dry_run=True).notes
    assert note.startswith("300 products") and "shop.example/a.png" in note and "secret" not in note
    catalog.ingest(rows)
    assert catalog.ingest(coming_soon([300])).notes[0].startswith("At least 200 products")
    assert catalog.ingest(clothes()).notes == []


def test_a_search_from_a_placeholder_says_so(catalog):
    catalog.ingest(clothes() + coming_soon(range(5)))
    catalog.train("color")
    for options in ({}, {"version": "plain"}):
        results = catalog.search("X1", **options)
        assert results[0].id == QUERY and "placeholder" in " ".join(results.notes)
    assert not catalog.search(QUERY).notes
