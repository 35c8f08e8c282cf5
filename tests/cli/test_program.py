import inspect
import os
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from steerable_search import Catalog
from steerable_search.cli import main
from tests.catalogs import garments
from tests.cli.reference import PAGE, contexts, reference


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "steerable_search", *arguments]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.split("|")[-1].strip() for line in log.splitlines()}


def test_the_reference_agrees_with_the_commands():
    assert PAGE.read_text("utf-8") == reference(), "run: make docs"


def test_every_command_and_option_has_help():
    for context in contexts():
        options = [p for p in context.command.params if p.param_type_name == "option"]
        assert context.command.help and all(each.help for each in options), context.command_path


@pytest.mark.parametrize(
    ("path", "method", "not_options"),
    [
        ("steer search", Catalog.search, {"visible"}),
        ("steer sweep", Catalog.search, {"visible", "strength", "alpha"}),
        ("steer ingest", Catalog.ingest, {"feed", "local_files", "on_progress", "stop"}),
        ("steer probe train", Catalog.train, {"local_files", "on_step"}),
    ],
)
def test_commands_offer_all_that_the_library_does(path, method, not_options):
    command = next(each.command for each in contexts() if each.command_path == path)
    offered = {param.name for param in command.params}
    assert inspect.signature(method).parameters.keys() - offered == {"self", *not_options}


def test_help_imports_no_numpy():
    imported = imported_by("--help")
    assert "click" in imported
    assert "numpy" not in imported


def test_a_search_by_id_imports_nothing_heavy(shared_store):
    imported = imported_by("search", "P1-red-S", "--away", "color")
    assert "qdrant_edge" in imported
    heavy = {"torch", "sklearn", "scipy", "onnxruntime", "qdrant_client", "PIL", "pydantic"}
    assert not imported & heavy


def test_version(steer):
    assert steer("--version").stdout == f"steer, version {version('steerable-search')}\n"


def test_a_misspelled_command_gets_a_suggestion(steer):
    assert "'search'" in steer("serch", status=2).stderr


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("steer sw", "plain,sweep"),
        ("steer probe tr", "plain,train"),
        ("steer search A --tow", "plain,--toward"),
        ("steer search A --html out", "file,out"),
        ("steer ingest --quality h", "plain,high"),
    ],
)
def test_completion(typed, offered):
    shell = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    result = CliRunner().invoke(main, env={"_STEER_COMPLETE": "bash_complete", **shell})
    assert result.stdout.split() == [offered]


@pytest.mark.parametrize(
    "command", ["info", "search A", "rollback", "delete A", "probe list", "evaluate a", "copy b"]
)
def test_only_ingest_makes_a_store(steer, command):
    result = steer(*command.split(), status=1)
    assert "steer ingest" in result.stderr
    assert not result.stdout
    assert not os.listdir()


def test_options_override_the_environment(steer, shared_store, monkeypatch):
    monkeypatch.setenv("STEER_CATALOG", "winter")
    assert 'no catalog "winter"' in steer("info", status=1).stderr
    assert steer.json("info", "--catalog", "default")["store"] == str(shared_store)
    assert "elsewhere" in steer("info", "--store", "elsewhere", status=1).stderr


def test_a_closed_pipe_ends_quietly(spawn, shared_store):
    reader, writer = os.pipe()
    os.close(reader)
    process = spawn("probe", "predict", "color", stdout=writer)
    os.close(writer)
    assert process.communicate()[1] == ""


def test_ctrl_c_leaves_no_traceback(steer, shared_store, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Catalog, "info", interrupted)
    assert steer("info", status=1).stderr.strip() == "Aborted!"


def test_catalog_text_cannot_control_the_terminal(steer, feed):
    # Not the sequences for color, which click would strip from a pipe by itself.
    sequence = "\x1b]0;title\x07\x9b2J\u202e"
    rows = garments(products=12, sizes=["S"])
    for row in rows:
        row.update(title=f"Shirt{sequence}", color=f"{sequence}{row['color']}x")
        row[f"note{sequence}x"] = "x"
    steer("ingest", *feed(rows))
    commands = ["probe train color", "probe list", "probe predict color", "probe export color"]
    commands += ["info", "search P1-red-S --away color", "search P1-red-S --json"]
    outputs = [steer(*command.split()).output for command in commands]
    outputs.append(steer("search", "P1-red-S", "--away", f"x{sequence}x", status=1).output)
    for output in outputs:
        assert "2j" in output.lower()  # control: the text is there
        assert not set(output) & set("\x1b\x07\x9b\u202e")
