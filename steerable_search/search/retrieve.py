"""Step 2: fetch a bounded list of candidates from Qdrant, best first.

HNSW finds what is near the query, but loses its way under a filter that leaves out the query's
surroundings. So it never sees the filter. It fetches a pool of the nearest listings, which is then
filtered. If too few pass, the pool is widened, and in the end all that pass are scanned.

The pools never depend on the page that is asked for, so all pages are cut from one ranking.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter

from steerable_probes.score import LEAD, LEAD_GAP
from steerable_search.model.plan import Filter, Plan, Selection, VectorQuery
from steerable_search.model.request import MAX_DEPTH
from steerable_search.model.version import STEER
from steerable_search.storage.listings import SHOWN, value_key
from steerable_search.storage.manifest import Slot
from steerable_search.storage.qdrant.interface import Answer, Collection, Json, Point, Query, any_of
from steerable_search.storage.qdrant.rest import request_json

POOLS = (32, 256, 2048, None)  # None is the whole catalog
SPARE = 2  # beyond the page: one to tell whether its last hit ties, and one that is dropped
MAX_LIMIT = MAX_DEPTH + 200
LEAD_EF = 96  # a gentle query stays near its origin
LIMIT_FOR_CAROUSELS = 64  # one_per and min_match drop most of what they are given
MAX_FETCHED = 6000  # candidates, after which a search gives up


@dataclass(frozen=True, slots=True)
class Round:
    pools: Sequence[int | None]
    limit: int
    fetched: int | None = None  # candidates so far; None in the first round


@dataclass(frozen=True, slots=True)
class Candidates:
    variants: list[Point]
    lead: list[Point]
    others: list[Point]  # pool by pool, and within each by score
    are_all: bool  # whether the catalog has no more


def first_round(plan: Plan) -> Round | None:
    """Ask in one request for all the pools that the page is sure to need."""
    request = plan.request
    limit = request.offset + request.limit + SPARE
    if plan.one_per or request.min_match is not None:
        return Round(POOLS[1:2], max(limit, LIMIT_FOR_CAROUSELS))
    too_small = sum(pool < 1.2 * limit for pool in POOLS if pool)
    return Round(POOLS[: too_small + 1], limit)


def retrieve(
    collection: Collection, plan: Plan, round: Round, selection: Selection
) -> tuple[Candidates, Round | None]:
    """Also return the round to ask for if these are too few."""
    hit, variant, is_first = plan.eligibility.hit, plan.eligibility.variant, round.fetched is None
    conditions = [*hit, *_unsettled(plan, selection)]
    batches = [
        _queries(plan, plan.queries if is_first and variant else [], variant, MAX_LIMIT, None),
        _queries(plan, plan.lead if is_first else [], plan.eligibility.lead, LEAD, POOLS[0]),
        *(_queries(plan, plan.queries, conditions, round.limit, pool) for pool in round.pools),
    ]
    found = iter(collection.query([query for batch in batches for query in batch]))
    of_variants, of_lead, *answers = [[next(found) for _ in batch] for batch in batches]
    variants, lead = _by_score(plan.queries, of_variants), _by_score(plan.lead, of_lead)
    lead = [point for point in lead[:LEAD] if point.score > lead[0].score - LEAD_GAP]

    others: list[Point] = []
    fetched = (round.fetched or 0) + max(len(answer.points) for answer in answers[-1])
    for pool, of_pool in zip(round.pools, answers, strict=True):
        points, limiting = _merged(plan, of_pool)
        others += points
        if limiting is None:
            return Candidates(variants, lead, others, are_all=True), None
        if len(limiting.points) == round.limit:  # the pool has more, which go before a wider one's
            following = Round([pool], min(8 * round.limit, MAX_LIMIT), fetched)
            break
        following = Round([POOLS[POOLS.index(pool) + 1]], round.limit, fetched)
    candidates = Candidates(variants, lead, others, are_all=False)
    return candidates, following if fetched < MAX_FETCHED else None


def explanation(collection: Collection, slot: Slot, plan: Plan) -> Json:
    """One request cannot widen its pool, so under a `where` it scans."""
    request, eligibility = plan.request, plan.eligibility
    depth = request.offset + request.limit
    lead = retrieve(collection, plan, Round(POOLS[:1], 1), Selection())[0].lead
    pool = None if request.where else max(depth, POOLS[0])
    tiers = [
        (plan.queries if eligibility.variant else [], eligibility.variant, depth, None),
        (plan.lead if lead else [], eligibility.lead, LEAD, pool),
        (plan.queries, eligibility.hit, depth, pool),
    ]
    searches, merge = [], []
    for number, tier in enumerate(tiers):
        for each, query in zip(tier[0], _queries(plan, *tier), strict=True):
            searches.append(request_json(query))
            merge.append({"tier": number, "shift": each.shift})
            if tier[0] is plan.lead:  # where the first places end
                searches[-1]["score_threshold"] = lead[-1].score - each.shift - 1e-5
    return {
        "version": slot.number,
        "method": "POST",
        "path": f"/collections/{slot.collection}/points/query/batch",
        "body": {"searches": searches},
        "merge": merge,
    }


def _queries(
    plan: Plan,
    each_of: Sequence[VectorQuery],
    conditions: Sequence[Filter],
    limit: int,
    pool: int | None,
) -> list[Query]:
    vectors = [] if plan.request.min_match is None else [STEER]
    ef, queries = pool and _ef(plan, pool), []
    if ef and each_of is plan.lead:
        ef = min(ef, LEAD_EF)
    for each in each_of:
        must = [*conditions, *each.conditions]
        filter = {"must": must} if must else None
        queries.append(Query(each.vector, each.using, limit, filter, [SHOWN], vectors, pool, ef))
    return queries


def _ef(plan: Plan, pool: int) -> int:
    """The calibration is for one page, and the rest of a pool lies further out."""
    return max(pool, round(plan.hnsw_ef * (pool / POOLS[0]) ** 0.75))


def _unsettled(plan: Plan, selection: Selection) -> list[Filter]:
    """Leave out what can no longer be a hit, such as a photo that thousands share."""
    settled = [any_of("photo", sorted(selection.photos))] if selection.photos else []
    probe = plan.version.probes.get(plan.one_per)
    if selection.values and probe and probe.attribute.kind in ("one-of", "yes-no"):
        taken = [v[0] for v in selection.values if isinstance(v, tuple) and len(v) == 1]
        settled.append(any_of(value_key(probe.name), sorted(taken)))
    return [{"must_not": settled}] if settled else []


def _merged(plan: Plan, answers: Sequence[Answer]) -> tuple[list[Point], Answer | None]:
    """Merge the answers to the plan's queries, down to the score below which some may be missing.

    Also return the answer that ends at that score, unless all are whole.
    """
    points, floor, limiting = _by_score(plan.queries, answers), -math.inf, None
    for answer in answers:
        last = answer.points[-1].score if answer.points else math.inf
        if not answer.is_whole and last > floor:
            floor, limiting = last, answer
    # What was left out may tie with the last point, so that one waits for a larger round if any.
    if limiting and len(limiting.points) < MAX_LIMIT:
        floor = math.nextafter(floor, math.inf)
    return [point for point in points if point.score >= floor], limiting


def _by_score(queries: Sequence[VectorQuery], answers: Sequence[Answer]) -> list[Point]:
    """Shift the scores to the ranking's own, which different queries have in common."""
    for query, answer in zip(queries, answers, strict=False):  # a later round asks for fewer
        for point in answer.points:
            point.score += query.shift
    points = (point for answer in answers for point in answer.points)
    return sorted(points, key=attrgetter("score"), reverse=True)
