from contextlib import ExitStack

import pytest

from tests.search.shop import build, rows
from tests.store.stand_in import StandIn

PROBES = ("color", "material", "sleeves", "heel_height")


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """An embedded catalog. Tests only read it."""
    with build(tmp_path_factory.mktemp("shop"), rows(), *PROBES) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def strict_server():
    with StandIn(strict=True) as server:
        yield server


@pytest.fixture(scope="session")
def remote_shop(strict_server):
    with build(strict_server.url, rows(), *PROBES, index="size") as catalog:
        yield catalog


@pytest.fixture(params=["shop", "remote_shop"])
def either_shop(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def make(tmp_path):
    """Build a catalog of the test's own."""
    with ExitStack() as stack:
        yield lambda rows, *probes: stack.enter_context(build(tmp_path, rows, *probes))
