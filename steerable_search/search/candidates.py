"""Fetch listings from Qdrant, best first, only as far as they are needed.

The ranking is a chain of rounds that never depend on the page that is asked for. So pages are cut
from one ranking, although HNSW finds other points when it is asked for more.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import itemgetter

from steerable_search.model.request import MAX_DEPTH
from steerable_search.search.aims import Aim
from steerable_search.search.rules import Rules
from steerable_search.storage.listings import SHOWN
from steerable_search.storage.qdrant.interface import Answer, Collection, Json, Point, Query

DEEP = MAX_DEPTH + 200
# The opening rounds each start from the top, and so can share a request.
OPENING = (32, 160, 400, DEEP)
OPENING_FOR_ONE_PER = (160,)
# Each later round leaves out what is settled, and so gets past a photo that thousands share.
LATER_ROUNDS = 5
MAX_VARIANTS = 200
_PAYLOAD = (SHOWN,)

Candidate = tuple[float, Point]  # with its score as the ranking has it


class Candidates:
    def __init__(
        self, search: Collection, aims: Sequence[Aim], rules: Rules, ef: int, remote: bool
    ) -> None:
        self._search, self._aims, self._rules = search, aims, rules
        self._ef, self._remote = ef, remote
        self.cut_short = False  # whether the rounds ended before the catalog did

    def fetch(
        self, opening: Sequence[int], needed: int, settled: Callable[[], list[Json]]
    ) -> tuple[Iterable[Candidate], Iterator[Iterable[Candidate]]]:
        """Return the query's variants, and the rounds. One request brings what is sure to be used.

        `settled` gives conditions that leave out what the rounds so far have decided.
        """
        sure = 1 + sum(size < 1.5 * needed for size in opening[:-1]) if self._remote else 1
        queries = [query for number in range(sure) for query in self._opening(opening, number)]
        if own := self._rules.group_filter():
            queries += self.queries(MAX_VARIANTS, own, exact=True)
        found, width = self._search.query(queries), len(self._aims)
        answers = [found[start : start + width] for start in range(0, len(found), width)]
        variants = self._merged(answers.pop(), -math.inf) if own else ()
        return variants, self._rounds(opening, answers, settled)

    def queries(
        self, limit: int, conditions: Sequence[Json], exact: bool = False, along: Json | None = None
    ) -> list[Query]:
        # Hits beyond the first round lie further afield than the calibration went.
        queries, ef = [], max(self._ef if limit <= OPENING[0] else 2 * self._ef, limit)
        for aim in self._aims:
            must = [*conditions, *aim.conditions]
            filter, path = {"must": must} if must else None, None if aim.conditions else along
            queries.append(Query(aim.vector, aim.using, limit, filter, _PAYLOAD, ef, exact, path))
        return queries

    def _opening(self, opening: Sequence[int], number: int) -> list[Query]:
        """In process, HNSW is fastest and surest with no filter, so each round adds to it.

        On a server, one more round is a round trip.
        """
        size, rules = opening[number], self._rules
        if self._remote or size == DEEP:
            return self.queries(size, rules.whole_filter())
        if number == 0:
            return self.queries(size, rules.where())
        # Look-alikes that are stated to break a term can outnumber any round.
        if number == 1 and (goal := rules.linked_goal()):
            return self.queries(
                size, [{"must_not": [goal.broken_filter()]}], along=goal.met_filter()
            )
        return self.queries(size, rules.where() + rules.unbroken())

    def _rounds(
        self, opening: Sequence[int], answers: list[list[Answer]], settled: Callable[[], list[Json]]
    ) -> Iterator[Iterable[Candidate]]:
        for number, size in enumerate([*opening, *[DEEP] * LATER_ROUNDS]):
            if number < len(answers):
                found = answers[number]
            elif number < len(opening):
                found = self._search.query(self._opening(opening, number))
            else:
                rest = [*self._rules.whole_filter(), *settled()]
                found = self._search.query(self.queries(size, rest))
            cuts = [
                answer.scores[-1] + aim.shift
                for aim, answer in zip(self._aims, found, strict=True)
                if len(answer.scores) >= size
            ]
            floor = max(cuts) if cuts else -math.inf
            # Points that were cut off may tie with the last one, so ties wait for a deeper round.
            yield self._merged(found, floor if size == DEEP else math.nextafter(floor, math.inf))
            if not cuts:
                return
        self.cut_short = True

    def _merged(self, found: list[Answer], floor: float) -> Iterable[Candidate]:
        """Merge the aims' answers, down to a score below which some may be missing."""
        each = [_shifted(a, aim.shift, floor) for aim, a in zip(self._aims, found, strict=True)]
        return each[0] if len(each) == 1 else heapq.merge(*each, key=itemgetter(0), reverse=True)


def _shifted(answer: Answer, shift: float, floor: float) -> Iterator[Candidate]:
    for point in answer.points:
        if (score := point.score + shift) < floor:
            return
        yield score, point
