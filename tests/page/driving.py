"""Serve a catalog, and act on and read its page."""

import socket
import threading
from contextlib import contextmanager

import uvicorn
from playwright.sync_api import expect

from steerable_search.server import Settings, create_app

KEY = "a-key-for-searches"
SHIRT = "shirt-01-red-solid"
SHIRT_PHOTO = f"photos/{SHIRT}.jpg"
MISLABELED = "P5-red-M"
# Markup, and what a shell, Python or an address would act on. It has no separator of values.
HOSTILE = '<img src=x onerror=alert(1)> "it\'s" $(false) `false` \\n {0} #?%41 é🧶'


@contextmanager
def serving(catalog, **settings):
    server = uvicorn.Server(
        uvicorn.Config(create_app(catalog, Settings(**settings)), log_config=None)
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose_photo(page, path):
    with page.expect_file_chooser() as chooser:
        button(page, "Use a photo").click()
    chooser.value.set_files(path)


def give_key(page, key):
    page.get_by_label("API key", exact=True).fill(key)
    page.keyboard.press("Enter")


def ids_in(region):
    return region.locator("[data-id]").evaluate_all("cards => cards.map(c => c.dataset.id)")


def expect_hits(page, catalog, *origin, column="steered", **options):
    """Wait until a column shows what the library finds, and return those ids."""
    ids = [hit.id for hit in catalog.search(*origin, limit=12, **options)]
    assert ids
    for place, id in enumerate(ids):
        expect(page.locator(f"#{column} [data-id]").nth(place)).to_have_attribute("data-id", id)
    expect(page.locator(f"#{column} [data-id]:visible")).to_have_count(len(ids))
    return ids
