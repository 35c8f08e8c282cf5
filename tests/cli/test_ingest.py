import os
import signal
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from steerable_search import Catalog, QdrantCollection
from steerable_search.cli import progress
from tests.catalogs import garments
from tests.store.stand_in import StandIn


@pytest.fixture
def rows():
    return garments(products=4, sizes=["S"])


def read_until(stream, text):
    assert any(text in line for line in stream)


def test_a_summary_on_stdout_and_log_lines_on_stderr(steer, feed, rows, monkeypatch):
    monkeypatch.setattr(progress, "LOG_SECONDS", 0)
    result = steer("ingest", *feed(rows))
    assert "Done: 12 added" in result.stdout
    assert "12 items, and 4 groups" in result.stdout
    assert "plain feed" in result.stderr
    assert "rows: 12 added" in result.stderr
    assert "\r" not in result.stderr
    assert steer.json("ingest", *feed(rows))["unchanged"] == 12
    assert not list(Path().glob("*rejects*"))


def test_a_bar_on_a_terminal(spawn, feed, rows):
    termios = pytest.importorskip("termios")
    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    process = spawn("ingest", *feed(rows), stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as file:  # Linux ends it with an error
        while chunk := file.read(4096):
            shown += chunk
    assert b"rows/s" in shown
    assert "12 added" in process.communicate()[0]


def test_rejected_rows_are_named_and_saved(steer, feed, rows):
    rows[2]["vector"] = rows[2]["vector"] * float("nan")
    result = steer("ingest", *feed(rows), status=3)
    assert result.stderr.count("Rejected: feed.csv, row 4: ") == 1
    assert "11 added, 1 rejected" in result.stdout
    assert "steer-rejects.csv" in result.stdout
    assert rows[2]["id"] in Path("steer-rejects.csv").read_text("utf-8")
    other = steer.json("ingest", *feed(rows), "--catalog", "b", "--source", "../x", status=3)
    assert other["rejects_file"] == "steer-rejects-b-x.csv"
    assert other["rejections"][0]["place"] == "feed.csv, row 4"


def test_many_rejected_rows_are_summed_up_by_cause(steer, feed, rows):
    for number, row in enumerate(rows):
        row |= {"available": f"maybe {number}"} if number < 9 else {"id": "", "available": "yes"}
    result = steer("ingest", *feed(rows), status=3)
    assert result.stderr.count("Rejected: ") == 5
    assert "  9 rejected: cannot tell from ... whether it is available" in result.stdout
    assert "  3 rejected: has no id" in result.stdout


def test_a_file_of_rejected_rows_prunes_nothing(steer, feed, rows):
    steer("ingest", *feed(rows))
    for row in rows[1:]:
        row["vector"] = row["vector"] * float("nan")
    steer("ingest", *feed(rows), status=3)
    assert "without --prune" in steer("ingest", "steer-rejects.csv", "--prune", status=2).stderr
    assert steer.json("info")["items"] == 12


def test_map_index_and_shards(steer, feed, rows):
    arguments = feed([{"code": row.pop("id"), **row} for row in rows])
    options = ("--map", "id=code", "--index", "price", "--shard")
    first, second = (steer.json("ingest", *arguments, *options, n)["added"] for n in ("1/3", "2/3"))
    assert 0 < first + second < 12
    assert steer.json("ingest", *arguments, *options, "3/3")["items"] == 12
    assert steer.json("info")["indexed_fields"] == ["price"]


def test_dry_run_prune_and_force(steer, feed, rows):
    steer("ingest", *feed(rows))
    shorter = (*feed(rows[:6]), "--prune")
    assert "--force" in steer("ingest", *shorter, status=1).stderr
    assert f"remove {rows[6]['id']}" in steer("ingest", *shorter, "--force", "--dry-run").stdout
    assert steer.json("info")["items"] == 12
    assert "6 removed" in steer("ingest", *shorter, "--force").stdout


@pytest.mark.parametrize(
    "options",
    [
        *("--map id", "--shard 0/2", "--shard 2", "--every 0s", "--every 10", "--quality best"),
        *("--every 1h --json", "--every 1h --catalog a/b", "--vector-name a", "--collection a"),
    ],
)
def test_wrong_usage_changes_nothing(steer, feed, rows, options):
    steer("ingest", *feed(rows), *options.split(), status=2)
    assert not Path("steer-data").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_an_ingest_and_a_rerun_finishes_it(steer, feed, monkeypatch, number):
    arguments = feed(garments(products=120))
    with monkeypatch.context() as patch:
        signals = [number]
        patch.setattr(
            progress.Progress, "__call__", lambda *_: signals and signal.raise_signal(signals.pop())
        )
        assert "Stopped: " in steer("ingest", *arguments, status=1).stdout
    rerun = steer.json("ingest", *arguments)
    assert rerun["added"] and rerun["unchanged"]
    assert rerun["items"] == 1080


def test_every_outlives_a_failed_run(spawn, feed, rows):
    arguments = feed(rows)
    Path("feed.csv").rename("later.csv")
    process = spawn("ingest", *arguments, "--every", "0.2s")
    read_until(process.stderr, "This run failed")
    Path("later.csv").rename("feed.csv")
    read_until(process.stdout, "12 added")


def test_every_frees_the_store_between_runs_and_stops_cleanly(spawn, feed, rows):
    process = spawn("ingest", *feed(rows), "--every", "1h")
    read_until(process.stderr, "Next run")
    with Catalog.open() as catalog:
        assert len(catalog.items) == 12
    process.terminate()
    assert process.wait() == 0


def test_a_collection_gets_its_own_key_and_never_the_stores(steer, rows, monkeypatch):
    points = [{"id": n, "vector": {"photo": row["vector"].tolist()}} for n, row in enumerate(rows)]
    with StandIn(strict=False) as server:
        vectors = {name: {"size": 48, "distance": "Dot"} for name in ("photo", "words")}
        with httpx.Client(base_url=f"{server.url}/collections", trust_env=False) as client:
            client.put("/shop", json={"vectors": vectors}).raise_for_status()
            client.put("/shop/points", json={"points": points}).raise_for_status()
        server.api_key = "secret"
        command = ("ingest", server.url, "--collection", "shop", "--vector-name", "photo")
        monkeypatch.setenv("QDRANT_API_KEY", "secret")
        assert "QDRANT_SOURCE_API_KEY" in steer(*command, status=1).stderr
        monkeypatch.setenv("QDRANT_SOURCE_API_KEY", "secret")
        assert steer.json(*command)["added"] == 12
        assert len(list(QdrantCollection(server.url, "shop", "photo"))) == 12  # in Python too


def test_a_copy_gets_its_own_key_and_never_the_stores(steer, feed, rows, monkeypatch):
    steer("ingest", *feed(rows))
    with StandIn(api_key="secret") as server:
        monkeypatch.setenv("QDRANT_API_KEY", "secret")
        assert "QDRANT_DESTINATION_API_KEY" in steer("copy", server.url, status=1).stderr
        monkeypatch.setenv("QDRANT_DESTINATION_API_KEY", "secret")
        steer("copy", server.url)
        assert steer.json("info", "--store", server.url)["items"] == 12


def test_a_copy_answers_like_the_original(steer, own_store):
    assert "360 items and 2 probes" in steer("copy", "backup", "--to-catalog", "monday").stdout
    search = ("search", "P1-red-S", "--away", "color")
    assert (
        steer(*search, "--store", "backup", "--catalog", "monday").stdout == steer(*search).stdout
    )


def test_delete_removes_all_or_nothing(steer, own_store):
    steer("delete", "P1-red-S", "unknown", status=1)
    assert steer.json("delete", "P1-red-S", "P1-red-M") == {"deleted": 2}
    assert "358, with 120 distinct photos" in steer("info").stdout
