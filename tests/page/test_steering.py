"""Steering on the page gives what the library gives."""

import pytest
from playwright.sync_api import expect

from tests.page.driving import SHIRT, button, expect_hits

GARMENT = "P2-red-M"


def test_an_item_is_found_and_steered_beside_its_unsteered_hits(page, shop, shop_url):
    page.goto(shop_url)
    page.get_by_label("Find an item").fill(SHIRT)
    button(page, "Find").click()
    expect(page.locator("#items .card")).to_have_count(1)
    page.locator("#items a").click()
    button(page, "Toward blue").click()

    steered = expect_hits(page, shop, SHIRT, toward="color=blue")
    assert expect_hits(page, shop, SHIRT, column="unsteered") != steered
    expect(page.locator("#steered img").first).to_be_visible()
    colors = [hit.attributes["color"] for hit in shop.search(SHIRT, toward="color=blue", limit=12)]
    assert {color["stated"] for color in colors} == {True, False}
    expect(page.locator("#steered .readings")).to_contain_text(
        [f"{color['value']} {'stated' if color['stated'] else 'predicted'}" for color in colors]
    )


def test_the_address_holds_the_query_through_reload_back_and_forward(page, shop, shop_url):
    page.goto(f"{shop_url}?item={SHIRT}")
    button(page, "Away from red").click()
    button(page, "Toward blue").click()
    page.get_by_label("Strength").fill("0.1")
    terms = {"away": "color=red", "toward": "color=blue"}

    page.reload()
    weak = expect_hits(page, shop, SHIRT, **terms, strength=0.1)
    expect(button(page, "Away from red")).to_have_attribute("aria-pressed", "true")
    page.go_back()
    assert expect_hits(page, shop, SHIRT, **terms) != weak
    page.go_back()
    expect_hits(page, shop, SHIRT, away="color=red")
    page.go_forward()
    expect_hits(page, shop, SHIRT, **terms)


def test_hits_follow_the_slider_before_it_is_let_go(page, shop, shop_url):
    page.goto(f"{shop_url}?item={SHIRT}&toward=color=blue")
    steered = expect_hits(page, shop, SHIRT, toward="color=blue")
    page.get_by_label("Strength").hover()
    page.mouse.down()
    page.mouse.move(0, 0)
    assert expect_hits(page, shop, SHIRT) != steered


@pytest.mark.parametrize(
    ("clicks", "terms", "words"),
    [
        (["Another color"], {"away": "color"}, "another color"),
        (["Same color"], {"keep": "color"}, "same color"),
        (
            ["Toward blue", "Toward green"],
            {"toward": ["color=blue", "color=green"]},
            "blue or green",
        ),
        (["Toward blue", "Away from blue"], {"away": "color=blue"}, "not blue"),
        (["Toward light"], {"toward": "tags=light"}, "light"),
        (["With sleeves", "Without sleeves"], {"away": "sleeves"}, "without sleeves"),
        (["More heel height"], {"toward": "heel_height"}, "more heel height"),
    ],
)
def test_each_kind_of_attribute_steers(page, wardrobe, wardrobe_url, clicks, terms, words):
    page.goto(f"{wardrobe_url}?item={GARMENT}")
    for name in clicks:
        button(page, name).click()
    expect(page.locator("#sentence")).to_have_text(f"Like this item, but {words}")
    expect_hits(page, wardrobe, GARMENT, **terms)


def test_a_slow_answer_never_replaces_a_newer_one(page, wardrobe, wardrobe_url):
    page.goto(f"{wardrobe_url}?item={GARMENT}")
    expect_hits(page, wardrobe, GARMENT, column="unsteered")
    # The next answer is held back, and is then handed over although it was canceled.
    page.evaluate(
        """() => {
          const real = fetch;
          window.fetch = async (route, options) => {
            if (route !== "search") return real(route, options);
            window.fetch = real;
            const answer = await (await real(route, { ...options, signal: null })).json();
            await new Promise((resolve) => (window.release = resolve));
            return { ok: true, json: () => answer };
          };
        }"""
    )
    button(page, "Toward blue").click()
    page.wait_for_function("() => Boolean(window.release)")
    expect(page.locator("#results")).to_have_attribute("aria-busy", "true")
    button(page, "Away from blue").click()
    expect_hits(page, wardrobe, GARMENT, away="color=blue")
    page.evaluate("() => { release(); return new Promise(requestAnimationFrame); }")
    expect_hits(page, wardrobe, GARMENT, away="color=blue")


def test_the_keyboard_alone_finds_steers_and_shows_the_code(page, shop, shop_url):
    def tab_to(target):
        expect(target).to_be_visible()
        for _ in range(60):
            if target.evaluate("element => element === document.activeElement"):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {target}")

    page.goto(shop_url)
    expect(page.locator("#items a").first).to_be_visible()
    tab_to(page.get_by_label("Find an item"))
    page.keyboard.type(f"{SHIRT}\n")
    expect(page.locator("#items .card")).to_have_count(1)
    tab_to(page.locator("#items a"))
    page.keyboard.press("Enter")
    tab_to(button(page, "Toward blue"))
    page.keyboard.press("Space")
    expect_hits(page, shop, SHIRT, toward="color=blue")
    expect(button(page, "Toward blue")).to_be_focused()
    tab_to(page.get_by_label("Strength"))
    for key in ("Home", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    expect_hits(page, shop, SHIRT, toward="color=blue", strength=0.1)
    tab_to(button(page, "Show code"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text('"strength": 0.1')
    page.keyboard.press("Escape")
    expect(button(page, "Show code")).to_be_focused()


def test_text_search_is_offered_only_where_the_catalog_reads_text(page, wardrobe, wardrobe_url):
    page.goto(wardrobe_url)
    expect(page.locator("#items a").first).to_be_visible()
    expect(button(page, "Search by words")).to_be_hidden()

    answer = wardrobe.search(GARMENT, limit=12, describe=list(wardrobe.probes)).to_json()
    page.route("**/info", lambda route: route.fulfill(json={"items": 1, "reads_text": True}))
    page.route("**/search", lambda route: route.fulfill(json=answer))
    page.reload()
    page.get_by_label("Find an item").fill("a warm coat")
    with page.expect_request("**/search") as sent:
        button(page, "Search by words").click()
    assert sent.value.post_data_json["text"] == "a warm coat"
    expect_hits(page, wardrobe, GARMENT, column="unsteered")
    expect(button(page, "Another color")).to_be_disabled()
