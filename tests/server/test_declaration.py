"""A field that is added to `SearchOptions`, and nowhere else, reaches every interface."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import steerable_search

NEW_FIELDS = """\
    _: KW_ONLY
    new_depth: Annotated[int, Meta(le=7)] = _option(1, "A new number.")
    new_names: FewNames | None = _option(None, "New names.")
"""
PROGRAM = """
import json, sys
from click.testing import CliRunner
from starlette.testclient import TestClient
from steerable_search import Catalog, UsageError
from steerable_search.cli import main
from steerable_search.server import create_app

def echo(self, request, **steps):
    raise UsageError(f"got {request.new_depth!r} {request.new_names!r}")

Catalog.run = Catalog.sweep = Catalog.explain = echo
words = ["A", "--new-depth", "3", "--new-names", "a", "--new-names", "b", "--store", sys.argv[1]]
said = [CliRunner().invoke(main, [command, *words]).output for command in ("search", "sweep")]
options = {"new_depth": 3, "new_names": ["a", "b"]}
search = {"item": "A", **options}
with Catalog.open(sys.argv[1]) as catalog:
    client = TestClient(create_app(catalog), "http://127.0.0.1")
    answers = [
        client.get("/search", params=search),
        client.post("/search", json=search),
        client.post("/search/sweep", json=search),
        client.post("/search/batch", json={"searches": [search]}),
        client.post("/search/image", data=options, files={"image": b"photo"}),
    ]
    print(json.dumps([said + [each.text for each in answers], client.app.openapi()]))
"""


def test_a_new_option_needs_no_other_edit(catalog, tmp_path):
    store = catalog.info().store
    catalog.close()
    package = shutil.copytree(Path(steerable_search.__file__).parent, tmp_path / "steerable_search")
    source = package / "model" / "request.py"
    source.write_text(source.read_text("utf-8").replace("    _: KW_ONLY\n", NEW_FIELDS), "utf-8")
    command = [sys.executable, "-c", PROGRAM, os.fspath(store)]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stderr

    answers, api = json.loads(ended.stdout)
    for answer in answers:
        assert "got 3 ['a', 'b']" in answer
    schemas, parameters = api["components"]["schemas"], api["paths"]["/search"]["get"]["parameters"]
    in_address = {each["name"]: each | each["schema"] for each in parameters}
    for each in (in_address, schemas["Search"]["properties"], schemas["ImageSearch"]["properties"]):
        depth = each["new_depth"]
        assert (depth["type"], depth["maximum"], depth["default"]) == ("integer", 7, 1)
        assert depth["description"] == "A new number."
