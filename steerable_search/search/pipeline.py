"""A search is four steps: resolve, retrieve, select and present."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from steerable_search.errors import MissingCollectionError, MissingIndexError, UsageError
from steerable_search.model.plan import Plan, Selected, Selection
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import Results, Sweep, SweepRow
from steerable_search.search.filters import satisfies
from steerable_search.search.origins import Encoder
from steerable_search.search.present import page, present
from steerable_search.search.resolve import Retired, resolve
from steerable_search.search.retrieve import explanation, first_round, retrieve
from steerable_search.search.select import select
from steerable_search.storage.listings import field_of_key
from steerable_search.storage.manifest import Slot
from steerable_search.storage.qdrant.interface import Json
from steerable_search.storage.records import Records

T = TypeVar("T")

SWEEP_STRENGTHS = (0, 0.1, 0.25, 0.5, 1, 2)
MAX_SWEEP_ROWS, MAX_SWEEP_HITS = 12, 24


def search(records: Records, request: SearchRequest, encoder: Encoder) -> Results:
    def answer(slot: Slot) -> Results:
        return _run(records, slot, resolve(records, slot, request, encoder))[0]

    return _from_one_version(records, request, answer)


def _run(records: Records, slot: Slot, plan: Plan) -> tuple[Results, list[Selected]]:
    collection, selection = records.search(slot), Selection()
    round = first_round(plan)
    while round and not selection.is_final:
        candidates, round = retrieve(collection, plan, round, selection)
        selection = select(plan, candidates, selection)
    return present(collection, plan, selection, slot.number), page(plan, selection)


def explain(records: Records, request: SearchRequest, encoder: Encoder) -> Json:
    """Return one Qdrant request for this page, and how to merge its answers."""
    if request.one_per or request.min_match is not None:
        raise UsageError("one-per and min-match take several requests. Explain it without them.")

    def answer(slot: Slot) -> Json:
        return explanation(records.search(slot), slot, resolve(records, slot, request, encoder))

    return _from_one_version(records, request, answer)


def sweep(
    records: Records,
    request: SearchRequest,
    strengths: Sequence[float] | None,
    alphas: Sequence[float] | None,
    encoder: Encoder,
) -> Sweep:
    """Run one search at several strengths or alphas, and judge each page by the same terms."""
    if strengths is not None and alphas is not None:
        raise UsageError("sweep over strengths or over alphas, not both.")
    if request.alpha is not None or request.strength != 1:
        raise UsageError("a sweep sets the strength or alpha itself. List strengths, or alphas.")
    if request.version == "plain":
        raise UsageError("plain neighbors are not steered, so there is nothing to sweep.")
    steps = next(each for each in (alphas, strengths, SWEEP_STRENGTHS) if each is not None)
    if not 1 <= len(steps) <= MAX_SWEEP_ROWS or request.limit > MAX_SWEEP_HITS:
        raise UsageError(
            f"a sweep has 1 to {MAX_SWEEP_ROWS} rows, of up to {MAX_SWEEP_HITS} hits each."
        )

    def at(step: float) -> SearchRequest:
        return replace(request, strength=step) if alphas is None else replace(request, alpha=step)

    def answer(slot: Slot) -> Sweep:
        judge, rows = resolve(records, slot, at(1), encoder), []
        if not judge.terms:
            raise UsageError("a sweep needs a term to steer by, such as --toward color=blue.")
        for step in steps:
            plan = resolve(records, slot, at(step), encoder, judge.origin)
            results, hits = _run(records, slot, replace(plan, described=judge.described))
            meets = [satisfies(hit.attributes, judge.terms) for hit in hits]
            rows.append(SweepRow(step, results, meets))
        terms = list(map(str, judge.terms))
        return Sweep(request, "strength" if alphas is None else "alpha", terms, rows)

    return _from_one_version(records, request, answer)


def _from_one_version(records: Records, request: SearchRequest, answer: Callable[[Slot], T]) -> T:
    """Start again if the version is switched meanwhile."""

    def current() -> Slot:
        if request.version == "previous":
            return records.refresh().require_previous()
        # A search by id learns of a new live version as it looks up its item.
        return (records.refresh() if request.item is None else records.manifest).live

    while True:
        slot = current()
        try:
            return answer(slot)
        except Retired:
            continue
        except MissingCollectionError:
            records.refresh()
            if current() == slot:
                raise
        except MissingIndexError as error:
            name = field_of_key(error.key)
            raise UsageError(
                f'the Qdrant server is in strict mode, and the field "{name}" has no index to'
                f' filter on. Add one with: steer ingest FEED --index "{name}"'
            ) from error
