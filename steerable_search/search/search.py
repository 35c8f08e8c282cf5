"""One search, from its request to its results."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from steerable_search.errors import (
    MissingCollectionError,
    MissingIndexError,
    UsageError,
)
from steerable_search.model.request import SearchRequest, listed
from steerable_search.model.results import Hit, Results, attribute_value
from steerable_search.search.aims import formula_aims, steered_aims
from steerable_search.search.candidates import OPENING, OPENING_FOR_ONE_PER, Candidates
from steerable_search.search.goals import Goal, probe_named, resolve_goals
from steerable_search.search.likelihood import match_screen
from steerable_search.search.notes import CUT_SHORT, query_notes, shortfall_notes
from steerable_search.search.one_per import OnePer
from steerable_search.search.origin import Origin, Retired, given_origin, stored_origin
from steerable_search.search.ranking import Ranked, Ranking
from steerable_search.search.rules import Rules
from steerable_search.storage.fields import field_of_key, only
from steerable_search.storage.listings import RETIRED
from steerable_search.storage.manifest import DEFAULT_EF, Slot, breadth_key
from steerable_search.storage.qdrant import request_json
from steerable_search.storage.qdrant.interface import Json
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from steerable_ingest.encoders.encoder import ImageEncoder

T = TypeVar("T")
Encoder = Callable[[], "ImageEncoder"]


def search(records: Records, request: SearchRequest, encoder: Encoder) -> Results:
    return _answer(records, request, encoder, _Search.results)


def search_steps(
    records: Records, request: SearchRequest, steps: Sequence[SearchRequest], encoder: Encoder
) -> tuple[list[Goal], list[tuple[Results, list[bool]]]]:
    """Return a request's goals, and for each variation of it, which of the hits meet them all."""
    return _answer(records, request, encoder, lambda found: found.steps(steps))


def explain(records: Records, request: SearchRequest, encoder: Encoder) -> Json:
    """Return one Qdrant request for this page, and how to merge its answers."""
    if request.one_per or request.min_match is not None:
        raise UsageError("one-per and min-match take several requests. Explain it without them.")
    return _answer(records, request, encoder, _Search.explanation)


def _answer(
    records: Records, request: SearchRequest, encoder: Encoder, give: Callable[["_Search"], T]
) -> T:
    """Answer from one version, whatever is switched meanwhile."""
    while True:
        slot = _slot(records, request)
        try:
            return give(_Search(records, slot, request, encoder))
        except Retired:
            continue
        except MissingCollectionError:
            records.refresh()
            if _slot(records, request) == slot:
                raise
        except MissingIndexError as error:
            name = field_of_key(error.key)
            raise UsageError(
                f'the Qdrant server is in strict mode, and the field "{name}" has no index to'
                f' filter on. Add one with: steer ingest FEED --index "{name}"'
            ) from error


def _slot(records: Records, request: SearchRequest) -> Slot:
    # A search by id learns of a new live version as it looks up its item.
    by_id = request.item is not None and request.version != "previous"
    manifest = records.manifest if by_id else records.refresh()
    return manifest.require_previous() if request.version == "previous" else manifest.live


class _Search:
    def __init__(
        self,
        records: Records,
        slot: Slot,
        request: SearchRequest,
        encoder: Encoder,
        origin: Origin | None = None,  # if it is known already
    ) -> None:
        self._records, self._slot, self._request = records, slot, request
        self._version = version = records.version(slot)
        self._collection = records.search(slot)
        plain = request.version == "plain"
        raw = (plain or request.alpha is not None) and request.text is None
        if origin is None and request.item is not None:
            origin = stored_origin(records, slot, request.item, raw, request.version != "previous")
        elif origin is None:
            origin = given_origin(records, version, request, raw, encoder)
        self._origin, self._encoder = origin, encoder
        self._asked = resolve_goals(request, version, origin, self._exists)
        # The plain formula only moves the query: it knows neither labels nor groups.
        self._goals = goals = [] if raw or plain else self._asked
        if raw:
            aims = formula_aims(version, origin, [] if plain else self._asked, request.alpha or 0)
        else:
            aims = steered_aims(request, version, origin, goals)
        self._shifts = [aim.shift for aim in aims]
        self._rules = rules = Rules(request, version, origin, goals, self._known_fields)
        # A strong term leads further from any stored vector than the calibration went.
        widths = [
            slot.ef(breadth_key(goal.probe.name, goal.toward))
            * min(4, max(1, *goal.strengths.values())) ** 0.5
            for goal in goals
        ]
        ef = round(max(widths, default=slot.ef("")))
        # The calibration knows neither texts, nor how a server's catalog has grown since.
        if records.store.shared or request.text is not None:
            ef = max(ef, DEFAULT_EF)
        self._candidates = Candidates(self._collection, aims, rules, ef, records.store.shared)

    def results(self) -> Results:
        return self._page()[0]

    def steps(
        self, steps: Sequence[SearchRequest]
    ) -> tuple[list[Goal], list[tuple[Results, list[bool]]]]:
        judged, goals = [], self._asked
        for step in steps:
            step = replace(step, describe=self._described())
            one = _Search(self._records, self._slot, step, self._encoder, self._origin)
            results, ranked = one._page()
            met = [all(goal.is_met(hit.listing.attributes) for goal in goals) for hit in ranked]
            judged.append((results, met))
        return goals, judged

    def _page(self) -> tuple[Results, list[Ranked]]:
        request, version, origin = self._request, self._version, self._origin
        one_per = OnePer(request.one_per, version, self._known_fields) if request.one_per else None
        screen = None
        if request.min_match is not None:
            screen = match_screen(self._collection, version, origin, request.min_match)
        names = self._described()

        ranking, depth = Ranking(self._rules, one_per, screen), request.offset + request.limit
        opening = OPENING_FOR_ONE_PER if one_per else OPENING
        fetched = self._candidates.fetch(opening, depth, ranking.settled)
        ranked = list(islice(ranking.hits(*fetched), depth))

        hits = []
        for hit in ranked[request.offset :]:
            attributes = {name: attribute_value(hit.listing.attributes[name]) for name in names}
            fields = only(hit.fields, request.visible)
            hits.append(Hit(hit.id, hit.score, fields, attributes, hit.match))
        notes = list(query_notes(request, origin, self._asked))
        notes += shortfall_notes(request, self._goals, ranked, self._rules, self._exists)
        notes += [CUT_SHORT] if self._candidates.cut_short else []
        own = origin.attributes
        query = {name: attribute_value(own[name]) for name in names if name in own}
        return Results(hits, self._slot.number, notes, query), ranked[request.offset :]

    def explanation(self) -> Json:
        depth, candidates = self._request.offset + self._request.limit, self._candidates
        variants = self._rules.variant_filter()
        first = candidates.queries(depth, variants, exact=True) if variants else []
        rest = candidates.queries(depth, self._rules.whole_filter())
        return {
            "version": self._slot.number,
            "method": "POST",
            "path": f"/collections/{self._slot.collection}/points/query/batch",
            "body": {"searches": [request_json(query) for query in (*first, *rest)]},
            "merge": [
                {"tier": tier, "shift": shift}
                for tier in ((0, 1) if first else (1,))
                for shift in self._shifts
            ],
        }

    def _described(self) -> list[str]:
        request = self._request
        probes = [goal.probe for goal in self._asked]
        probes += map(self._version.probe, (*listed(request.ignore), *listed(request.describe)))
        if request.one_per and (probe := probe_named(self._version, request.one_per)):
            probes.append(probe)
        return list(dict.fromkeys(probe.name for probe in probes))

    def _known_fields(self, fresh: bool) -> frozenset[str]:
        known, visible = self._records.fields(fresh), self._request.visible
        return known if visible is None else known & visible

    def _exists(self, conditions: list[Json]) -> bool:
        listings = {"must": conditions, "must_not": [{"has_id": [RETIRED]}]}
        return any(True for _ in self._collection.scroll(listings, False, limit=1))
