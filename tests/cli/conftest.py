import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from steerable_search import Catalog
from steerable_search.cli import main
from tests.catalogs import garments


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("STEER_STORE", "STEER_CATALOG", "QDRANT_API_KEY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    with Catalog.open(folder) as catalog:
        catalog.ingest(garments())
        catalog.train("color")
        catalog.train("material")
    return folder


@pytest.fixture
def shared_store(in_empty_folder, trained_store, monkeypatch):
    """For tests that change nothing."""
    monkeypatch.setenv("STEER_STORE", str(trained_store))
    return trained_store


@pytest.fixture
def own_store(trained_store, tmp_path):
    return shutil.copytree(trained_store, tmp_path / "steer-data")


class Steer:
    def __call__(self, *arguments, status=0):
        """Run a command in this process, where a traceback fails the test."""
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture
def steer():
    return Steer()


@pytest.fixture
def spawn():
    """Start `steer` as a process of its own."""
    started = []

    def start(*arguments, **streams):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
        command = [sys.executable, "-m", "steerable_search", *arguments]
        started.append(subprocess.Popen(command, text=True, **streams))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


@pytest.fixture
def feed():
    """Save rows as feed.csv and feed.npy, and return the arguments that ingest them."""

    def save(rows):
        columns = [name for name in rows[0] if name != "vector"]
        np.save("feed.npy", np.stack([row["vector"] for row in rows]))
        with open("feed.csv", "w", newline="") as file:
            writer = csv.DictWriter(file, columns, extrasaction="ignore")
            writer.writeheader()
            writer.writerows(rows)
        return "feed.csv", "--vectors", "feed.npy"

    return save
