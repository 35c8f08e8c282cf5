"""Fetch listings from Qdrant, best first, only as far as they are needed.

The ranking is a chain of rounds that never depend on the page that is asked for. So pages are cut
from one ranking, although HNSW finds other points when it is asked for more.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from steerable_search.query.aims import Aim
from steerable_search.query.request import MAX_DEPTH
from steerable_search.query.rules import Rules
from steerable_search.records.listings import SHOWN
from steerable_search.store.interface import Collection, Json, Point, Query

DEEP = MAX_DEPTH + 200
# The opening rounds each start from the top, and so can share a request.
OPENING = (24, 96, 400, DEEP)
OPENING_FOR_ONE_PER = (160,)
# Each later round leaves out what is settled, and so gets past a photo that thousands share.
LATER_ROUNDS = 5
MAX_VARIANTS = 200


class Candidate(NamedTuple):
    score: float
    point: str  # its id, if ids were asked for
    shown: str


class Candidates:
    def __init__(
        self,
        search: Collection,
        aims: Sequence[Aim],
        rules: Rules,
        ef: int,
        remote: bool,
        ids: bool,
    ) -> None:
        self._search, self._aims, self._rules = search, aims, rules
        self._ef, self._remote, self._ids = ef, remote, ids
        self.cut_short = False  # whether the rounds ended before the catalog did

    def fetch(
        self, opening: Sequence[int], needed: int, settled: Callable[[], list[Json]]
    ) -> tuple[list[Candidate], Iterator[list[Candidate]]]:
        """Return the query's variants, and the rounds. One request brings what is sure to be used.

        `settled` gives conditions that leave out what the rounds so far have decided.
        """
        sure = opening[: 1 + sum(size < 1.5 * needed for size in opening)]
        queries = [query for size in sure for query in self._opening(size)]
        if own := self._rules.group_filter():
            queries += self.queries(MAX_VARIANTS, own, exact=True)
        found, width = self._search.query(queries), len(self._aims)
        answers = [found[start : start + width] for start in range(0, len(found), width)]
        variants = self._merged(answers.pop(), math.inf)[0] if own else []
        return variants, self._rounds(opening, answers, settled)

    def queries(self, limit: int, conditions: Sequence[Json], exact: bool = False) -> list[Query]:
        queries = []
        for aim in self._aims:
            must = [*conditions, *aim.conditions]
            filter = {"must": must} if must else None
            ef = max(self._ef, limit)
            queries.append(
                Query(aim.vector, aim.using, limit, filter, (SHOWN,), ef, exact, self._ids)
            )
        return queries

    def _opening(self, size: int) -> list[Query]:
        # In process, HNSW is fastest with no filter, and one more round is cheap. On a server,
        # one more round is a round trip.
        whole = self._remote or size == DEEP
        return self.queries(size, self._rules.whole_filter() if whole else self._rules.where())

    def _rounds(
        self,
        opening: Sequence[int],
        answers: list[list[list[Point]]],
        settled: Callable[[], list[Json]],
    ) -> Iterator[list[Candidate]]:
        for number, size in enumerate([*opening, *[DEEP] * LATER_ROUNDS]):
            if number < len(answers):
                found = answers[number]
            elif number < len(opening):
                found = self._search.query(self._opening(size))
            else:
                rest = [*self._rules.whole_filter(), *settled()]
                found = self._search.query(self.queries(size, rest))
            candidates, floor = self._merged(found, size)
            # Points that were cut off may tie with the last one, so ties wait for a deeper round.
            floor = floor if size == DEEP else math.nextafter(floor, math.inf)
            yield [candidate for candidate in candidates if candidate.score >= floor]
            if all(len(points) < size for points in found):
                return
        self.cut_short = True

    def _merged(self, found: list[list[Point]], size: float) -> tuple[list[Candidate], float]:
        """Merge the aims' answers. Also return the score below which some may be missing."""
        candidates, floor = [], -math.inf
        for aim, points in zip(self._aims, found, strict=True):
            shift = aim.shift
            candidates += [Candidate(p.score + shift, p.id, p.payload[SHOWN]) for p in points]
            if len(points) >= size:
                floor = max(floor, points[-1].score + shift)
        return sorted(candidates, reverse=True) if len(found) > 1 else candidates, floor
