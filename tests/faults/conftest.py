import pytest
from click.testing import CliRunner

from steerable_search import Catalog
from steerable_search.cli import main
from tests.catalogs import garments


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Work in an empty folder, with an empty home folder beside it."""
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("STEER_STORE", "STEER_CATALOG"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A trained store, for tests that change nothing."""
    folder = tmp_path_factory.mktemp("shop")
    with Catalog.open(folder) as catalog:
        catalog.ingest(garments(20, ["S"]))
        catalog.train("color")
        catalog.train("heel_height", force=True)
    return folder


@pytest.fixture
def catalog(shop):
    with Catalog.open(shop) as opened:
        yield opened


@pytest.fixture
def failure():
    """Run a command that must fail with one line and no traceback, and return that line."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        [message] = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
        assert result.exit_code in (1, 2) and result.stderr.endswith(f"{message}\n")
        return message

    return run
