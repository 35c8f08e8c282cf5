"""The evaluation protocol. docs/evaluation.md describes it."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from steerable_ingest.values import field_name
from steerable_search.errors import UsageError
from steerable_search.jobs.evaluate.baselines import METHODS
from steerable_search.jobs.evaluate.measures import COMPARED
from steerable_search.jobs.evaluate.photos import other_views, own_photos
from steerable_search.jobs.evaluate.steering import compare_steering
from steerable_search.jobs.train.definition import Definition, make_recipe, with_kind
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.model.evaluation import (
    CASES,
    HEADINGS,
    MAX_SPLITS,
    PRODUCT,
    WITH_TITLES,
    Estimate,
    Evaluation,
    Shortfall,
)
from steerable_search.model.recipe import Recipe
from steerable_search.model.summaries import OnStep
from steerable_search.storage.connection import Connection
from steerable_search.storage.records import Records

GALLERY = 20_000  # photos of each of the sample's pools


def run_evaluation(
    connection: Connection,
    attribute: str | None,
    photos: str | os.PathLike[str] | None,
    local_files: bool | Sequence[str | Path],
    splits: int,
    through_store: bool,
    on_step: OnStep,
) -> Evaluation:
    if not 1 <= splits <= MAX_SPLITS:
        raise UsageError(f"splits must be from 1 to {MAX_SPLITS}.")
    if attribute is None and photos is None:
        raise UsageError("name an attribute to evaluate, such as color, or give --photos FILE.")
    records, found = connection.records(), Evaluation()
    # The user's table is first, so that a mistake in it shows at once.
    outside = [] if photos is None else [own_photos(connection, photos, local_files, on_step)]
    if attribute is not None:
        name = field_name(attribute)
        on_step("Reading the catalog")
        sample, recipe = sample_for(records, name)
        found = compare_steering(records, name, sample, recipe, splits, through_store, on_step)
        if views := other_views(connection, sample, recipe, on_step):
            outside.append(views)
    found = replace(found, outside=tuple(outside))
    return replace(found, shortfalls=shortfalls(found))


def sample_for(records: Records, name: str) -> tuple[Sample, Recipe]:
    """A trained attribute is evaluated as it was defined."""
    probe = records.version(records.refresh().live).probes.get(name)
    recipe = probe.recipe if probe else make_recipe(records, name, Definition(), None)
    sample = draw_sample(records, [recipe], GALLERY)
    return sample, with_kind(recipe, sample)


def shortfalls(found: Evaluation) -> tuple[Shortfall, ...]:
    """A gap counts if it shows in percentages with one decimal."""
    below = []
    for measure, ours, others in _contests(found):
        method = max(others, key=lambda method: others[method].value)
        if round(ours.value, 3) < round(others[method].value, 3):
            below.append(Shortfall(measure, ours, others[method], method))
    return tuple(sorted(below, key=lambda each: (each.ours.value - each.best.value, each.measure)))


def _contests(found: Evaluation) -> Iterator[tuple[str, Estimate, dict[str, Estimate]]]:
    """The row by photos alone does not compete with a baseline that reads titles."""
    rows = {row.method: row.cases for row in found.rows}
    rivals = {PRODUCT: METHODS, WITH_TITLES: [m for m in rows if m not in (PRODUCT, WITH_TITLES)]}
    for method in rivals.keys() & rows.keys():
        for case in CASES:
            for measure in COMPARED:
                if ours := getattr(rows[method][case], measure):
                    subject = f"{HEADINGS[measure]}, {case}{method.removeprefix(PRODUCT)}"
                    others = {m: getattr(rows[m][case], measure) for m in rivals[method]}
                    yield subject, ours, others
    for test in found.outside:
        product, plain = test.rows
        for measure in ("product", "category"):
            if ours := getattr(product, measure):
                yield f"{measure}, {test.source}", ours, {plain.method: getattr(plain, measure)}
