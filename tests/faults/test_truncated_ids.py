import os

import pytest

from steerable_search import Catalog, StoreError
from tests.catalogs import garments


@pytest.mark.parametrize("name", ["mappings", "versions"])
def test_a_truncated_list_of_ids_is_refused_rather_than_read_as_fewer_items(tmp_path, name):
    with Catalog.open(tmp_path / "store") as catalog:
        catalog.ingest(garments(4))
    (path,) = tmp_path.glob(f"store/*/*.items/*/segments/*/mutable_id_tracker.{name}")
    os.truncate(path, path.stat().st_size // 2)
    with Catalog.open(tmp_path / "store") as catalog, pytest.raises(StoreError, match="cut short"):
        len(catalog.items)
