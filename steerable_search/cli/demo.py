"""steer demo"""

import os
import shlex
import shutil
import sys
from contextlib import closing
from pathlib import Path

import click
from click.core import ParameterSource

import steerable_search
from steerable_search.cli.options import catalog_option
from steerable_search.cli.progress import Progress
from steerable_search.cli.terminal import note, say


@click.command()
@click.option(
    "--folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="steer-demo",
    show_default=True,
    help="Where the photos, their feed and the picture go.",
)
@click.option(
    "--store",
    envvar="STEER_STORE",
    show_envvar=True,
    metavar="PATH|URL",
    help="A folder, or a Qdrant server. By default, a store inside the demo's folder.",
)
@catalog_option
@click.pass_context
def demo(ctx: click.Context, folder: Path, store: str | None, catalog_name: str) -> None:
    """Draw a small catalog, ingest it, train on it and show a steered search.

    It refuses a catalog or a folder that holds anything of yours. In a store that STEER_STORE
    names, its catalog is "demo" unless you give --catalog.
    """
    from steerable_search.demo.picture import demo_sheet
    from steerable_search.demo.shop import QUERY
    from steerable_search.demo.stocking import stock

    # The environment names the store for real work, whose catalog may only be empty so far.
    if (
        ctx.get_parameter_source("store") is ParameterSource.ENVIRONMENT
        and ctx.get_parameter_source("catalog_name") is not ParameterSource.COMMANDLINE
    ):
        catalog_name = "demo"
    store, picture = store or str(folder / "store"), folder / "demo.png"
    with steerable_search.Catalog.open(store, catalog_name) as catalog:
        with closing(Progress()) as progress:
            stock(catalog, folder, note, progress)
        demo_sheet(catalog).save(picture)

    def suggest(*words: str) -> None:
        implied = catalog_name == "default" and "STEER_CATALOG" not in os.environ
        place = ["--store", store, *([] if implied else ["--catalog", catalog_name])]
        say(f"  {shlex.join([_program(), *words, *place])}")

    say(f"Open {picture} to see one query: plain, away from red and toward blue.")
    say()
    say("Then try:")
    suggest("search", QUERY, "--away", "color=red")
    suggest("search", QUERY, "--toward", "pattern=striped", "--where", "category=shirt")
    suggest("sweep", QUERY, "--toward", "color=blue", "-o", str(folder / "sweep.png"))
    suggest("evaluate", "color", "--html", str(folder / "evaluation.html"))
    say()
    say("Or steer it in your browser:")
    suggest("serve")


def _program() -> str:
    """Return how to run this program again: `make demo` runs one that is not on the PATH."""
    if Path(sys.argv[0]).stem != "steer":
        return "steer"
    found = shutil.which("steer")
    return (
        "steer" if found and os.path.abspath(found) == os.path.abspath(sys.argv[0]) else sys.argv[0]
    )
