import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import httpx
from click.testing import CliRunner

from steerable_search.cli import main
from steerable_search.server import Settings
from tests.server.shop import ADMIN, ADMIN_KEY, ITEM


def test_it_serves_until_it_is_told_to_stop_and_logs_no_key(catalog):
    store = catalog.info().store
    catalog.close()
    command = [Path(sys.executable).with_name("steer"), "serve", "--store", store, "--port", "0"]
    environment = os.environ | {"STEER_ADMIN_KEY": ADMIN_KEY}
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, **output) as process:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0]
            with httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
                assert client.get(f"/search?item={ITEM}&away=color").json()["hits"]
                assert client.delete(f"/items/{ITEM}?key={ADMIN_KEY}").status_code == 403
                assert client.delete(f"/items/{ITEM}", headers=ADMIN).status_code == 200
        finally:
            process.terminate()
        assert ADMIN_KEY not in process.stdout.read()
    assert process.returncode == 0


def test_each_setting_has_its_variable(trained_store, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr("steerable_search.server.run", lambda *given: started.extend(given[1:3]))
    variables = {
        "STEER_HOST": "localhost",
        "STEER_PORT": "81",
        "STEER_API_KEY": "search",
        "STEER_ADMIN_KEY": "admin",
        "STEER_PUBLIC_FIELDS": "a,b",
        "STEER_SERVER_NAMES": "a.example b.example",
        "STEER_FEED_FOLDERS": str(tmp_path),
        "STEER_ALLOW_HOSTS": "c.example",
    }
    CliRunner().invoke(main, ["serve", "--store", str(trained_store)], env=variables)
    names = ("a.example", "b.example")
    settings = Settings(
        "localhost", "search", "admin", ["a", "b"], names, (tmp_path,), ("c.example",)
    )
    assert started == [settings, 81]


def test_it_says_why_it_cannot_start(trained_store, tmp_path):
    def serve(store, *options):
        result = CliRunner().invoke(main, ["serve", "--store", str(store), *options])
        return result.exit_code, result.output

    status, said = serve(tmp_path / "missing")
    assert status == 1 and "steer ingest" in said and not (tmp_path / "missing").exists()
    status, said = serve(trained_store, "--host", "192.0.2.1")
    assert status == 2 and "STEER_API_KEY" in said
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, said = serve(trained_store, "--port", str(taken.getsockname()[1]))
    assert status == 1 and "--port" in said
