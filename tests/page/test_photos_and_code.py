"""Photos come in three ways, and the copied code finds what the page shows."""

import json
import os
import shutil
import subprocess
import sys
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.page.driving import (
    HOSTILE,
    KEY,
    SHIRT_PHOTO,
    button,
    choose_photo,
    expect_hits,
    give_key,
)

HAND_OVER = """([type, bytes]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(bytes)], "shirt.jpg", { type: "image/jpeg" }));
  dispatchEvent(type === "drop" ? new DragEvent(type, { dataTransfer: data })
                                : new ClipboardEvent(type, { clipboardData: data }));
}"""


def test_an_uploaded_photo_is_steered_and_outlives_a_reload(page, shop, shop_url, drawn):
    page.goto(shop_url)
    choose_photo(page, drawn / SHIRT_PHOTO)
    button(page, "Another color").click()
    expect_hits(page, shop, image=drawn / SHIRT_PHOTO, away="color")
    expect(page.locator("#messages")).to_contain_text("predicted: red")
    expect(page.locator("#origin img")).to_be_visible()
    page.reload()
    expect_hits(page, shop, image=drawn / SHIRT_PHOTO, away="color")

    elsewhere = page.context.new_page()
    elsewhere.goto(page.url)
    expect(elsewhere.get_by_role("alert")).to_contain_text("An address cannot hold a photo")


@pytest.mark.parametrize("event", ["drop", "paste"])
def test_a_photo_is_dropped_or_pasted(page, shop, shop_url, drawn, event):
    page.goto(shop_url)
    page.evaluate(HAND_OVER, [event, list((drawn / SHIRT_PHOTO).read_bytes())])
    expect_hits(page, shop, image=drawn / SHIRT_PHOTO, column="unsteered")


def test_a_file_that_is_no_photo_gets_the_reason(page, shop_url, drawn):
    page.goto(shop_url)
    choose_photo(page, drawn / "products.csv")
    expect(page.get_by_role("alert")).to_contain_text("image")


def test_copied_code_quotes_any_text(page, wardrobe, wardrobe_url, tmp_path):
    query = {"item": HOSTILE, "toward": f"tags={HOSTILE}", "where": "price<150", "strength": 0.5}
    page.goto(f"{wardrobe_url}?{urlencode(query)}")
    shown = expect_hits(page, wardrobe, **query)
    assert run_copied_code(page, tmp_path) == {"curl": shown, "Python": shown}


def test_copied_code_sends_the_photo_and_never_holds_the_key(
    page, shop, locked_url, drawn, tmp_path
):
    photo = shutil.copy(drawn / SHIRT_PHOTO, tmp_path / f"a,b;type=c {HOSTILE}.jpg")
    page.goto(f"{locked_url}?toward=color=blue&toward=color=green")
    give_key(page, KEY)
    choose_photo(page, photo)
    shown = expect_hits(page, shop, image=photo, toward=["color=blue", "color=green"])
    assert run_copied_code(page, tmp_path) == {"curl": shown, "Python": shown}
    assert KEY not in page.content() + page.url


def run_copied_code(page, folder):
    def output(language, *program):
        button(page, f"Copy {language}").click()
        expect(button(page, f"Copy {language}")).to_be_hidden()
        code = page.evaluate("() => navigator.clipboard.readText()")
        assert KEY not in code
        environment = os.environ | {"STEER_API_KEY": KEY, "no_proxy": "127.0.0.1"}
        return subprocess.check_output(
            [*program, "-c", code], cwd=folder, env=environment, text=True
        )

    button(page, "Show code").click()
    printed = output("Python", sys.executable).splitlines()
    return {
        "curl": [hit["id"] for hit in json.loads(output("curl", "sh"))["hits"]],
        "Python": [line.partition(" {'")[0] for line in printed],
    }
