"""python -m tests.format.make_store: keep a small store of the current format, and its answers.

Run it once for each new format. The stores of released formats are never made again.
"""

import csv
import json
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path

from steerable_search import Catalog
from steerable_search.demo import draw_catalog
from steerable_search.storage.manifest import FORMAT

HERE = Path(__file__).parent
ITEM = "shirt-01-red-solid"
SEARCHES = [
    {},
    {"away": "color"},
    {"toward": ["color=blue", "pattern=striped"], "where": "price<100"},
    {"toward": "color=green", "alpha": 1},
    {"ignore": "color", "min_match": 0.1},
    {"away": "color", "version": "previous"},
]


def contents(catalog):
    return {
        "items": {item.id: item.fields for item in catalog.items.scan()},
        "thumbnails": {
            id: len(jpeg) for id, jpeg in catalog.items.thumbnails(catalog.items).items()
        },
        "probes": {name: asdict(probe.report) for name, probe in catalog.probes.items()},
        "searches": [
            {hit.id: hit.score for hit in catalog.search(ITEM, limit=5, **options)}
            for options in SEARCHES
        ],
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        with draw_catalog(folder, products=10).open(encoding="utf-8") as file:
            rows = [
                r | {"image": Path(folder, r["image"]).read_bytes()} for r in csv.DictReader(file)
            ]
        with Catalog.open(Path(folder, "store")) as catalog:
            catalog.ingest(rows)
            catalog.train("color")
            catalog.train("pattern")
            (HERE / f"{FORMAT}.json").write_text(json.dumps(contents(catalog), indent=1) + "\n")
        anonymous = ["--owner=0", "--group=0", "--numeric-owner"]
        archive = HERE / f"{FORMAT}.tar.xz"
        subprocess.run(["tar", "-cSJf", archive, *anonymous, "-C", folder, "store"], check=True)


if __name__ == "__main__":
    main()
