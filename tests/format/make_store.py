"""python -m tests.format.make_store: keep a small store of the current format, and its answers.

Run it once as each new format is released, and add that to RELEASED in released.py.
The stores of released formats are never made again.
"""

import csv
import json
import subprocess
import tempfile
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import numpy as np

from steerable_probes.activation.vector import SteeringVector
from steerable_probes.direction import Direction
from steerable_search import Catalog
from steerable_search.demo import draw_catalog
from steerable_search.lm import vectors as lm
from steerable_search.storage.codec import point_id, to_text
from steerable_search.storage.manifest import FORMAT, LM_KIND
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import CheckedCollection, Point

HERE = Path(__file__).parent
ITEM = "shirt-01-red-solid"


def contents(catalog):
    return {
        "items": {item.id: item.fields for item in catalog.items.scan()},
        "thumbnails": {
            id: len(jpeg) for id, jpeg in catalog.items.thumbnails(catalog.items).items()
        },
        "probes": {name: asdict(probe.report) for name, probe in catalog.probes.items()},
        "plain": {hit.id: hit.score for hit in catalog.search(ITEM, limit=20, version="plain")},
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
            (HERE / f"{FORMAT}.probe.json").write_bytes(catalog.probes.export("color"))
        with closing(open_store(Path(folder, "lm", "store"), create=True)) as store:
            direction = Direction(np.array([0.5, -0.5, 0.5, 0.5], np.float32))
            vector = SteeringVector(direction, layer=2, norm=3.0, auc=0.875)
            trained = lm.TrainedVector("cheerful", "tiny", "abc", vector, toward=1.5, away=0.75)
            payload = {"kind": LM_KIND, "format": lm.FORMAT, "json": to_text(trained)}
            saved = CheckedCollection(store.create("steer.default.lm", {}, {}))
            saved.upsert([Point(point_id(LM_KIND, trained.name), payload)])
        anonymous = ["--owner=0", "--group=0", "--numeric-owner"]
        for name, parent in ((FORMAT, folder), (f"{FORMAT}.lm", Path(folder, "lm"))):
            archive = HERE / f"{name}.tar.xz"
            subprocess.run(["tar", "-cSJf", archive, *anonymous, "-C", parent, "store"], check=True)


if __name__ == "__main__":
    main()
