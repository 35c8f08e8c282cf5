"""Rows that search through the command line and over HTTP."""

import asyncio
import json
import random
import secrets
import subprocess
import sys
from pathlib import Path
from statistics import median

from benchmarks.catalogs import large, photographed, rows_of
from benchmarks.harness import race, show
from benchmarks.search import COLORS
from benchmarks.service_load import Load, serving


def command(folder, scale):
    steer = Path(sys.executable).with_name("steer")

    def search(store, item):
        return [steer, "search", item, "--away", "color", "--store", store]

    commands = {
        "numpy": [sys.executable, "-c", "import numpy"],
        "steer --help": [steer, "--help"],
        "steer search, abo": search(photographed(), rows_of("abo")[0]["id"]),
        "steer search, 100,000 items": search(large(int(100_000 * scale)), "7"),
        "steer search, 100,000 items, 12 to a photo": search(large(int(100_000 * scale), 12), "7"),
    }
    runs = {
        name: lambda _, line=line: subprocess.run(line, check=True, capture_output=True)
        for name, line in commands.items()
    }
    times = {name: median(each) for name, each in race(runs, [None], rounds=15).items()}
    for name in list(commands)[1:]:
        target = "< 2" if "help" in name else "< 4"
        show(f"{name} / import numpy", times[name], times["numpy"], target, "ms")


def http(folder, scale):
    items = int(100_000 * scale)

    def search():
        number = random.randrange(items)
        body = json.dumps({"item": str(number), "toward": f"color={COLORS[number % len(COLORS)]}"})
        head = f"POST /search HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}\r\n\r\n"
        return (head + body).encode()

    def rate(port, request, seconds):
        load = Load(port, items)
        asyncio.run(load.run(16, seconds, request or load.empty))
        assert not load.failed
        return load.rate

    for sizes in (1, 12):
        with serving(large(items, sizes), folder, secrets.token_hex()) as port:
            rate(port, search, 5)  # warms up
            rates = rate(port, search, 5), rate(port, None, 5)
        show(f"HTTP search / empty route, {sizes} to a photo", *rates, "> 0.25", "requests/s")
