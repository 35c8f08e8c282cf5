"""The evaluation protocol. docs/evaluation.md describes it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from steerable_ingest.values import field_name
from steerable_probes.arrays import Indices
from steerable_probes.errors import ProbeError
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.queries import Queries, Truth
from steerable_search.errors import TrainingError, UsageError
from steerable_search.jobs.evaluate.baselines import METHODS, Baselines, Scored
from steerable_search.jobs.evaluate.product import NOTHING, Ranker, ranker, top_hits
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.evaluate.tally import HIT_AT_1, HIT_AT_10, WANTED, Tally, Verdicts, judge
from steerable_search.jobs.train.definition import Definition, make_recipe, with_kind
from steerable_search.jobs.train.sample import PHOTOS_PER_KIND, draw_sample
from steerable_search.model.evaluation import (
    CASES,
    MAX_SPLITS,
    PRODUCT,
    Evaluation,
    QueryExample,
    Row,
)
from steerable_search.model.summaries import OnStep
from steerable_search.storage.connection import Connection

GALLERY = 20_000  # photos of each of the sample's pools
MIN_VARIANT_QUERIES = 20
STRENGTHS = (0, 0.25, 0.5, 1, 2, 4)  # of the curve
CURVE_CASE = "hidden toward"
EXAMPLES = 6
_BLOCK = 2**23  # scores held at once


def run_evaluation(
    connection: Connection, attribute: str, splits: int, through_store: bool, on_step: OnStep
) -> Evaluation:
    if not 1 <= splits <= MAX_SPLITS:
        raise UsageError(f"splits must be from 1 to {MAX_SPLITS}.")
    records, name = connection.records(), field_name(attribute)
    probe = records.version(records.refresh().live).probes.get(name)
    recipe = probe.recipe if probe else make_recipe(records, name, Definition(), None)
    on_step("Reading the catalog")
    sample = draw_sample(records, [recipe], GALLERY)
    if len(sample) > 1 and np.ptp(sample.groups) == 0:
        raise TrainingError(
            f'cannot evaluate "{name}": all items are in one group, so none can be held out. A'
            " group is the variants of one product: check that column."
        )
    recipe = with_kind(recipe, sample)
    labels, everyone = sample.labels(recipe), np.arange(len(sample))
    try:
        columns = learnable(recipe.kind, labels)
        truth = Truth(columns, *columns.encode(labels), sample.groups)
        asked = truth.variant_queries(everyone, toward=True, most=MIN_VARIANT_QUERIES)
        run = _Run(name, variants=len(asked) == MIN_VARIANT_QUERIES)
        for number in range(splits):
            on_step(f"Split {number + 1} of {splits}")
            split = Split(number, sample, recipe, labels)
            with ranker(records, split, through_store) as product:
                run.measure(split, product)
    except ProbeError as error:
        raise TrainingError(
            f'cannot evaluate "{name}", which takes stated labels on both sides of a split: {error}'
        ) from error
    if min(run.queries["away"], run.queries["toward"]) == 0:
        raise TrainingError(f'too few items state "{name}" to hold any out. Label more items.')
    notes = list(_notes(run, len(sample), records.photos.collection.count()))
    if recipe.words or recipe.imported:
        notes.append("The probe was refitted here from this catalog's stated labels alone.")
    return run.evaluation(splits, len(sample), notes)


class _Run:
    def __init__(self, name: str, variants: bool) -> None:
        self.name, self.variants = name, variants
        self.queries: Counter[str] = Counter()
        self.fields: dict[str, Indices] | None = None
        self._tally = Tally()
        self._examples: dict[str, tuple[float, QueryExample]] = {}

    def measure(self, split: Split, product: Ranker) -> None:
        if self.fields is None:
            self.fields = split.lesson.kept_fields
        baselines, blocks = Baselines(split), []
        for toward in (False, True):
            queries = split.queries(toward, self.variants)
            self.queries["toward" if toward else "away"] += len(queries)
            places = np.array_split(
                range(len(queries)), 1 + len(queries) * len(split.held) // _BLOCK
            )
            blocks += [queries.pick(block) for block in places if len(block)]
        for block in blocks:
            self._add(split, block, ("hidden", "stated"), baselines.without_labels(block))
        for stated, labels in ((False, "hidden"), (True, "stated")):
            for block in blocks:
                self._add(split, block, (labels,), baselines.with_labels(block, stated))
                self._add_product(split, block, product, stated, _case(labels, block))

    def evaluation(self, splits: int, photos: int, notes: list[str]) -> Evaluation:
        tally = self._tally
        rows = [Row(PRODUCT, {case: tally.scores(case, PRODUCT, "strength 1") for case in CASES})]
        rows += [Row(method, {c: tally.scores(c, method) for c in CASES}) for method in METHODS]
        ranked = [each for _, each in sorted(self._examples.values(), key=lambda pair: -pair[0])]
        return Evaluation(
            attribute=self.name,
            splits=splits,
            photos=photos,
            queries=dict(self.queries),
            kept_fields=tuple(self.fields or ()),
            rows=tuple(rows),
            curve=tuple(point for row in rows for point in tally.curve(CURVE_CASE, row.method)),
            best=tuple(ranked[:EXAMPLES]),
            worst=tuple(ranked[EXAMPLES:][::-1][:EXAMPLES]),
            notes=tuple(notes),
        )

    def _judge(self, split: Split, queries: Queries, top: Indices) -> Verdicts:
        return judge(split.truth, list((self.fields or {}).values()), queries, top)

    def _add(self, split: Split, queries: Queries, labels: tuple[str, ...], scored: Scored) -> None:
        for method, setting, scores in scored:
            verdicts = self._judge(split, queries, top_hits(scores, queries))
            for each in labels:
                self._tally.add(_case(each, queries), method, setting, verdicts)

    def _add_product(
        self, split: Split, queries: Queries, product: Ranker, stated: bool, case: str
    ) -> None:
        for strength in STRENGTHS if case == CURVE_CASE else (1,):
            top = product.top(queries, stated, strength)
            verdicts = self._judge(split, queries, top)
            self._tally.add(case, PRODUCT, f"strength {strength:g}", verdicts)
            if case == CURVE_CASE and strength == 1:
                merits = np.nansum(verdicts[:, [HIT_AT_1, HIT_AT_10, WANTED]], axis=1)
                order = np.argsort(merits, kind="stable")
                for place in (*order[: 3 * EXAMPLES], *order[-3 * EXAMPLES :]):
                    item = split.lesson.sample.items[queries.rows[place]][0]
                    example = self._example(split, queries, place, top[place])
                    self._examples[item.group or item.id] = float(merits[place]), example

    def _example(self, split: Split, queries: Queries, place: int, top: Indices) -> QueryExample:
        def ids(rows: Indices) -> tuple[str, ...]:
            return tuple(split.lesson.sample.items[row][0].id for row in rows if row != NOTHING)

        return QueryExample(
            item=ids(queries.rows[[place]])[0],
            term=f"toward {split.term(self.name, queries.columns[place])}",
            hits=ids(top),
            right=ids(queries.hits[1][queries.hits[0] == place]),
        )


def _case(labels: str, queries: Queries) -> str:
    return f"{labels} {'toward' if queries.toward else 'away'}"


def _notes(run: _Run, sampled: int, photos: int) -> Iterator[str]:
    if not run.variants:
        yield (
            "There is no hit@k: it asks whether a search finds the query's own product with"
            f" another {run.name}, and too few groups have such variants. Baselines are at the"
            " setting where the product of the two shares is highest."
        )
    if not run.fields:
        yield (
            "What a hit keeps is not measured: no other field sorts the photos into kinds, with"
            f" {PHOTOS_PER_KIND} or more to a value on average."
        )
    if sampled < photos:
        yield f"It searched a sample of {sampled:,} of the catalog's {photos:,} photos."
