"""Downloads, against a loopback server and a fake resolver. No other connection can open."""

import gzip
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from steerable_ingest import download
from steerable_ingest.download import Downloader, client, without_secrets
from steerable_ingest.download.guard import is_public
from steerable_ingest.errors import IngestError, RowError
from tests.ingest.fakes import ColorEncoder, MemorySink, picture, row, run
from tests.ingest.loopback import Site, answer

PUBLIC = "93.184.215.14"  # only ever played by the loopback server
NAMES = {
    "shop.test": ["127.0.0.1"],
    "public.test": [PUBLIC],
    "inner.test": ["10.0.0.5"],
    "mixed.test": [PUBLIC, "10.0.0.5"],
    "127.0.0.1": ["127.0.0.1"],
}


@pytest.fixture(autouse=True)
def site(monkeypatch):
    """Records every attempt to connect, and lets through only those to this server."""
    site = Site()
    site.dialed, site.resolve = [], lambda host: NAMES.get(host, [])

    def getaddrinfo(host, port, **options):
        return [(0, 0, 0, "", (address, 0)) for address in site.resolve(host)]

    def create_connection(address, timeout=None, **options):
        site.dialed.append(address[0])
        if address not in [(host, site.server_port) for host in ("127.0.0.1", PUBLIC)]:
            raise ConnectionRefusedError("refused")
        connection = socket.socket()
        connection.connect(site.server_address)
        return connection

    monkeypatch.setattr(socket, "create_connection", create_connection)
    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    yield site
    site.close()


@pytest.fixture(autouse=True)
def limit(monkeypatch):
    """Sets a limit for one test. Retries never wait."""

    def change(name, value):
        monkeypatch.setattr(client if hasattr(client, name) else download, name, value)

    change("BACKOFF", 0)
    return change


def downloader():
    return Downloader(["Shop.test"])


def fetch(url, stamp=""):
    with downloader() as opened:
        return opened.fetch(url, stamp)


def unless_modified(body, condition, value, **headers):
    def send(handler):
        fresh = handler.headers[condition] == value
        (answer(status=304) if fresh else answer(body, **headers))(handler)

    return send


@pytest.mark.parametrize(
    "address",
    "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 "  # noqa: SIM905
    ":: ::1 fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::".split(),
)
def test_private_addresses_are_known_in_every_spelling(address):
    assert not is_public(address)


def test_public_addresses_pass():
    assert all(map(is_public, [PUBLIC, f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}", "2606:2800::1"]))


@pytest.mark.parametrize("host", ["127.0.0.1", "inner.test", "mixed.test"])
def test_a_private_address_is_refused_directly_and_by_redirect(site, host):
    private = site.serve("/secret", answer(b"secret"), host=host)
    redirect = site.serve("/a", answer(status=302, location=private), host="public.test")
    for url in private, redirect:
        with pytest.raises(RowError, match=f"--allow-host {host}"):
            fetch(url)
    assert site.dialed == [PUBLIC]


def test_the_address_that_was_checked_is_the_one_connected_to(site):
    answers = iter([[PUBLIC], ["10.0.0.5"]])
    url = site.serve("/a", answer(b"photo"), host="public.test")
    site.resolve = lambda host: next(answers)
    assert fetch(url)[0] == b"photo"
    assert site.dialed == [PUBLIC]
    assert site.requests[0][1]["Host"] == f"public.test:{site.server_port}"


@pytest.mark.parametrize("target", ["file:///a.jpg", "ftp://shop.test/a", "http://shop.test:99999"])
def test_only_http_is_followed(site, target):
    for url in target, site.serve("/a", answer(status=302, location=target)):
        with pytest.raises(RowError, match="http or https"):
            fetch(url)


def test_a_redirect_loop_ends(site):
    with pytest.raises(RowError, match="redirects more than 10"):
        fetch(site.serve("/a", answer(status=301, location="/a")))


def test_a_url_as_people_type_it_is_encoded(site):
    url = site.serve("/robe%20d'%C3%A9t%C3%A9.jpg", answer(b"photo"))
    assert fetch(url.replace("%20", " ").replace("%C3%A9", "é"))[0] == b"photo"


def test_credentials_go_to_their_own_host_only_and_into_no_message(site):
    elsewhere = site.serve("/c", answer(status=403), host="public.test")
    same_host = site.serve("/b", answer(status=302, location=elsewhere))
    url = site.serve("/a?token=hunter2", answer(status=302, location=same_host))
    url = url.replace("://", "://ann:hunter2@")
    summary = run(MemorySink(), [row("a", url)], ColorEncoder(), downloader=downloader())
    sent = [headers["Authorization"] for _, headers in site.requests]
    assert sent == ["Basic YW5uOmh1bnRlcjI=", "Basic YW5uOmh1bnRlcjI=", None]
    with downloader() as opened, pytest.raises(IngestError, match="403") as raised:
        opened.to_file(url)
    assert "403" in repr(summary) and "hunter2" not in f"{summary} {raised.value}"


@pytest.mark.parametrize("password", ["pw", "p@w", "p/w", "p?w", "p#w", "p@x/w"])
def test_an_unescaped_password_is_hidden_too(password):
    assert without_secrets(f"https://ann:{password}@shop.test/a.jpg") == "https://shop.test/a.jpg"


def test_an_at_sign_in_a_file_name_is_no_password():
    assert without_secrets("http://shop.test:81/a@2x.jpg") == "http://shop.test:81/a@2x.jpg"


@pytest.mark.parametrize(
    ("validator", "condition"), [("etag", "If-None-Match"), ("last_modified", "If-Modified-Since")]
)
def test_a_stamp_makes_the_request_conditional_for_its_own_url(site, validator, condition):
    for name in "ab":
        site.serve(f"/{name}", unless_modified(name.encode(), condition, "1", **{validator: "1"}))
    to_a, to_b = (answer(status=302, location=name) for name in "ab")
    url = site.serve("/current", to_a, to_a, to_b)
    stamp = fetch(url)[1]
    assert fetch(url, stamp) == (None, stamp)
    assert fetch(url, stamp)[0] == b"b"


def test_passing_failures_are_retried_and_lasting_ones_are_not(site):
    cut_off = answer(b"a longer start", content_length=99)
    assert fetch(site.serve("/a", answer(status=503), cut_off, answer(b"photo")))[0] == b"photo"
    with pytest.raises(RowError, match="404 Not Found"):
        fetch(site.serve("/b"))
    assert len(site.requests) == 4


def test_retry_after_is_waited_for(site):
    url = site.serve("/a", answer(status=429, retry_after=1), answer(b"photo"))
    started = time.monotonic()
    assert fetch(url)[0] == b"photo"
    assert time.monotonic() - started >= 1


@pytest.mark.parametrize("wait", [3600, formatdate(time.time() + 86400, usegmt=True)], ids="sd")
def test_a_host_that_asks_for_a_long_wait_is_left_alone(site, wait):
    with downloader() as opened:
        for path in "/a", "/b":
            with pytest.raises(RowError, match="asks to wait"):
                opened.fetch(site.serve(path, answer(status=429, retry_after=wait)))
    assert len(site.requests) == 1


def test_a_dead_host_is_given_up_on_and_others_go_on(site):
    rows = [row(str(n), f"http://shop.test:1/{n}.jpg") for n in range(1000)]
    rows.append(row("alive", site.serve("/a", answer(picture(1)))))
    summary = run(MemorySink(), rows, ColorEncoder(), downloader=downloader())
    assert (summary.added, summary.rejected) == (1, 1000)
    assert len(site.dialed) < 300


def test_a_run_of_server_errors_does_not_condemn_the_other_images(site, limit):
    limit("FAILURES_PER_HOST", 2)
    with downloader() as opened:
        for _ in range(5):
            with pytest.raises(RowError, match="500"):
                opened.fetch(site.serve("/broken", answer(status=500)))
        assert opened.fetch(site.serve("/a", answer(b"photo")))[0] == b"photo"
    assert len(site.requests) == 2 * 4 + 3 + 1


@pytest.mark.parametrize(
    "large",
    [
        answer(content_length=10**9),
        answer(bytes(5000), content_length=None),
        answer(gzip.compress(bytes(500_000)), content_encoding="gzip"),
    ],
    ids=["declared", "undeclared", "compressed"],
)
def test_the_size_limit_holds(site, large, limit):
    limit("IMAGE_BYTES", 1000)
    with pytest.raises(RowError, match="larger than the limit"):
        fetch(site.serve("/a", large))


def silence(handler):
    handler.server.closing.wait()


def trickle(handler):
    handler.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
    while not handler.server.closing.wait(0.02):
        handler.wfile.write(b"z")


@pytest.mark.parametrize(("slow", "name"), [(silence, "TIMEOUT"), (trickle, "IMAGE_SECONDS")])
def test_a_slow_server_times_out(site, slow, name, limit):
    limit("ATTEMPTS", 1)
    limit(name, 0.2)
    with pytest.raises(RowError, match="timed out"):
        fetch(site.serve("/a", slow))


def test_closing_ends_a_download_under_way(site, limit):
    limit("TIMEOUT", 60)
    asked = threading.Event()
    url = site.serve("/a", lambda handler: (asked.set(), silence(handler)))
    with ThreadPoolExecutor() as pool:
        with downloader() as opened:
            under_way = pool.submit(opened.fetch, url)
            assert asked.wait(10)
        with pytest.raises(RowError, match="stopped"):
            under_way.result(10)


def test_downloads_overlap_up_to_the_limit_per_host(site, limit):
    limit("PER_HOST", 3)
    together, active, peaks = threading.Barrier(3, timeout=10), [], []

    def send(handler):
        active.append(handler)
        together.wait()
        time.sleep(0.02)  # room for a fourth to show up
        peaks.append(len(active))
        active.remove(handler)
        answer(picture(1))(handler)

    rows = [row(str(n), site.serve(f"/{n}", send)) for n in range(12)]
    assert run(MemorySink(), rows, ColorEncoder(), downloader=downloader()).added == 12
    assert max(peaks) == 3


def test_the_worker_fetches_a_url_once_and_keeps_the_photo_when_it_fails(site):
    sink, encoder = MemorySink(), ColorEncoder()
    fresh = unless_modified(picture(1), "If-None-Match", "1", etag="1")
    url = site.serve("/a", fresh, fresh, answer(status=404), answer(picture(2)))

    def ingest(price):
        rows = [row(str(n), url, price=price) for n in range(1200)]
        summary = run(sink, rows, encoder, downloader=downloader())
        return summary.updated, summary.rejected, sink.shade("1199")

    assert [ingest(5), ingest(5)] == [(0, 0, 1), (0, 0, 1)]
    assert [ingest(6), ingest(6)] == [(1200, 1200, 1), (1200, 0, 2)]
    assert [headers["If-None-Match"] for _, headers in site.requests] == [None, "1", "1", "1"]
    assert len(encoder.seen) == 2


def test_a_feed_is_kept_until_the_downloader_closes(site, limit):
    limit("IMAGE_BYTES", 10)
    text = b"id,image\n" * 50_000
    members = gzip.compress(text) + gzip.compress(b"end")
    url = site.serve("/feeds/my%20shop.csv?key=1", answer(members, content_encoding="gzip"))
    with downloader() as opened:
        path = opened.to_file(url)
        assert path.read_bytes() == text + b"end"
    assert not path.parent.exists()


@pytest.mark.parametrize(
    "cut_off",
    [
        answer(b"id,image\n", content_length=99),
        answer(b"2\r\nid\r\n", content_length=None, transfer_encoding="chunked"),
        answer(gzip.compress(b"id,image\n")[:-9], content_encoding="gzip"),
        answer(b"id,image\n", content_encoding="gzip"),
    ],
    ids=["length", "chunked", "gzip", "not gzip"],
)
def test_a_feed_that_is_cut_off_is_an_error(site, cut_off):
    with downloader() as opened, pytest.raises(IngestError, match="cut off"):
        opened.to_file(site.serve("/feed.csv", cut_off))


def test_no_url_reaches_the_programs_log(site, caplog):
    caplog.set_level("INFO")
    assert fetch(site.serve("/a?token=hunter2", answer(b"photo")))[0] == b"photo"
    assert "hunter2" not in caplog.text


def test_the_body_of_a_redirect_is_not_read(site):
    endless = answer(status=302, location="/b", content_length=10**12)
    site.serve("/b", answer(b"photo"))
    assert fetch(site.serve("/a", endless))[0] == b"photo"
