import pytest

from steerable_search import UsageError
from steerable_search.server import Settings
from tests.server.shop import ADMIN, ADMIN_KEY, ITEM, SEARCH_KEY, message

KEYLESS = {"/healthz", "/readyz"}
READS = {
    *(("post", path) for path in ("/search", "/search/image", "/search/batch", "/search/sweep")),
    *(("get", path) for path in ("/search", "/info", "/items", "/items/{id}", "/thumbnails/{id}")),
    *(("get", path) for path in ("/probes", "/probes/{name}", "/metrics", *KEYLESS)),
}


def operations(client):
    paths = client.get("/openapi.json").json()["paths"]
    return {(method, path) for path, methods in paths.items() for method in methods}


def test_every_route_but_the_reads_needs_the_admin_key(reader, serve, shared_catalog):
    keyless = serve(shared_catalog, key="", api_key="", admin_key="")
    writes = operations(reader) - READS
    assert len(writes) > 10
    for method, path in writes:
        assert "admin key" in message(reader.request(method, path), 403)
        assert "STEER_ADMIN_KEY" in message(keyless.request(method, path), 403)
    assert keyless.get(f"/items/{ITEM}").status_code == 200


@pytest.mark.parametrize("settings", [{}, {"host": "192.0.2.1", "api_key": ""}])
def test_every_route_but_health_needs_a_key(serve, shared_catalog, settings):
    client = serve(shared_catalog, key="", **settings)
    for method, path in operations(client):
        assert client.request(method, path).status_code == (200 if path in KEYLESS else 401)
    assert client.get("/info", headers={"X-API-Key": ADMIN_KEY}).status_code == 200


@pytest.mark.parametrize(
    ("key", "size", "status"), [("wrong", 9, 401), (SEARCH_KEY, 9, 403), (ADMIN_KEY, 2**31, 413)]
)
def test_a_refused_upload_is_not_read(serve, shared_catalog, key, size, status):
    read = []

    def body():
        read.append(True)
        yield b"--b--\r\n"

    client = serve(shared_catalog, key=key)
    headers = {"Content-Type": "multipart/form-data; boundary=b", "Content-Length": str(size)}
    assert client.post("/jobs/ingest/upload", content=body(), headers=headers).status_code == status
    assert not read


def test_a_wrong_key_is_refused_and_not_repeated(serve, shared_catalog):
    response = serve(shared_catalog, key=SEARCH_KEY + "x").get("/info")
    assert SEARCH_KEY not in message(response, 401)
    assert SEARCH_KEY not in repr(Settings(api_key=SEARCH_KEY))


@pytest.mark.parametrize(
    "settings",
    [
        {"host": "0.0.0.0"},
        {"host": ""},
        {"host": "shop.example", "api_key": "short"},
        {"api_key": ADMIN_KEY, "admin_key": ADMIN_KEY},
    ],
)
def test_unsafe_settings_are_refused(settings):
    with pytest.raises(UsageError, match="STEER_API_KEY"):
        Settings(**settings)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Origin": "http://127.0.0.1:8000", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "Search.example", "Origin": "https://search.example"}, 200),
        ({"Origin": "https://search.example"}, 200),  # through a proxy that rewrites Host
        ({"Host": "other.example:8000", "Origin": "http://other.example:8000"}, 403),
        ({"Host": "127.0.0.1.other.example"}, 403),
        ({"Origin": "https://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:3000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ],
)
def test_other_sites_cannot_call_it(serve, shared_catalog, headers, status):
    client = serve(shared_catalog, server_names=["search.example"])
    assert client.get("/info", headers=ADMIN | headers).status_code == status


def test_the_page_is_served_under_a_strict_policy(serve, shared_catalog):
    client = serve(shared_catalog, key="")
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site"})  # a link to it works
    policy = page.headers["Content-Security-Policy"]
    assert "<html" in page.text and "default-src 'none'" in policy and "unsafe" not in policy
    assert client.get("/static/%2e%2e/app.py").status_code == 404
