"""Fetch listings from Qdrant, best first, only as far as they are needed.

The ranking is a chain of rounds whose sizes never depend on the page that is asked for. So pages
are cut from one ranking, although HNSW finds other points when it is asked for more.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from steerable_search.query.aims import Aim
from steerable_search.query.request import MAX_DEPTH
from steerable_search.query.rules import Rules
from steerable_search.records.fields import ITEMS
from steerable_search.records.items import any_of
from steerable_search.records.listings import SHOWN
from steerable_search.store.interface import Collection, Json, Point, Query

# The first rounds leave most rules out of the filter, since HNSW is fastest and finds most
# without one. The deep rounds have them all, and so run dry only when the catalog does.
SHALLOW = (24, 160)
DEEP = MAX_DEPTH + 200
DEEP_ROUNDS = 3
MAX_VARIANTS = 200


class Candidate(NamedTuple):
    score: float
    point: str
    shown: str


class Candidates:
    def __init__(
        self, search: Collection, aims: Sequence[Aim], rules: Rules, ef: int, seen: set[str]
    ) -> None:
        """`seen` holds the photos that are settled. The caller adds to it between rounds."""
        self._search, self._aims, self._rules, self._ef, self._seen = search, aims, rules, ef, seen

    def fetch(self, needed: int, group: str) -> tuple[list[Candidate], Iterator[list[Candidate]]]:
        """Return the listings of a group, and the rounds. One request brings all that is sure to
        be needed."""
        sizes = [*SHALLOW, *[DEEP] * DEEP_ROUNDS]
        sure = 1 + sum(size < 1.5 * needed for size in SHALLOW)
        batches = [self._round(size) for size in sizes[:sure]]
        if group:
            own = [any_of(f"{ITEMS}[].group", [group]), *self._rules.narrow_filter()]
            batches.append(self.queries(MAX_VARIANTS, own, exact=True))
        found = self._search.query([query for batch in batches for query in batch])
        width = len(self._aims)
        answers = [found[start : start + width] for start in range(0, len(found), width)]
        variants = self._merged(answers.pop(), math.inf)[0] if group else []
        return variants, self._rounds(sizes, answers)

    def queries(self, limit: int, conditions: Sequence[Json], exact: bool = False) -> list[Query]:
        queries = []
        for aim in self._aims:
            must = [*conditions, *aim.conditions]
            filter = {"must": must} if must else None
            ef = max(self._ef, limit)
            queries.append(Query(aim.vector, aim.using, limit, filter, (SHOWN,), ef, exact))
        return queries

    def _round(self, size: int) -> list[Query]:
        if size != DEEP:
            return self.queries(size, self._rules.narrow_filter())
        unseen = [{"must_not": [any_of("photo", sorted(self._seen))]}] if self._seen else []
        return self.queries(size, [*self._rules.whole_filter(), *unseen])

    def _rounds(
        self, sizes: Sequence[int], answers: list[list[list[Point]]]
    ) -> Iterator[list[Candidate]]:
        for size in sizes:
            found = answers.pop(0) if answers else self._search.query(self._round(size))
            candidates, floor = self._merged(found, size)
            # Points that were cut off may tie with the last one, so ties wait for a later round.
            above = [candidate for candidate in candidates if candidate.score > floor]
            yield above or (candidates[:size] if size == DEEP else [])
            if floor == -math.inf:
                return

    def _merged(self, found: list[list[Point]], size: float) -> tuple[list[Candidate], float]:
        """Merge the aims' answers. Also return the score below which some may be missing."""
        candidates, floor = [], -math.inf
        for aim, points in zip(self._aims, found, strict=True):
            shift = aim.shift
            candidates += [Candidate(p.score + shift, p.id, p.payload[SHOWN]) for p in points]
            if len(points) >= size:
                floor = max(floor, points[-1].score + shift)
        return sorted(candidates, reverse=True) if len(found) > 1 else candidates, floor
