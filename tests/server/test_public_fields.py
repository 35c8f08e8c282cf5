import pytest

from tests.server.shop import ADMIN, ITEM, SECRETS, finished, message

SHOWING = [
    f"/search?item={ITEM}&away=color&limit=50",
    f"/search?item={ITEM}&version=previous&limit=50",
    f"/search?item={ITEM}&where=zzz=1",
    f"/search?item={ITEM}&where=suplier=1",
    "/items?limit=100",
    f"/items?q={ITEM}",
    f"/items?id={ITEM}",
    f"/items/{ITEM}",
    "/info",
    "/probes",
    "/probes/color",
]


def leaked(response):
    return [secret for secret in SECRETS if secret in response.text]


@pytest.mark.parametrize("path", SHOWING)
def test_a_search_key_is_shown_nothing_private(reader, path):
    assert leaked(reader.get(path, headers=ADMIN))  # control: it is there to leak
    assert not leaked(reader.get(path))


def test_nor_in_a_batch_or_a_sweep(reader):
    search = {"item": ITEM, "away": "color"}
    for path, body in (("/search/batch", {"searches": [search]}), ("/search/sweep", search)):
        assert leaked(reader.post(path, json=body, headers=ADMIN))
        assert not leaked(reader.post(path, json=body).raise_for_status())


@pytest.mark.parametrize(
    "options",
    [
        {"where": "Supplier=red Dyeworks"},
        {"where": {"must_not": [{"is_empty": {"key": "supplier"}}]}},
        {"where": '{"key": "supplier", "match": {"any": ["x"]}}'},
        {"keep": "supplier"},
        {"one_per": "supplier"},
    ],
)
def test_a_private_field_is_as_unknown_as_one_that_does_not_exist(reader, options):
    search = {"item": ITEM, **options}
    assert reader.post("/search", json=search, headers=ADMIN).status_code == 200
    assert "there is no field" in message(reader.post("/search", json=search), 404)


def test_public_fields_and_attributes_are_shown_and_filter(reader):
    hits = reader.get(f"/search?item={ITEM}&where=color=blue&where=price<999&limit=50").json()[
        "hits"
    ]
    assert {name for hit in hits for name in hit["fields"]} == {
        *("group", "title", "price", "image", "color")
    }
    images = {item["fields"]["image"] for item in reader.get("/items").json()["items"]}
    assert images == {"https://cdn.example/a.jpg?design=1", "https://cdn.example/b.jpg", "c.jpg"}


def test_the_operator_chooses_the_public_fields(serve, shared_catalog):
    client = serve(shared_catalog, public_fields=[" Size"])
    assert client.get(f"/items/{ITEM}").json()["fields"] == {"size": "S", "color": "red"}
    assert client.get(f"/search?item={ITEM}&where=price<99").status_code == 404
    assert client.get("/items?q=product").json()["items"] == []  # the title is not searched


def test_a_probe_does_not_publish_the_field_that_it_learned_from(serve, catalog):
    client = serve(catalog)
    training = {"name": "tone", "field": "supplier", "values": "red,blue,green"}
    finished(client, client.post("/jobs/train", json=training, headers=ADMIN))
    assert "Dyeworks" in client.get("/probes/tone", headers=ADMIN).text
    for path in ("/probes/tone", f"/search?item={ITEM}&away=tone"):
        assert not leaked(client.get(path).raise_for_status())
