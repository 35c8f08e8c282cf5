import os
import uuid

import pytest

from steerable_search.storage.qdrant import open_store
from tests.store.stand_in import StandIn


@pytest.fixture(params=["edge", "stand-in", "server"])
def store(request, tmp_path):
    if request.param == "server":
        location = os.environ.get("QDRANT_URL") or pytest.skip("QDRANT_URL is not set")
    else:
        location = tmp_path if request.param == "edge" else request.getfixturevalue("server").url
    store = open_store(location, create=True)
    yield store
    store.close()


@pytest.fixture
def name(store):
    """A collection name that is free even on a shared server, and dropped afterwards."""
    name = f"steer-test-{uuid.uuid4().hex}"
    yield name
    store.drop(name)


@pytest.fixture
def server():
    with StandIn() as server:
        yield server
