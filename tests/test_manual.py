"""The manual's examples run as they are written, and its links lead somewhere."""

import csv
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from click.testing import CliRunner
from qdrant_client import QdrantClient

from steerable_search import Catalog
from steerable_search.cli import main
from steerable_search.demo import draw_catalog
from tests.store.stand_in import StandIn

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
CELL = re.compile(r"(?<=\| )`((?:steer |catalog\.)[^`]+)`(?= \|)")
PROGRAM = re.compile(r"(steer|curl|make|pip|python|docker) ")
SERVER, SERVICE = "https://qdrant.example:6333", "localhost:8000"
SKIPS = {
    r"\b(make|pip|docker) |benchmarks[./]": "needs packages, images or data from another host",
    r"--encoder|\bwords[ =]|--text": "needs a second encoder from another host",
    r"steer lm |steerable_search\.lm": "needs a language model",
    r"import timm": "runs in tests/activation/test_real_models.py",
}


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    is_python: bool
    code: str


def examples():
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        found = [(m, m[1] == "python", m[2]) for m in FENCE.finditer(text) if is_code(*m.groups())]
        found += [(m, m[1].startswith("catalog."), m[1]) for m in CELL.finditer(text)]
        for match, is_python, code in found:
            yield Example(page.name, text.count("\n", 0, match.start()) + 1, is_python, code)


def is_code(language, text):
    return language in ("python", "sh", "bash") or (not language and PROGRAM.match(text))


def write_feed(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A folder with every file that the examples name, and a trained store."""
    folder = tmp_path_factory.mktemp("shop")
    with chdir(folder):
        with draw_catalog(".", products=12).open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        for number, row in enumerate(rows, 1):
            material = "leather" if row["pattern"] == "solid" else "cotton"
            row |= {"id": f"SKU-{number}", "shade": row["color"], "material": material}
        write_feed("products.csv", rows)
        write_feed("export.csv", [{"SKU": r["id"], "Photo URL": r["image"]} for r in rows])
        shutil.copy(rows[0]["image"], "photo.jpg")
        write_feed("customers.csv", [{"image": "photo.jpg", "id": "SKU-1"}])
        for side, pattern in (("yes", "striped"), ("no", "solid")):
            Path(side).mkdir()
            for row in [row for row in rows if row["pattern"] == pattern][:10]:
                shutil.copy(row["image"], side)
        vectors = np.random.default_rng(0).normal(size=(len(rows), 384)).astype(np.float32)
        np.save("products.npy", vectors)
        table = pyarrow.table({"id": [row["id"] for row in rows], "vector": vectors.tolist()})
        pyarrow.parquet.write_table(table, "products.parquet")
        steer("steer ingest products.csv")
        steer("steer probe train color")
        steer("steer probe train material")
        steer("steer probe export color -o color.json")
    return folder


@pytest.fixture
def qdrant():
    """It stands for the examples' server, and has a collection of the reader's own."""
    with StandIn(strict=False) as server:
        with httpx.Client(base_url=f"{server.url}/collections/", trust_env=False) as client:
            own = {"vectors": {"size": 384, "distance": "Dot"}}
            client.put("products", json=own).raise_for_status()
            points = [{"id": 1, "vector": [1.0] * 384}]
            client.put("products/points", json={"points": points}).raise_for_status()
        yield server


def steer(line):
    result = CliRunner().invoke(main, shlex.split(line, comments=True)[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"


def shell(script):
    strict_curl = 'curl() { command curl --fail-with-body --noproxy "*" "$@"; }\n'
    done = subprocess.run(["bash", "-ec", strict_curl + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@contextmanager
def serving():
    command = [sys.executable, "-m", "steerable_search", "serve", "--port", "0"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, text=True, **streams) as process:
        try:
            yield re.search(r"127\.0\.0\.1:\d+", process.stdout.readline())[0]
        finally:
            process.kill()


def run_shell(code):
    if SERVICE in code:
        with serving() as address:
            shell(code.replace("steer serve\n", "").replace(SERVICE, address))
    elif code.startswith("steer "):
        for line in code.splitlines():  # in this process, to import the libraries once
            steer(line)
    else:
        shell(code)


def run_python(code, qdrant_url):
    if "Catalog.open" in code:
        return exec(code, {})
    # A fragment goes on from an open catalog, and from the names that its text introduces.
    if on_server := "qdrant_url" in code:
        steer(f"steer copy {qdrant_url}")
    with Catalog.open(qdrant_url if on_server else "steer-data") as catalog:
        client = QdrantClient(qdrant_url, check_compatibility=False)
        names = {"qdrant_url": qdrant_url, "client": client, "z": np.ones(384, np.float32)}
        exec(code, {"catalog": catalog, **names})


@pytest.mark.parametrize("example", list(examples()), ids=lambda e: f"{e.page}:{e.line}")
def test_an_example_runs(example, request, tmp_path, monkeypatch):
    for pattern, reason in SKIPS.items():
        if re.search(pattern, example.code):
            pytest.skip(reason)
    monkeypatch.chdir(tmp_path)
    # Not copytree, which would fill in the store's sparse files.
    subprocess.run(["cp", "-R", f"{request.getfixturevalue('shop')}/.", "."], check=True)
    for name in ("STEER_STORE", "STEER_CATALOG", "STEER_API_KEY", "STEER_HOST", "QDRANT_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("STEER_ADMIN_KEY", "the-manuals-admin-key")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    Path(".env").write_text("STEER_API_KEY=$STEER_ADMIN_KEY\n")
    if example.page == "README.md" or "vectors=" in example.code:  # these start a catalog
        shutil.rmtree("steer-data")
    if re.search(r"probe import|probes\.add", example.code):
        steer("steer probe delete color")
    url = request.getfixturevalue("qdrant").url
    code = example.code.replace(SERVER, url)
    run_python(code, url) if example.is_python else run_shell(code)


def test_each_guide_has_an_example_that_is_not_skipped():
    running = {e.page for e in examples() if not re.search("|".join(SKIPS), e.code)}
    guides = {"README", "deploy", "feeds", "ingest", "probes", "search", "service"}
    assert running >= {f"{guide}.md" for guide in guides}


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_relative_link_resolves(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((path, anchor))
    assert not broken
