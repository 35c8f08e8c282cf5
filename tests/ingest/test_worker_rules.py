"""Supplied vectors, repeated ids, sources, shards and pruning."""

import numpy as np
import pytest

from steerable_ingest.errors import IngestError
from steerable_ingest.item import RAW
from steerable_ingest.job import IngestOptions, Rejection
from tests.ingest.fakes import ColorEncoder, MemorySink, picture, row, run


@pytest.fixture
def sink():
    return MemorySink()


def items(numbers):
    return [row(str(n), vector=[1, n], group=f"g{n // 3}") for n in numbers]


def test_supplied_vectors_are_stored_once_with_unit_length(sink):
    rows = [row("a", "/no/such.jpg", [3, 4]), row("b", vector=[3, 4]), row("c", vector=[3e30, 0])]
    run(sink, rows)
    run(sink, [row("d", vector=[3, 4])])
    assert sink.writes == [(3, 2), (1, 0)]
    vectors = [photo.taps[RAW] for photo in sink.photos.values()]
    assert np.allclose(vectors, [[0.6, 0.8], [1, 0]]) and vectors[0].dtype == np.float32
    assert sink.items["a"].fields == {"image": "/no/such.jpg"}


@pytest.mark.parametrize(
    ("vector", "cause"),
    [
        ([np.nan, 1], "NaN"),
        ([np.inf, 1], "infinity"),
        ([0, 0], "zeros"),
        ([1, 2, 3], "has 3 numbers"),
        ([[1, 2], [3, 4]], "flat"),
        (None, "no vector"),
    ],
)
def test_an_unusable_vector_is_a_rejected_row(sink, vector, cause):
    summary = run(sink, [row("good", vector=[1, 2]), row("bad", vector=vector)])
    assert list(sink.items) == ["good"]
    assert cause in summary.rejections[0].cause


def test_the_catalogs_dimension_outranks_the_first_row(sink):
    run(sink, [row("a", vector=[1, 2]), row("b", vector=[1, 2, 3])], dimension=3)
    assert list(sink.items) == ["b"]


def test_vectors_are_not_mixed_with_an_encoders(sink):
    with pytest.raises(IngestError, match="--catalog"):
        run(sink, [row("a", vector=[1, 2, 3])], ColorEncoder())


def test_only_changed_items_are_written_in_batches(sink):
    run(sink, items(range(3000)))
    assert sink.writes == [(1000, 1000)] * 3
    sink.writes.clear()
    summary = run(sink, [row(str(n), stock=None if n % 10 else 1) for n in range(3000)])
    assert (summary.updated, summary.unchanged, sink.writes) == (300, 2700, [(300, 0)])


@pytest.mark.parametrize("gap", [0, 1200])
def test_the_first_of_two_different_rows_wins(sink, gap):
    first = row("a", vector=[1, -1], price=1)
    others = [row("a", vector=[1, -1], price=2), first, row("a", vector=[1, -2], price=1)]
    summary = run(sink, [first, *items(range(gap)), *others])
    assert (summary.added, summary.rejected, summary.rows) == (gap + 1, 2, gap + 4)
    assert "different price" in summary.rejections[0].cause
    assert "different vector" in summary.rejections[1].cause
    assert sink.items["a"].fields == {"price": 1}


@pytest.mark.parametrize("stock_first", [False, True])
@pytest.mark.parametrize("shards", [1, 3])
def test_a_stock_file_and_a_product_file_merge(sink, stock_first, shards):
    products = [row(str(n), picture(n), group=f"g{n // 3}") for n in range(600)]
    stock = [row(str(n), stock=n) for n in range(600)]
    rows = stock + products if stock_first else products + stock

    def totals():
        runs = [run(sink, rows, ColorEncoder(), shard=(k + 1, shards)) for k in range(shards)]
        assert all(summary.rows == 1200 for summary in runs)
        return list(sum(np.array([s.added, s.updated, s.unchanged, s.rejected]) for s in runs))

    assert totals() == [600, 0, 0, 0]
    assert all(sink.shade(id) == item.fields["stock"] for id, item in sink.items.items())
    assert totals() == [0, 0, 600, 0]


def test_an_id_of_another_source_is_left_alone(sink):
    run(sink, [row("a", vector=[1, 0], price=1)], source="north")
    summary = run(sink, [row("a", vector=[0, 1], price=2)], source="south")
    assert '"north"' in summary.rejections[0].cause
    assert sink.items["a"].fields == {"price": 1}
    run(sink, [row("a", price=3)])
    assert (sink.items["a"].source, sink.items["a"].fields) == ("north", {"price": 3})


def test_shards_split_a_feed_by_group():
    sinks = [MemorySink() for _ in range(4)]
    rows = [*items(range(300)), Rejection("row 9", "no id")]
    summaries = [run(sink, rows, shard=(k, 4)) for k, sink in enumerate(sinks, 1)]
    assert sorted(int(id) for sink in sinks for id in sink.items) == list(range(300))
    assert sum(len({item.group for item in sink.scan()}) for sink in sinks) == 100
    assert min(sink.count() for sink in sinks) > 40
    assert sum(summary.rejected for summary in summaries) == 1


@pytest.mark.parametrize("shard", [(0, 4), (5, 4), (1, 0)])
def test_a_shard_that_does_not_exist_is_refused(shard):
    with pytest.raises(IngestError, match="no shard"):
        IngestOptions(shard=shard)


def test_prune_keeps_other_sources_and_rejected_rows(sink):
    run(sink, items(range(10)), source="north")
    run(sink, items([10]), source="south")
    run(sink, items([11]))
    rows = [*items(range(6)), Rejection("row 7", "bad", "6"), row("7", vector=[0, 0])]
    assert run(sink, rows, source="north", prune=True).removed == 2
    assert set(map(int, sink.items)) == set(range(12)) - {8, 9}


def test_prune_keeps_other_shards_and_items_that_moved_to_one(sink):
    run(sink, items(range(60)))
    own = IngestOptions(shard=(1, 2)).in_shard
    moved, *gone = [id for id, item in sink.items.items() if own(item.group)]
    elsewhere = next(item.group for item in sink.scan() if not own(item.group))
    run(sink, [row(moved, group=elsewhere)], shard=(1, 2), prune=True, force=True)
    assert set(sink.items) == set(map(str, range(60))) - set(gone)


@pytest.mark.parametrize(
    ("kept", "cut_short", "reason"), [(7, "", "over a fifth"), (9, "no last line", "no last line")]
)
def test_a_suspect_prune_is_refused_unless_forced(sink, kept, cut_short, reason):
    run(sink, items(range(10)))
    rows = items([*range(kept), *range(100, 200)])  # additions do not dilute the share
    assert reason in run(sink, rows, cut_short=cut_short, prune=True, dry_run=True).notes[-1]
    with pytest.raises(IngestError, match=f"{reason}.*--force"):
        run(sink, rows, cut_short=cut_short, prune=True)
    assert sink.count() == 110
    assert run(sink, rows, cut_short=cut_short, prune=True, force=True).removed == 10 - kept
