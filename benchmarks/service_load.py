"""Load on `steer serve`, on loopback: python -m benchmarks.service_load

Clients search a made-up catalog of supplied vectors, first while nothing else happens, and then
while feeds are ingested, items are written one by one and a probe is retrained, again and again.
"""

import argparse
import asyncio
import json
import os
import random
import re
import secrets
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import msgspec
import numpy as np

from steerable_search import Catalog

COLORS = ("red", "blue", "green", "black", "white", "yellow")
DIMENSION = 384
MAX_P99_RATIO = 4
JOB_SECONDS = 900


def rows(first, number):
    """Products in four colors each, with a vector for each item."""
    chance = np.random.default_rng(first)
    common = np.random.default_rng(0).normal(size=(48 + len(COLORS), DIMENSION)) / DIMENSION**0.5
    for index in range(first, first + number):
        if index == first or index % 4 == 0:
            shape = chance.normal(size=48) @ common[:48] / 7
        color = (index // 4 + index % 4) % len(COLORS)
        vector = shape + 0.5 * common[48 + color] + chance.normal(size=DIMENSION) / 100
        fields = {"group": f"G{index // 4}", "title": f"Item {index}", "price": index % 300}
        yield {"id": f"I{index}", **fields, "color": COLORS[color], "vector": vector}


def spelling(version):
    """Each version names the colors in its own way, so a result that mixes two shows it."""
    return [f"{color}{version}={color}" for color in COLORS]


@contextmanager
def serving(store, feeds, key):
    command = [Path(sys.executable).with_name("steer"), "serve", "--store", store, "--port", "0"]
    clean = {name: value for name, value in os.environ.items() if not name.startswith("STEER_")}
    with subprocess.Popen(
        [*command, "--feed-folder", feeds],
        env=clean | {"STEER_ADMIN_KEY": key},
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield int(re.search(r"127\.0\.0\.1:(\d+)", process.stderr.readline())[1])
        finally:
            process.terminate()
            print(process.communicate()[1], end="", file=sys.stderr)


class Load:
    """Closed-loop clients on bare sockets: an HTTP library would cost more than the service."""

    def __init__(self, port, items):
        self.port, self.items = port, items
        self.seconds, self.versions, self.failed, self.mixed = [], Counter(), 0, 0

    async def run(self, clients, seconds, request, check=lambda body: None):
        end = time.perf_counter() + seconds
        await asyncio.gather(*(self._client(end, request, check) for _ in range(clients)))
        self.rate = len(self.seconds) / seconds
        self.p50, self.p99, self.slowest = 1000 * np.percentile(self.seconds, [50, 99, 100])
        return self

    def search(self):
        body = b'{"item":"I%d","away":"color"}' % random.randrange(self.items)
        head = b"POST /search HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n"
        return head % len(body) + body

    def empty(self):
        return b"GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"

    def check(self, body):
        results = msgspec.json.decode(body)
        version, hits = results["version"], results["hits"]
        self.versions[version] += 1
        readings = [results["query"], *(hit["attributes"] for hit in hits)]
        values = [reading["color"]["value"] for reading in readings]
        self.mixed += {re.sub("[a-z]", "", value) for value in values} != {str(version)}
        self.failed += len(hits) != 10 or values[0] in values[1:]

    async def _client(self, end, request, check):
        reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
        while (started := time.perf_counter()) < end:
            writer.write(request())
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            self.seconds.append(time.perf_counter() - started)
            if head.startswith(b"HTTP/1.1 200"):
                check(body)
            else:
                self.failed += 1
        writer.close()


class Writers:
    def __init__(self, admin, feeds, items):
        self.admin, self.feeds, self.items = admin, feeds, items
        self.stopping = False
        self.prices = {}  # what each written item must show in the end; None if it was deleted
        self.ingests = self.trainings = self.single_writes = 0

    async def ingest(self):
        size = max(100, self.items // 20)
        for turn in count():
            first = self.items + turn * size
            await asyncio.to_thread(self._write_feed, first, size)
            await self._job("/jobs/ingest", {"feed": "feed.csv", "vectors": "vectors.npy"})
            self.prices |= {f"I{index}": index % 300 for index in range(first, first + size)}
            self.ingests += 1
            if self.stopping:
                return

    async def train(self):
        while not self.stopping:
            values = spelling((await self._call("GET", "/info"))["version"] + 1)
            await self._job("/jobs/train", {"name": "color", "values": values})
            self.trainings += 1

    async def write(self):
        for turn, row in enumerate(rows(10**9, 10**6)):
            if self.stopping:
                return
            row["vector"] = row["vector"].tolist()
            await self._call("POST", "/items", {"items": [row]})
            if turn % 2:
                await self._call("DELETE", f"/items/{row['id']}")
            else:
                await self._call("PATCH", f"/items/{row['id']}", {"price": 1000 + turn})
            self.prices[row["id"]] = None if turn % 2 else 1000 + turn
            self.single_writes += 2
            await asyncio.sleep(0.5)

    async def lost(self):
        """Count the writes that the live version does not show."""
        ids, shown = list(self.prices), {}
        for start in range(0, len(ids), 500):
            search = {"item": "I0", "where": {"has_id": ids[start : start + 500]}, "limit": 500}
            hits = (await self._call("POST", "/search", search))["hits"]
            shown |= {hit["id"]: int(hit["fields"]["price"]) for hit in hits}
        return sum(shown.get(id) != price for id, price in self.prices.items())

    def _write_feed(self, first, size):
        feed = list(rows(first, size))
        np.save(self.feeds / "vectors.npy", [row.pop("vector") for row in feed])
        lines = [feed[0].keys(), *(row.values() for row in feed)]
        (self.feeds / "feed.csv").write_text("".join(",".join(map(str, x)) + "\n" for x in lines))

    async def _job(self, path, body):
        job = await self._call("POST", path, body)
        async with asyncio.timeout(JOB_SECONDS):
            while job["state"] in ("waiting", "running"):
                await asyncio.sleep(0.25)
                job = await self._call("GET", f"/jobs/{job['id']}")
        if job["state"] != "done":
            raise SystemExit(f"{path}: {job}")

    async def _call(self, method, path, body=None):
        return (await self.admin.request(method, path, json=body)).raise_for_status().json()


async def measure(port, key, feeds, options):
    def searching(clients, seconds):
        load = Load(port, options.items)
        return load.run(clients, seconds, load.search, load.check)

    await searching(4, 2)  # loads the store's files
    empty = Load(port, 0)
    await empty.run(16, 5, empty.empty)
    steered = await searching(16, 5)
    quiet = await searching(options.clients, options.seconds / 2)
    address, headers = f"http://127.0.0.1:{port}", {"Authorization": f"Bearer {key}"}
    async with httpx.AsyncClient(
        base_url=address, headers=headers, timeout=JOB_SECONDS, trust_env=False
    ) as admin:
        writers = Writers(admin, feeds, options.items)
        writing = asyncio.gather(writers.ingest(), writers.train(), writers.write())
        busy = await searching(options.clients, options.seconds)
        writers.stopping = True
        # A large training outlasts the load. A light one goes on, so that the switch is checked.
        late = []
        while not writing.done():
            await asyncio.sleep(0.5)
            late.append(await searching(1, 0.5))
        await writing
        late.append(await searching(1, 0.5))
        lost = await writers.lost()
    loads = [steered, quiet, busy, *late]
    return {
        "items": options.items,
        "empty_per_second": round(empty.rate),
        "steered_per_second": round(steered.rate),
        "share_of_empty": round(steered.rate / empty.rate, 3),
        **{
            f"{name}_{figure}": round(float(getattr(load, figure)), 1)
            for name, load in (("quiet", quiet), ("busy", busy))
            for figure in ("rate", "p50", "p99", "slowest")
        },
        "p99_ratio": round(float(busy.p99 / quiet.p99), 2),
        "searches_by_version": sum((load.versions for load in [busy, *late]), Counter()),
        "seconds_after_load": len(late) - 1,
        "ingests": writers.ingests,
        "trainings": writers.trainings,
        "single_writes": writers.single_writes,
        "failed": sum(load.failed for load in [empty, *loads]),
        "mixed": sum(load.mixed for load in loads),
        "lost": lost,
        "load_average": round(os.getloadavg()[0], 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000)
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=60)
    options, key = parser.parse_args(), secrets.token_hex(16)
    with TemporaryDirectory() as folder:
        store, feeds = Path(folder, "store"), Path(folder, "feeds")
        feeds.mkdir()
        with Catalog.open(store) as catalog:
            catalog.ingest(rows(0, options.items))
            catalog.train("color", values=spelling(1))
        size = sum(path.stat().st_blocks * 512 for path in store.rglob("*"))
        with serving(store, feeds, key) as port:
            figures = asyncio.run(measure(port, key, feeds, options))
    print(json.dumps({**figures, "store_bytes_per_item": size // options.items}, indent=2))
    wrong = figures["failed"] or figures["mixed"] or figures["lost"]
    sys.exit(bool(wrong or figures["p99_ratio"] > MAX_P99_RATIO))


if __name__ == "__main__":
    main()
