"""Compare steering with its baselines on held-out products: their variants, and whole pages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from steerable_probes.arrays import Indices, Matrix
from steerable_probes.errors import ProbeError
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_search.errors import TrainingError
from steerable_search.jobs.evaluate.baselines import METHODS, SAME_TITLE, Baselines
from steerable_search.jobs.evaluate.measures import (
    NOTHING,
    Judge,
    Measures,
    barred,
    best_scores,
    curve,
    top_hits,
)
from steerable_search.jobs.evaluate.product import ranker
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.sample import PHOTOS_PER_KIND, Sample
from steerable_search.model.evaluation import (
    CASES,
    PRODUCT,
    WITH_TITLES,
    Evaluation,
    QueryExample,
    Row,
)
from steerable_search.model.recipe import Recipe
from steerable_search.model.summaries import OnStep
from steerable_search.storage.records import Records

MIN_VARIANT_QUERIES = 20
STRENGTHS = (0, 0.25, 0.5, 1, 2, 4)  # of the curve
DEFAULT = "strength 1"
CURVE_CASE = "hidden toward"
EXAMPLES = 6

# The cases that a ranking counts in, its method and setting, its judge, and its hits.
Ranking = tuple[list[str], str, str, Judge, Indices]


def compare_steering(
    records: Records,
    name: str,
    sample: Sample,
    recipe: Recipe,
    splits: int,
    through_store: bool,
    on_step: OnStep,
    strengths: Sequence[float] = STRENGTHS,
) -> Evaluation:
    if len(sample) > 1 and np.ptp(sample.groups) == 0:
        raise TrainingError(
            f'cannot evaluate "{name}": all items are in one group, so none can be held out. A'
            " group is the variants of one product: check that column."
        )
    labels, titles = sample.labels(recipe), any("title" in item.fields for item in sample.firsts)
    measured: dict[tuple[str, str], dict[str, list[Measures]]] = defaultdict(dict)
    examples: dict[float, tuple[float, QueryExample]] = {}  # one for each group, with its merit
    variant_queries, page_queries = Counter[str](), Counter[str]()
    try:
        columns = learnable(recipe.kind, labels)
        truth = GroundTruth(columns, *columns.encode(labels), sample.groups)
        enough = truth.variant_queries(np.arange(len(sample)), True, MIN_VARIANT_QUERIES)
        variants = len(enough) == MIN_VARIANT_QUERIES
        for number in range(splits):
            on_step(f"Split {number + 1} of {splits}")
            split = Split(number, sample, recipe, labels)
            if not number:
                kept = split.fit.kept_fields
                fields = {field: kept[field] for field in kept if field not in split.label_fields}
                category = split.category.column if split.category else None
            blocks = [*split.open_queries(False), *split.open_queries(True)]
            if variants:
                blocks += [*split.variant_queries(False), *split.variant_queries(True)]
            judges = [Judge(split, fields, queries) for queries in blocks]
            for judge in judges:
                asked = page_queries if judge.is_page else variant_queries
                asked[_side(judge.queries)] += len(judge.queries)
            rankings = [*_baselines(split, judges)]
            rankings += _product(records, split, judges, through_store, False, strengths)
            if titles:
                rankings += _product(records, split, judges, through_store, True, [1])
            for cases, method, setting, judge, top in rankings:
                found = judge.measure(top)
                for case in cases:
                    measured[case, method].setdefault(setting, []).append(found)
                is_shown = (method, setting, cases) == (PRODUCT, DEFAULT, [CURVE_CASE])
                if is_shown and judge.is_page != variants:
                    examples.update(_examples(name, split, judge.queries, top, found))
    except ProbeError as error:
        raise TrainingError(
            f'cannot evaluate "{name}", which takes stated labels on both sides of a split: {error}'
        ) from error
    if not (page_queries["away"] and page_queries["toward"]):
        raise TrainingError(
            f'too few items state "{name}" to hold any out, in categories where it varies. Label'
            " more items."
        )

    def row(method: str) -> Row:
        """This product is scored at its default, and each baseline at its best."""
        by_case = {case: measured[case, method] for case in CASES}
        if method == PRODUCT:
            by_case = {case: {DEFAULT: each[DEFAULT]} for case, each in by_case.items()}
        return Row(method, {case: best_scores(each) for case, each in by_case.items()})

    methods = (PRODUCT, WITH_TITLES, *METHODS, SAME_TITLE) if titles else (PRODUCT, *METHODS)
    points = [point for m in (PRODUCT, *METHODS) for point in curve(m, measured[CURVE_CASE, m])]
    ranked = [each for _, each in sorted(examples.values(), key=lambda pair: -pair[0])]
    return Evaluation(
        attribute=name,
        splits=splits,
        photos=len(sample),
        queries=dict(variant_queries or page_queries),
        page_queries=dict(page_queries),
        category_field=category,
        kept_fields=tuple(fields),
        rows=tuple(map(row, methods)),
        curve=tuple(points),
        best=tuple(ranked[:EXAMPLES]),
        worst=tuple(ranked[EXAMPLES:][::-1][:EXAMPLES]),
        notes=tuple(_notes(records, name, sample, recipe, variants, bool(fields))),
    )


def _baselines(split: Split, judges: list[Judge]) -> Iterator[Ranking]:
    baselines, unjudged = Baselines(split), barred(split.judged)

    def top(scores: Matrix, judge: Judge) -> Indices:
        return top_hits(scores + unjudged if judge.is_page else scores, judge.queries)

    for judge in judges:
        cases = {stated: _case(stated, judge.queries) for stated in (False, True)}
        for method, setting, scores in baselines.without_labels(judge.queries):
            yield list(cases.values()), method, setting, judge, top(scores, judge)
        for stated, case in cases.items():
            for method, setting, scores in baselines.with_labels(judge.queries, stated):
                yield [case], method, setting, judge, top(scores, judge)


def _product(
    records: Records,
    split: Split,
    judges: list[Judge],
    through_store: bool,
    titles: bool,
    strengths: Sequence[float],
) -> Iterator[Ranking]:
    method = WITH_TITLES if titles else PRODUCT
    with ranker(records, split, through_store, titles) as rank:
        for stated in (False, True):
            for judge in judges:
                case = _case(stated, judge.queries)
                for strength in strengths if case == CURVE_CASE else [1]:
                    top = rank(judge.queries, stated, strength, judge.is_page)
                    yield [case], method, f"strength {strength:g}", judge, top


def _examples(
    name: str, split: Split, queries: Queries, top: Indices, found: Measures
) -> Iterator[tuple[float, tuple[float, QueryExample]]]:
    """Yield the best and the worst queries, each after its group and with its merit."""

    def ids(rows: Indices) -> tuple[str, ...]:
        return tuple(split.sample.items[row][0].id for row in rows if row != NOTHING)

    merits = found["page"] if "page" in found else found["hit_at_1"] + found["hit_at_10"]
    order = np.argsort(merits, kind="stable")
    for place in (*order[: 3 * EXAMPLES], *order[-3 * EXAMPLES :]):
        example = QueryExample(
            item=ids(queries.rows[[place]])[0],
            term=f"toward {split.term(name, queries.columns[place])}",
            hits=ids(top[place]),
            right=ids(queries.hits[1][queries.hits[0] == place]),
        )
        yield found["group"][place], (merits[place], example)


def _side(queries: Queries) -> str:
    return "toward" if queries.toward else "away"


def _case(stated: bool, queries: Queries) -> str:
    return f"{'stated' if stated else 'hidden'} {_side(queries)}"


def _notes(
    records: Records, name: str, sample: Sample, recipe: Recipe, variants: bool, other_fields: bool
) -> Iterator[str]:
    if not variants:
        yield (
            "There is no hit@k: it asks whether a search finds the query's own product with"
            f" another {name}, and too few groups have such variants."
        )
    if not other_fields:
        yield (
            "What a hit keeps is not measured: no other field sorts the photos into kinds, with"
            f" {PHOTOS_PER_KIND} or more to a value on average."
        )
    if len(sample) < (photos := records.photos.collection.count()):
        yield f"It searched a sample of {len(sample):,} of the catalog's {photos:,} photos."
    if recipe.words or recipe.imported:
        yield "The probe was refitted here from this catalog's stated labels alone."
