"""The stores that releases made, and what they must still hold."""

import json
import tarfile

import pytest

from steerable_probes.direction import Direction
from steerable_search.lm import Vectors
from steerable_search.storage.codec import from_text
from tests.format.make_store import HERE, contents

RELEASED = [1]


def unpack(folder, *names):
    for name in names:
        with tarfile.open(HERE / f"{name}.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folder / "store"


def assert_whole(catalog, format=1):
    expected = json.loads((HERE / f"{format}.json").read_text())
    found = json.loads(json.dumps(contents(catalog)))
    assert (found["items"], found["thumbnails"]) == (expected["items"], expected["thumbnails"])
    assert list(found["probes"]) == list(expected["probes"])
    for name, report in expected["probes"].items():
        if format == 1:  # its one τ is that of the first places, and the page's is a default
            old, new = report.pop("calibration"), found["probes"][name]["calibration"]
            assert all(new[side]["lead_tau"] == old[side]["tau"] for side in ("toward", "away"))
        assert found["probes"][name].items() >= report.items()
    exported = json.loads((HERE / f"{format}.probe.json").read_text())["probe"]
    probe = json.loads(catalog.probes.export("color"))["probe"]
    assert all(probe["model"][part] == exported["model"][part] for part in ("weights", "bias"))
    assert probe["directions"].keys() == exported["directions"].keys()
    for value, direction in exported["directions"].items():
        stored = from_text(json.dumps(direction), Direction).vector
        assert catalog.probes["color"].direction(value).vector == pytest.approx(stored, abs=1e-3)
    assert list(found["plain"]) == list(expected["plain"]) != []
    assert found["plain"] == pytest.approx(expected["plain"], abs=1e-4)
    info, records = catalog.info(), catalog.connection.records()
    assert (info.version, info.previous_version) == (2, 1)
    assert list(records.version(records.manifest.previous).probes) == ["color"]


def assert_lm_vector(store):
    [trained] = Vectors(store).all()
    assert (trained.name, trained.toward, trained.away) == ("cheerful", 1.5, 0.75)
    assert trained.vector.shift(1).tolist() == [1.5, -1.5, 1.5, 1.5]
