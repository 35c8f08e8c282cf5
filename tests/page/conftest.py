"""A browser, and services over a catalog of drawn photos and one of made-up vectors."""

import csv
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from steerable_search import Catalog
from steerable_search.demo import draw_catalog
from tests.catalogs import garments
from tests.page.driving import HOSTILE, KEY, MISLABELED, serving

expect.set_options(timeout=20_000)


@pytest.fixture(scope="session")
def chromium():
    return shutil.which("chromium") or pytest.skip("there is no chromium on the PATH")


# Not for the session: Playwright's event loop would stay in the way of later tests.
@pytest.fixture(scope="module")
def browser(chromium):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """Any script error, breach of the content policy or request to another host fails the test."""
    faults = []
    with browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], reduced_motion="reduce"
    ) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: "//127.0.0.1:" in sent.url or faults.append(sent.url))
        yield page
    assert not faults


@pytest.fixture(scope="session")
def drawn(chromium, tmp_path_factory):
    """The folder of the drawn feed and its photos."""
    return draw_catalog(tmp_path_factory.mktemp("drawn"), products=24).parent


@pytest.fixture(scope="session")
def shop(drawn):
    with (drawn / "products.csv").open(encoding="utf-8") as feed:
        rows = [row | {"image": str(drawn / row["image"])} for row in csv.DictReader(feed)]
    with Catalog.open(drawn / "store") as catalog:
        catalog.ingest(rows)
        catalog.train("color")
        yield catalog


@pytest.fixture(scope="session")
def wardrobe(chromium, tmp_path_factory):
    """No pictures, a probe of each kind, one wrong label, and markup in every kind of text."""
    rows = garments(sizes=["M"])
    for row in rows:
        fiber = HOSTILE if row["material"] == "wool" else "cotton"
        row["tags"] = [fiber, "warm" if row["sleeves"] == "yes" else "light"]
        row["link"] = f"https://shop.example/{row['id']}"
        if row["id"] == MISLABELED:
            row["color"] = "green"
    rows[0] |= {"id": HOSTILE, "title": HOSTILE, "link": "javascript:document.title='run'"}
    with Catalog.open(tmp_path_factory.mktemp("wardrobe") / "store") as catalog:
        catalog.ingest(rows)
        for name in ("color", "tags", "sleeves", "heel_height"):
            catalog.train(name)
        yield catalog


@pytest.fixture(scope="module")
def shop_url(shop):
    with serving(shop) as url:
        yield url


@pytest.fixture(scope="module")
def locked_url(shop):
    with serving(shop, api_key=KEY) as url:
        yield url


@pytest.fixture(scope="module")
def wardrobe_url(wardrobe):
    with serving(wardrobe) as url:
        yield url
