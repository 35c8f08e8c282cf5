import pytest

from steerable_search import Catalog
from tests.catalogs import garments


@pytest.fixture(scope="package")
def wardrobe(tmp_path_factory):
    """Supplied vectors, so no photos. Every third product states no color."""
    rows = [
        {**row, "color": ""} if int(row["group"][1:]) % 3 == 2 else row
        for row in garments(60, sizes=("M",))
    ]
    with Catalog.open(tmp_path_factory.mktemp("wardrobe")) as catalog:
        catalog.ingest(rows)
        catalog.train("color")
        catalog.train("material")
        yield catalog
