"""The row that trains large catalogs. They are measured as they are made."""

import json

from benchmarks.catalogs import large
from benchmarks.harness import show


def train_million(folder, scale):
    stores = (large(int(scale * items)) for items in (100_000, 1_000_000))
    small, big = (json.loads(store.with_name("training.json").read_text()) for store in stores)
    show("training time, ten times the items", big["seconds"], small["seconds"], "< 15")
    show("training memory, ten times the items", big["memory"], small["memory"], "< 2", "MB")
    for costs in (small, big):
        before, most = costs["disk"]
        print(
            f"  index: {costs['index']:,.0f} s; disk: {before:,} MB before, {most:,} MB at the peak"
        )
