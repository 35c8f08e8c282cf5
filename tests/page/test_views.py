"""Reports, keys, hostile text, small screens, and what shows when something is missing."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from steerable_search import Catalog
from tests.catalogs import garments
from tests.page.driving import (
    HOSTILE,
    KEY,
    MISLABELED,
    SHIRT,
    button,
    expect_hits,
    give_key,
    ids_in,
    serving,
)


def test_a_report_shows_typical_items_and_disputed_labels(page, wardrobe, wardrobe_url):
    page.goto(wardrobe_url)
    page.get_by_role("link", name="Probes").click()
    for name in ("heel_height", "sleeves", "tags", "color"):
        page.get_by_role("link", name=name.replace("_", " "), exact=True).click()
        report = wardrobe.probes[name].report
        expect(page.locator(".value-row")).to_have_count(len(report.values))
        expect(page.locator(".figures")).to_contain_text(f"{report.auc:.2f}")
        typical = [id for each in report.typical for id in (*each.most, *each.least)]
        assert ids_in(page.locator(".value-row")) == typical != []

    disputed = page.locator(f"#disputed [data-id={MISLABELED}]")
    expect(disputed.locator(".readings")).to_contain_text(["green stated", "red predicted"])
    disputed.get_by_role("link").click()
    expect_hits(page, wardrobe, MISLABELED, column="unsteered")


def test_catalog_text_stays_text(page, wardrobe_url):
    for query, place in [
        ({"find": "onerror"}, "#items .title"),
        ({"find": HOSTILE}, "#browse-title"),
        ({"view": "probes", "probe": "tags"}, ".value-row h3"),
        ({"item": "P1-red-M", "toward": f"tags={HOSTILE}"}, "#steered .readings"),
        ({"item": HOSTILE}, "#origin:has(p) h2"),
    ]:
        page.goto(f"{wardrobe_url}?{urlencode(query)}")
        expect(page.locator(place).first).to_contain_text(HOSTILE)
        expect(page.locator("main img")).to_have_count(0)

    link = page.get_by_role("link", name="Open in the shop")
    expect(link).to_have_count(0)
    page.goto(f"{wardrobe_url}?item=P1-red-M")
    expect(link).to_have_attribute("href", "https://shop.example/P1-red-M")


def test_the_key_is_asked_for_once_and_opens_the_thumbnails(page, shop, locked_url):
    page.goto(f"{locked_url}?item={SHIRT}")
    give_key(page, "a-mistyped-key")
    expect(page.get_by_role("dialog")).to_contain_text("refused")
    give_key(page, KEY)
    expect_hits(page, shop, SHIRT, column="unsteered")
    page.reload()
    expect(page.locator("#unsteered img")).to_have_count(12)


def test_a_phone_shows_both_columns_and_never_scrolls_sideways(page, wardrobe_url):
    page.set_viewport_size({"width": 360, "height": 740})
    for query in ({}, {"view": "probes", "probe": "tags"}, {"item": HOSTILE, "away": "tags"}):
        page.goto(f"{wardrobe_url}?{urlencode(query)}")
        expect(page.locator("[data-id]").first).to_be_visible()
        assert page.evaluate("() => document.documentElement.scrollWidth") == 360
    steered, unsteered = (page.locator(id).bounding_box() for id in ("#steered", "#unsteered"))
    assert steered["y"] == unsteered["y"]


def test_a_catalog_without_probes_or_pictures_says_so(page, tmp_path):
    with Catalog.open(tmp_path / "store") as catalog:
        catalog.ingest(garments(products=20, sizes=["M"]))
        with serving(catalog) as url:
            page.goto(url)
            button(page, "Show more").click()
            expect(page.locator("#items .card")).to_have_count(60)
            page.locator("#items a").first.click()
            expect(page.locator("#origin")).to_contain_text("No picture")
            expect(page.locator("#attributes")).to_contain_text("steer probe train")
            expect(page.locator("#unsteered [data-id]")).to_have_count(12)
            page.get_by_role("link", name="Probes").click()
            expect(page.locator("#probes")).to_contain_text("No probes yet")


def test_empty_results_and_errors_name_their_cause(page, wardrobe, wardrobe_url):
    page.goto(f"{wardrobe_url}?find=zeppelin")
    expect(page.locator("#browse")).to_contain_text("No item has these words")
    page.goto(f"{wardrobe_url}?item=P1-red-M&toward=color=bleu")
    expect(page.get_by_role("alert")).to_contain_text('Did you mean "blue"?')
    button(page, "bleu").click()
    page.get_by_label("Only where").fill("price<1")
    page.keyboard.press("Enter")
    expect(page.locator("#unsteered")).to_contain_text("No hits")
    expect(page.locator("#messages")).to_contain_text("passes the filter")


def test_the_page_recovers_when_the_service_does(page, wardrobe, wardrobe_url):
    page.route("**/search", lambda route: route.abort(), times=1)
    page.goto(f"{wardrobe_url}?item=P1-red-M")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    button(page, "Try again").click()
    expect_hits(page, wardrobe, "P1-red-M", column="unsteered")
    expect(page.get_by_role("alert")).to_be_hidden()
