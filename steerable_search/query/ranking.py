"""From candidates to hits: one item for each photo, known variants first, ties by id."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

from steerable_ingest.item import Fields
from steerable_search.query.candidates import Candidate
from steerable_search.query.goals import Goal
from steerable_search.query.origin import Origin
from steerable_search.query.rules import Rules
from steerable_search.records.listings import Listing, read_listing

LEAD = 0.001  # of the last known variant over the best other hit


@dataclass(slots=True)
class Ranked:
    id: str
    score: float
    fields: Fields
    listing: Listing
    point: str
    match: float | None = None


# Takes one round's hits, and returns those to keep, or None to end the ranking.
Screen = Callable[[list[Ranked]], list[Ranked] | None]


class Ranking:
    def __init__(self, origin: Origin, goals: Sequence[Goal], rules: Rules) -> None:
        self._origin, self._goals, self._rules = origin, goals, rules
        self.seen: set[str] = set()  # photos that are ranked, or never can be

    def hits(
        self,
        variants: Iterable[Candidate],
        rounds: Iterable[list[Candidate]],
        screen: Screen | None = None,
    ) -> Iterator[Ranked]:
        known = list(self._picked(variants, self._is_known_variant))
        self.seen.update(filter(None, [self._origin.photo]))
        others = self._others(rounds, screen)
        best = next(others, None)
        # A known fact beats a guess. The lift only keeps the scores in the order of the hits.
        lift = max(0, best.score + LEAD - known[-1].score) if best and known else 0
        for hit in known:
            hit.score, hit.match = hit.score + lift, 1.0 if screen else None
            yield hit
        if best:
            yield best
            yield from others

    def _others(self, rounds: Iterable[list[Candidate]], screen: Screen | None) -> Iterator[Ranked]:
        for candidates in rounds:
            hits: Iterable[Ranked] | None = self._picked(candidates)
            if screen and (hits := screen(list(hits or ()))) is None:
                return
            yield from hits or ()

    def _picked(
        self, candidates: Iterable[Candidate], wanted: Callable[[Listing], bool] | None = None
    ) -> Iterator[Ranked]:
        seen, pick = self.seen, self._rules.pick
        for score, tied in groupby(candidates, itemgetter(0)):
            hits = []
            for _, point, shown in tied:
                listing = read_listing(shown)
                if listing.photo in seen or (wanted and not wanted(listing)):
                    continue
                if item := pick(listing):
                    hits.append(Ranked(item[0], score, item[1], listing, point))
            for hit in sorted(hits, key=lambda hit: hit.id) if len(hits) > 1 else hits:
                if hit.listing.photo not in seen:
                    seen.add(hit.listing.photo)
                    yield hit

    def _is_known_variant(self, listing: Listing) -> bool:
        origin = self._origin
        if not all(goal.is_met(listing) for goal in self._goals):
            return False
        # Colors may share the query's photo. Unless stated to differ, such an item is a size.
        return listing.photo != origin.photo or any(
            (reading := listing.attributes[goal.probe.name]).stated
            and origin.attributes[goal.probe.name].stated
            and reading != origin.attributes[goal.probe.name]
            for goal in self._goals
        )


def one_for_each(hits: Iterable[Ranked], key: Callable[[Ranked], object]) -> Iterator[Ranked]:
    """Keep the first hit of each key. Hits without one are all kept."""
    taken = set()
    for hit in hits:
        value = key(hit)
        if value is None or value not in taken:
            taken.add(value)
            yield hit
