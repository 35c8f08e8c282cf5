import shutil
from contextlib import ExitStack

import pytest

from steerable_search import Catalog
from steerable_search.storage.qdrant.embedded.files import copy_sparse
from tests.server.shop import client_of, stock


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop") / "store"
    with Catalog.open(folder) as catalog:
        stock(catalog)
    return folder


@pytest.fixture(scope="session")
def shared_catalog(trained_store, tmp_path_factory):
    """For tests that change nothing."""
    with Catalog.open(_copy(trained_store, tmp_path_factory.mktemp("shared"))) as catalog:
        yield catalog


@pytest.fixture
def catalog(trained_store, tmp_path):
    with Catalog.open(_copy(trained_store, tmp_path)) as catalog:
        yield catalog


@pytest.fixture(scope="session")
def reader(shared_catalog):
    with client_of(shared_catalog) as client:
        yield client


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *given, **settings: stack.enter_context(client_of(*given, **settings))


def _copy(store, folder):
    return shutil.copytree(store, folder / "store", copy_function=copy_sparse)
