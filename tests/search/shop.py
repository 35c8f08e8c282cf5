"""The catalog that the search tests share: sizes share photos, and some labels are missing."""

from steerable_search import Catalog
from tests.catalogs import garments

QUERY = "P1-red-M"  # wool, without sleeves; also sold in green and black
UNLABELED = "P5-red-M"


def product(id):
    return int(id.split("-")[0][1:])


def true_color(id):
    return id.split("-")[1]


def photo(id):
    return id.rsplit("-", 1)[0]


def ids(results):
    return [hit.id for hit in results]


def rows(products=40):
    """Every fifth product states no attribute. Size L of every third is sold out."""
    made = garments(products)
    for row in made:
        if product(row["id"]) % 5 == 0:
            for name in ("color", "material", "sleeves", "heel_height"):
                del row[name]
        row["available"] = not (product(row["id"]) % 3 == 0 and row["size"] == "L")
    return made


def build(store, rows, *probes, **options):
    catalog = Catalog.open(store)
    catalog.ingest(rows, **options)
    for name in probes:
        catalog.train(name)
    return catalog
