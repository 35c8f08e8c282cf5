import pytest

from steerable_search import Catalog
from tests.store.stand_in import StandIn


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


@pytest.fixture(params=["edge", "stand-in"])
def location(request, tmp_path):
    return tmp_path / "store" if request.param == "edge" else request.getfixturevalue("server").url


@pytest.fixture
def anywhere(location):
    """A catalog that does not exist yet, on each kind of store."""
    with Catalog.open(location) as catalog:
        yield catalog


@pytest.fixture
def catalog(tmp_path):
    """A catalog that does not exist yet, on the embedded store."""
    with Catalog.open(tmp_path / "store") as catalog:
        yield catalog
