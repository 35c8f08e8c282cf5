"""One search, from its request to its results."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from steerable_search.errors import MissingCollectionError, NotFoundError, UsageError
from steerable_search.query.aims import formula_aims, steered_aims
from steerable_search.query.candidates import Candidates
from steerable_search.query.goals import Goal, kept_probe, resolve_goals
from steerable_search.query.origin import Origin, Retired, given_origin, stored_origin
from steerable_search.query.ranking import Ranked, Ranking, one_for_each
from steerable_search.query.request import SearchRequest, listed
from steerable_search.query.results import Hit, Results, attribute_value
from steerable_search.query.rules import Rules
from steerable_search.query.where import known_field
from steerable_search.records.fields import only
from steerable_search.records.manifest import Slot
from steerable_search.records.records import Records
from steerable_search.store import request_json
from steerable_search.store.interface import Json
from steerable_search.version import STEER

if TYPE_CHECKING:
    from steerable_ingest.encoders.encoder import ImageEncoder

Encoder = Callable[[], "ImageEncoder"]
T = TypeVar("T")


def search(records: Records, request: SearchRequest, encoder: Encoder) -> Results:
    return _on_one_version(
        records, request, lambda slot: _Search(records, slot, request, encoder).results()
    )


def search_steps(
    records: Records, request: SearchRequest, steps: Sequence[SearchRequest], encoder: Encoder
) -> tuple[list[Goal], list[tuple[Results, list[bool]]]]:
    """Return a request's goals, and for each variation of it, which of the hits meet them all."""
    return _on_one_version(
        records, request, lambda slot: _Search(records, slot, request, encoder).steps(steps)
    )


def _on_one_version(records: Records, request: SearchRequest, answer: Callable[[Slot], T]) -> T:
    """Answer from one version, whatever is switched meanwhile."""
    while True:
        slot = _slot(records, request)
        try:
            return answer(slot)
        except (Retired, MissingCollectionError):
            records.refresh()
            if _slot(records, request) == slot:
                raise


def explain(records: Records, request: SearchRequest, encoder: Encoder) -> Json:
    """Return the one Qdrant request that gives this page to a client with no library."""
    records.refresh()
    return _Search(records, _slot(records, request), request, encoder).explanation()


def _slot(records: Records, request: SearchRequest) -> Slot:
    # A search by id learns of a new live version as it looks up its item.
    by_id = request.item is not None and request.version != "previous"
    manifest = records.manifest if by_id else records.refresh()
    if request.version != "previous":
        return manifest.live
    if manifest.previous is None:
        raise NotFoundError("there is no previous version: this catalog has not been trained.")
    return manifest.previous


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
        self._goals = resolve_goals(request, version, origin, lambda each: self._exists([each]))
        # The plain formula only moves the query: it knows neither labels nor groups.
        self._binding = [] if raw or plain else self._goals
        if raw:
            aims = formula_aims(version, origin, [] if plain else self._goals, request.alpha or 0)
        else:
            aims = steered_aims(request, version, origin, self._binding)
        firm = [goal for goal in self._binding if goal.firm]
        self._rules = Rules(request, version, origin, firm, self._known_fields)
        self._ranking = Ranking(origin, self._binding, self._rules)
        # Strong or many terms lead far from any stored vector, where HNSW needs a wider search.
        push = sum(max(goal.strengths.values()) for goal in self._binding)
        ef = round(slot.ef * min(4, max(1, push)) ** 0.5)
        self._candidates = Candidates(self._collection, aims, self._rules, ef, self._ranking.seen)

    def results(self) -> Results:
        return self._page()[0]

    def steps(
        self, steps: Sequence[SearchRequest]
    ) -> tuple[list[Goal], list[tuple[Results, list[bool]]]]:
        judged = []
        for step in steps:
            step = replace(step, describe=self._described())
            one = _Search(self._records, self._slot, step, self._encoder, self._origin)
            results, ranked = one._page()
            met = [all(goal.is_met(hit.listing) for goal in self._goals) for hit in ranked]
            judged.append((results, met))
        return self._goals, judged

    def _page(self) -> tuple[Results, list[Ranked]]:
        request = self._request
        depth = request.offset + request.limit
        names = self._described()
        ranked = list(islice(self._ranked(depth), depth))
        hits = []
        for hit in ranked[request.offset :]:
            attributes = {name: attribute_value(hit.listing.attributes[name]) for name in names}
            hits.append(
                Hit(hit.id, hit.score, only(hit.fields, request.visible), attributes, hit.match)
            )
        own = self._origin.attributes
        query = {name: attribute_value(own[name]) for name in names if name in own}
        notes = list(self._notes(ranked))
        return Results(hits, self._slot.number, notes, query), ranked[request.offset :]

    def explanation(self) -> Json:
        depth = self._request.offset + self._request.limit
        queries = self._candidates.queries(depth, self._rules.whole_filter())
        return {
            "version": self._slot.number,
            "method": "POST",
            "path": f"/collections/{self._slot.collection}/points/query/batch",
            "body": {"searches": [request_json(query) for query in queries]},
        }

    def _known_fields(self, fresh: bool) -> frozenset[str]:
        known, visible = self._records.fields(fresh), self._request.visible
        return known if visible is None else known & visible

    def _ranked(self, depth: int) -> Iterator[Ranked]:
        request = self._request
        group = self._origin.group if self._binding and not request.other_products else ""
        screen = None if request.min_match is None else self._likely_matches
        if screen and not self._version.identity.match:
            raise UsageError(
                "min-match is calibrated on groups with several photos, and this version had too"
                " few. Ingest a group column, and train a probe with --refit."
            )
        hits = self._ranking.hits(*self._candidates.fetch(depth, group), screen)
        return one_for_each(hits, self._key(request.one_per)) if request.one_per else hits

    def _key(self, name: str) -> Callable[[Ranked], object]:
        if probe := kept_probe(self._version, name):
            return lambda hit: hit.listing.attributes[probe.name].value
        name = known_field(name, self._known_fields)
        spelled = str if name == "group" else lambda value: str(value).casefold()
        return lambda hit: spelled(hit.fields[name]) if name in hit.fields else None

    def _likely_matches(self, hits: list[Ranked]) -> list[Ranked] | None:
        origin, fold, match = self._origin, self._version.fold, self._version.identity.match
        assert match
        points = self._collection.retrieve([hit.point for hit in hits], False, [STEER])
        vectors = {point.id: point.vectors[STEER] for point in points}
        for hit in hits:
            if origin.group and hit.listing.group == origin.group:
                hit.match = 1.0
            elif (vector := vectors.get(hit.point)) is not None:
                hub = fold.hub(vector)  # a photo from outside is taken to be as crowded as its hit
                hubs = hub + (hub if origin.hub is None else origin.hub)
                hit.match = round(
                    match.probability(float(origin.vector @ fold.identity(vector)), hubs), 3
                )
        likely = [hit for hit in hits if (hit.match or 0) >= (self._request.min_match or 0)]
        return likely if likely or not hits else None

    def _described(self) -> list[str]:
        request, version = self._request, self._version
        names = [goal.probe.name for goal in self._goals]
        names += [
            version.probe(n).name for n in (*listed(request.ignore), *listed(request.describe))
        ]
        if request.one_per and (probe := kept_probe(version, request.one_per)):
            names.append(probe.name)
        return list(dict.fromkeys(names))

    def _notes(self, ranked: list[Ranked]) -> Iterator[str]:
        request, own = self._request, self._origin.attributes
        for name in dict.fromkeys(goal.probe.name for goal in self._goals):
            if name in own and not own[name].stated:
                guess = own[name]
                yield f"The query's {name} is predicted: {guess.shown} ({guess.probability:.0%})."
        for goal in self._binding:
            if rare := [value for value in goal.strengths if value not in goal.probe.columns]:
                yield f"Too few photos to learn {', '.join(rare)}: only stated values are used."
        unmet = [g for g in self._binding if not any(g.is_met(hit.listing) for hit in ranked)]
        yield from map(self._unmet_note, unmet)
        if not unmet and not any(
            all(g.is_met(hit.listing) for g in self._binding) for hit in ranked
        ):
            yield "No hit satisfies all the terms at once." if ranked else self._empty_note()
        if request.other_products and not self._origin.group:
            yield "The query has no group, so other-products leaves nothing out."

    def _unmet_note(self, goal: Goal) -> str:
        if self._exists([*self._rules.whole_filter(), goal.met_filter()]):
            return f"No hit satisfies {goal}: the items that do are too unlike the query."
        among = " that passes the filter" if self._request.where else ""
        return f"Nothing in the catalog{among} satisfies {goal}, apart from any item left out."

    def _empty_note(self) -> str:
        if self._request.min_match:
            return "No item is that likely to be the same product."
        if self._request.where:
            return 'No available item passes the filter. For one of several values: "size in S,M".'
        return "The catalog has no other available item."

    def _exists(self, conditions: list[Json]) -> bool:
        return any(True for _ in self._collection.scroll({"must": conditions}, False, limit=1))
