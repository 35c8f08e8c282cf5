"""The worker on images: what it embeds, what it keeps, and how it ends."""

import json
import os
import subprocess
import sys
import threading
from dataclasses import asdict
from pathlib import Path

import pytest

from steerable_ingest.errors import IngestError
from steerable_ingest.job import Rejection
from steerable_ingest.worker.writer import BATCH_PHOTOS
from tests.ingest.fakes import ColorEncoder, MemorySink, picture, row, run


@pytest.fixture
def sink():
    return MemorySink()


@pytest.fixture
def encoder():
    return ColorEncoder()


@pytest.fixture
def photo(tmp_path):
    def save(shade, name=None):
        path = tmp_path / (name or f"{shade}.png")
        path.write_bytes(picture(shade))
        return path

    return save


def counts(summary):
    return summary.added, summary.updated, summary.unchanged, summary.embedded, summary.rejected


def test_failures_never_shift_a_vector_onto_another_item(sink, encoder, photo, tmp_path):
    paths = [photo(n) for n in range(700)]
    for n in range(0, 700, 7):
        paths[n].write_bytes(b"<html>%d" % n) if n % 2 else paths[n].unlink()
    summary = run(sink, [row(str(n), path, n=n) for n, path in enumerate(paths)], encoder)
    assert counts(summary) == (600, 0, 0, 600, 100)
    assert summary.rows == 700
    assert all(sink.shade(id) == item.fields["n"] == int(id) for id, item in sink.items.items())
    assert all(photo.thumbnail.startswith(b"\xff\xd8") for photo in sink.photos.values())
    causes = {rejection.id: rejection.cause for rejection in summary.rejections}
    assert "not found" in causes["0"] and str(tmp_path) in causes["0"]
    assert "HTML" in causes["7"]
    assert json.loads(json.dumps(asdict(summary)))["added"] == 600


def test_a_photo_is_embedded_once_whatever_names_it(sink, encoder, photo):
    paths = [photo(1), photo(1, "copy.png"), picture(1)]
    run(sink, [row(str(n), paths[n % 3]) for n in range(1500)], encoder)
    summary = run(sink, [row("later", photo(1, "later.png"))], encoder)
    assert counts(summary) == (1, 0, 0, 0, 0)
    assert (len(encoder.seen), len(sink.photos), len(sink.items)) == (1, 1, 1501)


def test_an_unchanged_rerun_reads_and_writes_nothing(sink, encoder, photo, monkeypatch):
    rows = [row("a", photo(1), price=5), row("b", picture(2))]
    run(sink, rows, encoder)
    sink.writes.clear()
    monkeypatch.delattr(Path, "read_bytes")
    assert counts(run(sink, rows, encoder)) == (0, 0, 2, 0, 0)
    assert sink.writes == []


def test_the_worker_alone_imports_no_http_library():
    code = (
        "import sys, steerable_ingest.worker.pipeline as worker; worker.Downloader();"
        "sys.exit(len({'httpx', 'httpcore'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_replaced_file_is_embedded_and_a_touched_one_is_not(sink, encoder, photo):
    rows = [row("a", photo(1, "a.png")), row("b", photo(2, "b.png"))]
    run(sink, rows, encoder)
    for path in photo(3, "a.png"), photo(2, "b.png"):
        os.utime(path, (1, 1))
    assert counts(run(sink, rows, encoder)) == (0, 1, 1, 1, 0)
    assert sink.shade("a") == 3
    assert sink.items["b"].stamp.endswith(":1000000000")


def test_an_empty_cell_clears_and_an_absent_column_keeps(sink, encoder, photo):
    run(sink, [row("a", photo(1), color="red", price=5, stock=1)], encoder)
    assert counts(run(sink, [row("a", color=None, stock=0)], encoder)) == (0, 1, 0, 0, 0)
    assert sink.items["a"].fields == {"image": str(photo(1)), "price": 5, "stock": 0}
    assert sink.shade("a") == 1


def test_a_failed_image_keeps_the_photo_updates_the_rest_and_is_tried_again(sink, encoder, photo):
    first = photo(1)
    run(sink, [row("a", first, price=5)], encoder)
    rows = [row("a", first.with_name("2.png"), price=6)]
    assert counts(run(sink, rows, encoder)) == (0, 1, 0, 0, 1)
    assert (sink.shade("a"), sink.items["a"].fields) == (1, {"image": str(first), "price": 6})
    photo(2)
    assert counts(run(sink, rows, encoder)) == (0, 1, 0, 1, 0)
    assert sink.shade("a") == 2


def test_a_missing_image_is_reported(sink, encoder, photo, tmp_path):
    run(sink, [row("old", photo(1))], encoder)
    emptied = row("old", price=6)
    emptied.fields["image"] = None
    summary = run(sink, [emptied, row("new", price=1), row("folder", tmp_path)], encoder)
    assert {rejection.id for rejection in summary.rejections} == {"old", "new", "folder"}
    assert list(sink.items) == ["old"]
    assert (sink.shade("old"), sink.items["old"].fields["price"]) == (1, 6)


def test_rejections_reach_the_callback_whole_and_the_summary_in_part(sink, encoder):
    rejections = []
    rows = [Rejection(f"row {n}", "no id", fields={"price": n}) for n in range(150)]
    summary = run(sink, rows, encoder, hooks={"on_rejection": rejections.append})
    assert (rejections, summary.rejected, len(summary.rejections)) == (rows, 150, 100)


def test_local_files_can_be_refused(sink, encoder, photo):
    summary = run(sink, [row("a", photo(1)), row("b", picture(2))], encoder, local_files=False)
    assert list(sink.items) == ["b"]
    assert "local files" in summary.rejections[0].cause


def test_a_dry_run_counts_what_the_real_run_does_and_changes_nothing(sink, encoder, photo):
    run(sink, [row(str(n), photo(n), price=1) for n in range(10)], encoder)
    before, encoder.seen = dict(sink.items), []
    rows = [row(str(n), price=1) for n in range(2, 10)] + [row("1", photo(20), price=2)]
    rows += [row("new", photo(21)), row("new", stock=3), row("bad", b"junk")]
    dry = run(sink, rows, encoder, dry_run=True, prune=True)
    assert (sink.items, encoder.seen) == (before, [])
    changes = {"update 1 (image, price, photo)", "add new", "remove 0"}
    assert set(map(str, dry.changes)) == changes
    real = run(sink, rows, encoder, prune=True)
    assert (*counts(dry), dry.removed) == (*counts(real), real.removed) == (1, 1, 8, 2, 1, 1)


def test_an_encoder_that_cannot_load_ends_the_run(sink, encoder, photo):
    def embed(images):
        raise IngestError("no model")

    encoder.embed, rejections = embed, []
    with pytest.raises(IngestError, match="no model"):
        rows = [row(str(n), photo(n)) for n in range(20)]
        run(sink, rows, encoder, hooks={"on_rejection": rejections.append})
    assert (sink.items, rejections) == ({}, [])


def test_every_encoder_thread_works_at_once(sink, encoder):
    together, embed = threading.Barrier(encoder.workers, timeout=10), encoder.embed
    encoder.embed = lambda images: (together.wait(), embed(images))[1]
    assert run(sink, [row(str(n), picture(n)) for n in range(16)], encoder).added == 16


@pytest.mark.parametrize("interrupt", [False, True])
def test_a_stop_writes_what_is_done_and_a_rerun_does_the_rest(sink, encoder, photo, interrupt):
    run(sink, [row("absent", photo(5000))], ColorEncoder())
    rows, stop = [row(str(n), photo(n)) for n in range(800)], threading.Event()

    def on_progress(summary):
        if summary.embedded and not stop.is_set():
            stop.set()
            if interrupt:
                raise KeyboardInterrupt

    hooks = {"on_progress": on_progress, "stop": None if interrupt else stop}
    summary = run(sink, rows, encoder, hooks=hooks, prune=True, force=True)
    assert summary.stopped and "absent" in sink.items
    assert 0 < summary.added == len(sink.items) - 1 == len(encoder.seen) < 800
    run(sink, rows, encoder)
    assert (len(sink.items), len(encoder.seen)) == (801, 800)


def test_photos_are_written_while_the_run_goes_on(sink, encoder, photo):
    run(sink, [row(str(n), photo(n)) for n in range(6 * BATCH_PHOTOS)], encoder)
    assert 2 < len(sink.writes) < 30


def test_a_feed_that_breaks_keeps_what_was_done_and_prunes_nothing(sink):
    def rows():
        yield from (row(str(n), vector=[1, n]) for n in range(600))
        raise IngestError("broken feed")

    run(sink, [row("absent", vector=[1, 0])])
    with pytest.raises(IngestError, match="broken feed"):
        run(sink, rows(), prune=True, force=True)
    assert {"absent", "0"} <= set(sink.items)
