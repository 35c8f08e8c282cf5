import pytest

from steerable_search import Catalog


@pytest.fixture
def catalog_of(tmp_path):
    opened = []

    def make(rows):
        opened.append(catalog := Catalog.open(tmp_path / str(len(opened))))
        catalog.ingest(rows)
        return catalog

    yield make
    for catalog in opened:
        catalog.close()
