"""The evaluation protocol. docs/evaluation.md describes it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from steerable_ingest.values import field_name
from steerable_probes.arrays import Indices
from steerable_probes.errors import ProbeError
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_search.errors import TrainingError, UsageError
from steerable_search.jobs.evaluate import measures
from steerable_search.jobs.evaluate.baselines import METHODS, Baselines
from steerable_search.jobs.evaluate.measures import Measures, best_scores, curve, measure, top_hits
from steerable_search.jobs.evaluate.product import Ranker, in_memory, in_scratch_catalog
from steerable_search.jobs.evaluate.split import Split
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
DEFAULT = "strength 1"
CURVE_CASE = "hidden toward"
EXAMPLES = 6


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
    labels, ranker = sample.labels(recipe), in_scratch_catalog if through_store else in_memory

    measured: dict[tuple[str, str], dict[str, list[Measures]]] = defaultdict(dict)
    examples: dict[float, tuple[float, QueryExample]] = {}  # one for each group, with its merit
    asked, fields = Counter[str](), dict[str, Indices]()
    try:
        columns = learnable(recipe.kind, labels)
        truth = GroundTruth(columns, *columns.encode(labels), sample.groups)
        enough = truth.variant_queries(np.arange(len(sample)), True, MIN_VARIANT_QUERIES)
        variants = len(enough) == MIN_VARIANT_QUERIES
        for number in range(splits):
            on_step(f"Split {number + 1} of {splits}")
            split = Split(number, sample, recipe, labels)
            fields = fields if number else split.fit.kept_fields
            blocks = [*split.queries(False, variants), *split.queries(True, variants)]
            for queries in blocks:
                asked[_side(queries)] += len(queries)
            with ranker(records, split) as rank:
                for cases, method, setting, queries, top in _rankings(split, blocks, rank):
                    found = measure(split.truth, list(fields.values()), queries, top)
                    for case in cases:
                        measured[case, method].setdefault(setting, []).append(found)
                    if CURVE_CASE in cases and setting == DEFAULT:
                        examples.update(_examples(name, split, queries, top, found))
    except ProbeError as error:
        raise TrainingError(
            f'cannot evaluate "{name}", which takes stated labels on both sides of a split: {error}'
        ) from error
    if not (asked["away"] and asked["toward"]):
        raise TrainingError(f'too few items state "{name}" to hold any out. Label more items.')

    # This product is scored at its default, and each baseline at its best.
    ours = {case: best_scores({DEFAULT: measured[case, PRODUCT][DEFAULT]}) for case in CASES}
    rows = [Row(m, {case: best_scores(measured[case, m]) for case in CASES}) for m in METHODS]
    points = [point for m in (PRODUCT, *METHODS) for point in curve(m, measured[CURVE_CASE, m])]
    ranked = [each for _, each in sorted(examples.values(), key=lambda pair: -pair[0])]
    notes = list(_notes(name, variants, bool(fields)))
    if len(sample) < (photos := records.photos.collection.count()):
        notes.append(f"It searched a sample of {len(sample):,} of the catalog's {photos:,} photos.")
    if recipe.words or recipe.imported:
        notes.append("The probe was refitted here from this catalog's stated labels alone.")
    return Evaluation(
        attribute=name,
        splits=splits,
        photos=len(sample),
        queries=dict(asked),
        kept_fields=tuple(fields),
        rows=(Row(PRODUCT, ours), *rows),
        curve=tuple(points),
        best=tuple(ranked[:EXAMPLES]),
        worst=tuple(ranked[EXAMPLES:][::-1][:EXAMPLES]),
        notes=tuple(notes),
    )


def _rankings(
    split: Split, blocks: list[Queries], rank: Ranker
) -> Iterator[tuple[list[str], str, str, Queries, Indices]]:
    """Yield the cases that a ranking counts in, its method and setting, its queries and hits."""
    baselines = Baselines(split)
    for queries in blocks:
        both = [f"hidden {_side(queries)}", f"stated {_side(queries)}"]
        for method, setting, scores in baselines.without_labels(queries):
            yield both, method, setting, queries, top_hits(scores, queries)
    for stated in (False, True):
        for queries in blocks:
            case = f"{'stated' if stated else 'hidden'} {_side(queries)}"
            for method, setting, scores in baselines.with_labels(queries, stated):
                yield [case], method, setting, queries, top_hits(scores, queries)
            for strength in STRENGTHS if case == CURVE_CASE else (1,):
                top = rank(queries, stated, strength)
                yield [case], PRODUCT, f"strength {strength:g}", queries, top


def _examples(
    name: str, split: Split, queries: Queries, top: Indices, found: Measures
) -> Iterator[tuple[float, tuple[float, QueryExample]]]:
    """Yield the best and the worst queries, each after its group and with its merit."""

    def ids(rows: Indices) -> tuple[str, ...]:
        return tuple(split.sample.items[row][0].id for row in rows if row != measures.NOTHING)

    merits = np.nansum(found[:, [measures.HIT_AT_1, measures.HIT_AT_10, measures.WANTED]], axis=1)
    order = np.argsort(merits, kind="stable")
    for place in (*order[: 3 * EXAMPLES], *order[-3 * EXAMPLES :]):
        example = QueryExample(
            item=ids(queries.rows[[place]])[0],
            term=f"toward {split.term(name, queries.columns[place])}",
            hits=ids(top[place]),
            right=ids(queries.hits[1][queries.hits[0] == place]),
        )
        yield found[place, measures.GROUP], (merits[place], example)


def _side(queries: Queries) -> str:
    return "toward" if queries.toward else "away"


def _notes(name: str, variants: bool, other_fields: bool) -> Iterator[str]:
    if not variants:
        yield (
            "There is no hit@k: it asks whether a search finds the query's own product with"
            f" another {name}, and too few groups have such variants. Baselines are at the"
            " setting where the product of the two shares is highest."
        )
    if not other_fields:
        yield (
            "What a hit keeps is not measured: no other field sorts the photos into kinds, with"
            f" {PHOTOS_PER_KIND} or more to a value on average."
        )
