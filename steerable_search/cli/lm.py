"""steer lm: steer a language model."""

from __future__ import annotations

from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import (
    Command,
    catalog_option,
    json_option,
    option_group,
    store_option,
)
from steerable_search.cli.terminal import note, print_json, print_table, say

if TYPE_CHECKING:
    from steerable_search.lm import TrainedVector, Vectors


def pass_vectors(command: Command) -> Command:
    @json_option
    @store_option
    @catalog_option
    @wraps(command)
    def with_vectors(store: str, catalog_name: str, **arguments: Any) -> None:
        from steerable_search.lm import Vectors

        # An option that was left out takes the library's default.
        given = {name: value for name, value in arguments.items() if value not in (None, ())}
        command(Vectors(store, catalog_name), **given)

    return with_vectors


writing_options = option_group(
    click.argument("prompt"),
    click.option("--toward", multiple=True, metavar="NAME[@2]", help="Add this. Repeatable."),
    click.option("--away", multiple=True, metavar="NAME[@2]", help="Subtract this. Repeatable."),
    click.option("--model", metavar="NAME|PATH", help="By default, the vectors' own."),
    click.option("--tokens", type=int, metavar="N", help="The most tokens to write."),
    click.option("--temperature", type=float, help="0 always takes the likeliest token."),
    click.option("--seed", type=click.IntRange(0, 2**32), metavar="N", help="Vary the text."),
)


@click.group()
def lm() -> None:
    """Steer a language model, such as the tone of product copy."""


@lm.command()
@click.argument("name")
@click.option("--positive", required=True, metavar="FILE", help="Sentences that have the quality.")
@click.option("--negative", required=True, metavar="FILE", help="Sentences that lack it.")
@click.option("--model", required=True, metavar="NAME|PATH", help="A Hugging Face causal model.")
@click.option("--layer", type=int, metavar="N", help="By default, chosen on held-out examples.")
@pass_vectors
def train(vectors: Vectors, as_json: bool, **arguments: Any) -> None:
    """Learn a vector from example sentences, one to a line, and calibrate it."""
    trained = vectors.train(**arguments, on_step=note)
    print_json(_summary(trained)) if as_json else _print_vectors([trained])


@lm.command()
@writing_options
@click.option("--strength", type=float, help="Scales all terms. 1 is calibrated.")
@click.option("--alpha", type=float, help="Use this α, a share of the residual's norm, instead.")
@pass_vectors
def generate(vectors: Vectors, as_json: bool, **arguments: Any) -> None:
    """Continue a prompt, or with a chat model reply to it. Prints only the new text."""
    generation = vectors.generate(**arguments)
    if as_json:
        return print_json(generation)
    for line in generation.text.strip().splitlines():
        say(line)


@lm.command()
@writing_options
@click.option("--alpha", "alphas", type=float, multiple=True, help="An α to show. Repeatable.")
@pass_vectors
def sweep(vectors: Vectors, as_json: bool, **arguments: Any) -> None:
    """Show one prompt over a range of α, by default from -2 to 2."""
    generations = vectors.sweep(**arguments)
    if as_json:
        return print_json(generations)
    print_table(
        [*(f">α {name}" for name in generations[0].alphas), ">perplexity", "text"],
        [
            [*(f"{a:+z.2f}" for a in g.alphas.values()), f"{g.perplexity:,.1f}", g.text.strip()]
            for g in generations
        ],
    )


@lm.command("list")
@pass_vectors
def list_vectors(vectors: Vectors, as_json: bool) -> None:
    """List the trained vectors."""
    trained = vectors.all()
    print_json([_summary(each) for each in trained]) if as_json else _print_vectors(trained)


@lm.command()
@click.argument("name")
@pass_vectors
def delete(vectors: Vectors, name: str, as_json: bool) -> None:
    """Remove a vector."""
    vectors.delete(name)
    print_json({"deleted": name}) if as_json else say(f'Deleted "{name}".')


def _summary(trained: TrainedVector) -> dict[str, object]:
    return {
        "name": trained.name,
        "layer": trained.vector.layer,
        "auc": round(trained.vector.auc, 2),
        "toward": round(trained.toward, 2),
        "away": round(trained.away, 2),
        "model": trained.model,
    }


def _print_vectors(trained: list[TrainedVector]) -> None:
    header = ["name", ">layer", ">held-out AUC", ">α toward", ">α away", "model"]
    print_table(header, [list(_summary(each).values()) for each in trained])
