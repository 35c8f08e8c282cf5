"""Rows for what a nightly ingest costs on the embedded store."""

import csv
import subprocess
import sys
import threading
import time
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.catalogs import data
from benchmarks.harness import in_new_process, own_megabytes, peak, show, timed
from steerable_search import Catalog

DIMENSION = 384
COLORS = ("red", "blue", "green", "black")
MODEL_LIBRARIES = {"onnxruntime", "torch"}


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
    return path


def abo_feed(path, scale, base):
    with (data("abo") / "catalog.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    rows = ([id, f"{base}/{image}", *rest] for id, image, *rest in rows[: int(scale * len(rows))])
    return write_csv(path, header, rows)


def vector_feed(folder, items, dimension=DIMENSION):
    """Products in four colors, each item with a vector of its own."""
    folder.mkdir(exist_ok=True)
    chance = np.random.default_rng(0)
    vectors = np.lib.format.open_memmap(folder / "feed.npy", "w+", np.float32, (items, dimension))
    products = chance.normal(size=(items // 4 + 1, 32)).astype(np.float32)
    mixing = chance.normal(size=(32, dimension)) / 6
    for start in range(0, items, 10_000):
        rows = np.arange(start, min(items, start + 10_000))
        vectors[rows] = (
            products[rows // 4] @ mixing + chance.normal(size=(len(rows), dimension)) / 4
        )
        vectors[rows, rows % 4] += 6
    vectors.flush()
    cells = (
        [n, f"P{n // 4}", f"Product {n // 4}", COLORS[n % 4], 9 + n % 90, 5] for n in range(items)
    )
    header = ["id", "group", "title", "color", "price", "stock"]
    return write_csv(folder / "feed.csv", header, cells), folder / "feed.npy"


def ingest_once(store, feed):
    with Catalog.open(store) as catalog:
        seconds = timed(catalog.ingest, feed)
    return seconds, MODEL_LIBRARIES & sys.modules.keys()


def rerun(folder, scale):
    feed, store = abo_feed(folder / "abo.csv", scale, data("abo")), folder / "store"
    first, _ = in_new_process(ingest_once, store, feed)
    runs = [in_new_process(ingest_once, store, feed) for _ in range(3)]
    show("unchanged rerun / first run", median(seconds for seconds, _ in runs), first, "< 0.01")
    print("  model libraries that the rerun loaded:", ", ".join(runs[0][1]) or "none")
    command = [Path(sys.executable).with_name("steer"), "ingest", feed, "--store", store]
    whole = [timed(subprocess.run, command, capture_output=True, check=True) for _ in range(3)]
    show("  the whole steer ingest process", median(whole), first, "< 0.01")


def stock(folder, scale):
    items = int(100_000 * scale)
    feed, vectors = vector_feed(folder, items)

    def restock(quantity):
        rows = ([n, quantity] for n in range(quantity, items, 10))
        return timed(catalog.ingest, write_csv(folder / "stock.csv", ["id", "stock"], rows))

    with Catalog.open(folder / "store") as catalog:
        load = timed(catalog.ingest, feed, vectors=vectors)
        print(f"  loaded {items / load:,.0f} items a second, index included")
        show("stock of a tenth / load", restock(0), load, "< 0.2")
        writes = [timed(catalog.ingest, [{"id": str(n), "stock": 9}]) for n in range(100)]
        searches = [timed(catalog.search, str(n)) for n in range(100)]
        write, search = 1000 * median(writes), 1000 * median(searches)
        show("one small write / one search", write, search, "a few ms", "ms")
        catalog.train("color")
        show("stock of a tenth, trained / load", restock(1), load, "< 0.2")
        show("  another tenth, which may rebuild the index", restock(2), load, "none")


class SlowFiles(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        time.sleep(0.1)
        super().do_GET()

    def log_message(self, *_):
        pass


class SlowServer(ThreadingHTTPServer):
    request_queue_size = 128


def ingest_warm(store, feed, first_photo):
    """Load the model first: that takes the same time wherever the images are."""
    with Catalog.open(store) as catalog:
        catalog.ingest([{"id": "first", "image": first_photo}])
        start = time.perf_counter()
        result = catalog.ingest(feed, allow_hosts="127.0.0.1")
        assert result.embedded and not result.rejected, result
        return result.embedded / (time.perf_counter() - start)


def latency(folder, scale):
    with SlowServer(("127.0.0.1", 0), partial(SlowFiles, directory=data("abo"))) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        local, remote = (
            in_new_process(
                ingest_warm,
                folder / name,
                abo_feed(folder / f"{name}.csv", scale, base),
                min((data("abo") / "images").iterdir()),
            )
            for name, base in (
                ("near", data("abo")),
                ("far", f"http://127.0.0.1:{server.server_port}"),
            )
        )
        server.shutdown()
    show("speed with 100 ms of latency / local", remote, local, "> 0.9", "photos/s")


def peak_megabytes(store, feed, vectors):
    with Catalog.open(store) as catalog:
        return peak(own_megabytes, catalog.ingest, feed, vectors=vectors)


def memory(folder, scale):
    feeds = [vector_feed(folder / str(n), int(n * scale), dimension=64) for n in (50_000, 500_000)]

    def peaks(dry_run):
        return [
            in_new_process(peak_megabytes, feed.with_name("store"), feed, vectors, dry_run)
            for feed, vectors in feeds
        ]

    small, large = peaks(dry_run=True)
    show("peak memory of a dry run, ten times the rows", large[0], small[0], "< 1.5", "MB")
    small, large = peaks(dry_run=False)
    show("  of an ingest, with Edge's indexes", large[0], small[0], "< 1.5", "MB")
    show("  and with the process that builds HNSW", large[1], small[1], "none", "MB")
