"""A full disk, a read-only folder and a server that is down, as the command reports them."""

import errno
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from steerable_ingest.files import replacing
from steerable_search import Catalog
from steerable_search.errors import StoreError
from steerable_search.storage.qdrant.embedded import files
from steerable_search.storage.qdrant.remote import endpoint

ITEM = "P0-blue-S"


def test_a_full_disk_keeps_the_earlier_output(shop, failure, monkeypatch):
    def cut_short(path, _):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("color.json").write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", cut_short)
    message = failure("probe", "export", "color", "-o", "color.json", "--store", shop)
    assert "cannot write color.json: No space left" in message
    assert (os.listdir(), Path("color.json").read_text()) == (["color.json"], "earlier")


def test_an_output_keeps_its_link_and_its_permissions():
    Path("private").touch(0o600)
    Path("link").symlink_to("private")
    with replacing(Path("link")) as file:
        file.write_text("new")
    assert (Path("private").read_text(), Path("private").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_written_and_not_replaced():
    os.mkfifo("pipe")
    with replacing(Path("pipe")) as file:
        assert file.is_fifo()


def test_a_read_only_folder_gets_no_store(shop, failure, monkeypatch):
    make = Path.mkdir

    def refuse(path, *arguments, **options):  # permissions would not stop root
        if "backup" in path.parts:
            raise OSError(errno.EROFS, "Read-only file system")
        make(path, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    assert "backup is read-only" in failure("copy", "backup", "--store", shop)


@pytest.mark.parametrize("bug", [AttributeError, KeyError, AssertionError, MemoryError])
def test_a_fault_of_this_program_is_not_called_damage(shop, monkeypatch, bug):
    def fail(_):
        raise bug

    monkeypatch.setattr(files, "require_whole", fail)
    with Catalog.open(shop) as catalog, pytest.raises(bug):
        catalog.search(ITEM)
    bug = OSError  # control
    with Catalog.open(shop) as catalog, pytest.raises(StoreError, match="damaged"):
        catalog.search(ITEM)


def test_a_server_that_is_down_is_named(shop, failure, monkeypatch):
    monkeypatch.setattr(endpoint, "BACKOFF", ())
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        for command in (
            ("search", ITEM, "--store", url),
            ("copy", url, "--store", shop),
            ("ingest", url, "--collection", "products"),
        ):
            assert f"{url} is not available" in failure(*command)
    assert os.listdir() == []


@pytest.mark.skipif(sys.platform == "win32", reason="closes a descriptor in a forked child")
def test_a_closed_output_is_no_traceback(shop):
    command = [sys.executable, "-m", "steerable_search", "search", ITEM, "--store", shop]
    done = subprocess.run(command, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")
