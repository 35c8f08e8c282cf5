"""A catalog with things to hide, and a client of its service."""

import time

from starlette.testclient import TestClient

from steerable_search.server import Settings, create_app
from tests.catalogs import garments

SEARCH_KEY, ADMIN_KEY = "search-0123456789abcdef", "admin-0123456789abcdef"
ADMIN = {"Authorization": f"Bearer {ADMIN_KEY}"}
ITEM = "P1-red-S"
# Each is in the catalog, and in no answer to a search key.
SECRETS = ("supplier", "Dyeworks", "hunter2", "X-Amz-Signature", "/srv/private")
_IMAGES = (
    "https://shop:hunter2@cdn.example/a.jpg?design=1",
    "https://cdn.example/b.jpg?X-Amz-Signature=f00",
    "/srv/private/c.jpg",
)


def stock(catalog, products=24):
    rows = garments(products, sizes=("S", "M"))
    for number, row in enumerate(rows):
        row |= {"supplier": f"{row['color']} Dyeworks", "image": _IMAGES[number // 2 % 3]}
    catalog.ingest(rows)
    catalog.train("color")


def client_of(catalog, key=SEARCH_KEY, **settings):
    settings = {"api_key": SEARCH_KEY, "admin_key": ADMIN_KEY} | settings
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    app = create_app(catalog, Settings(**settings))
    return TestClient(app, "http://127.0.0.1:8000", headers=headers)


def finished(client, response):
    """Follow the job that a response has started to its end."""
    assert response.status_code == 202, response.text
    for _ in range(3000):
        if (job := client.get(response.headers["Location"], headers=ADMIN).json())["ended"]:
            return job
        time.sleep(0.02)
    raise AssertionError(f"the job does not end: {job}")


def message(response, status):
    assert response.status_code == status, response.text
    return response.json()["error"]["message"]
