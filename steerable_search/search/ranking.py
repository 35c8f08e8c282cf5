"""From candidates to hits: one item for each photo, known variants first, ties by id."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from operator import attrgetter, itemgetter

from steerable_ingest.item import Fields
from steerable_search.search.candidates import Candidate
from steerable_search.search.one_per import OnePer
from steerable_search.search.rules import Rules
from steerable_search.storage.listings import SHOWN, Listing, read_listing
from steerable_search.storage.qdrant.interface import Json, any_of

LEAD = 0.001  # of the last known variant over the best other hit


@dataclass(slots=True)
class Ranked:
    id: str
    score: float
    fields: Fields
    listing: Listing
    point: str
    match: float | None = None


# Takes one round's hits, and returns those to keep. Keeping none ends the ranking.
Screen = Callable[[list[Ranked]], list[Ranked]]


class Ranking:
    def __init__(self, rules: Rules, one_per: OnePer | None, screen: Screen | None) -> None:
        self._rules, self._one_per, self._screen = rules, one_per, screen
        self._shown: set[str] = set()  # photos
        self._considered: set[str] = set()

    def hits(
        self, variants: Iterable[Candidate], rounds: Iterable[Iterable[Candidate]]
    ) -> Iterator[Ranked]:
        known = list(self._distinct(self._eligible(variants, self._rules.allows_variant)))
        others = self._others(rounds)
        best = next(others, None)
        # A known fact beats a guess. The lift only keeps the scores in the order of the hits.
        lift = max(0, best.score + LEAD - known[-1].score) if best and known else 0
        for hit in known:
            hit.score, hit.match = hit.score + lift, 1.0 if self._screen else None
            yield hit
        if best:
            yield best
            yield from others

    def settled(self) -> list[Json]:
        """Return conditions that leave out what can no longer be a hit."""
        done = [any_of("photo", sorted(self._considered))] if self._considered else []
        done += self._one_per.taken_filter() if self._one_per else []
        return [{"must_not": done}] if done else []

    def _others(self, rounds: Iterable[Iterable[Candidate]]) -> Iterator[Ranked]:
        ceiling = math.inf  # a wider round of HNSW may find what an earlier one missed
        for candidates in rounds:
            hits: Iterable[Ranked] = self._eligible(candidates, self._rules.allows)
            if self._screen and (hits := list(hits)) and not (hits := self._screen(hits)):
                return
            for hit in self._distinct(hits):
                hit.score = ceiling = min(hit.score, ceiling)
                yield hit

    def _eligible(
        self, candidates: Iterable[Candidate], allows: Callable[[Listing], bool]
    ) -> Iterator[Ranked]:
        each = None if self._one_per else 1  # one size may have a value that another has used up
        for score, tied in groupby(candidates, itemgetter(0)):
            hits = []
            for _, point in tied:
                listing = read_listing(point.payload[SHOWN])
                if listing.photo not in self._shown and allows(listing):
                    for id, fields in islice(self._rules.items(listing), each):
                        self._considered.add(listing.photo)
                        hits.append(Ranked(id, score, fields, listing, point.id))
            yield from sorted(hits, key=attrgetter("id")) if len(hits) > 1 else hits

    def _distinct(self, hits: Iterable[Ranked]) -> Iterator[Ranked]:
        shown, one_per = self._shown, self._one_per
        for hit in hits:
            photo = hit.listing.photo
            if photo not in shown and (not one_per or one_per.takes(hit.listing, hit.fields)):
                shown.add(photo)
                yield hit
