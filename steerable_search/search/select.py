"""Step 3: from candidates to hits. One item stands for each photo, and ties go by id."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import attrgetter

from steerable_ingest.item import Fields
from steerable_search.model.plan import Plan, Selected, Selection
from steerable_search.model.version import STEER
from steerable_search.search.filters import passes
from steerable_search.search.retrieve import Candidates
from steerable_search.storage.listings import Listing, item_view, read_listing
from steerable_search.storage.qdrant.interface import Point

UNLIKELY_IN_A_ROW = 32  # candidates, after which `min_match` looks no further


def select(plan: Plan, candidates: Candidates, earlier: Selection) -> Selection:
    """Return the ranking with these candidates added."""
    request, others = plan.request, candidates.others
    selection = replace(earlier, photos=set(earlier.photos), values=set(earlier.values))
    selection.variants = [*earlier.variants, *_hits(plan, candidates.variants, selection)]
    first = _hits(plan, candidates.lead, selection)
    selection.lead, selection.is_final = [*earlier.lead, *first], candidates.are_all
    if (least := request.min_match) is not None:
        likely = [_match(plan, point) >= least for point in others]
        selection.is_final |= len(likely) >= UNLIKELY_IN_A_ROW and not any(
            likely[-UNLIKELY_IN_A_ROW:]
        )
        others = [point for point, keep in zip(others, likely, strict=True) if keep]

    # The scores of those depend on the best other hit, so there is always one.
    wanted = max(1, request.offset + request.limit - len(selection.variants + selection.lead))
    hits = selection.others = list(earlier.others)
    for hit in islice(_hits(plan, others, selection), wanted - len(hits)):
        if hits:  # a wider pool may hold what HNSW missed in a narrower one
            hit.score = min(hit.score, hits[-1].score)
        hits.append(hit)
    selection.is_final |= len(hits) == wanted
    return selection


def _hits(plan: Plan, points: Sequence[Point], selection: Selection) -> Iterator[Selected]:
    """Yield the hits among some points, and note their photos and values in `selection`."""
    settled, shown = set(selection.photos), set()
    each = None if plan.one_per else 1  # one size may have a value that another has used up
    for score, tied in groupby(points, attrgetter("score")):
        items = [
            (id, fields, listing, point)
            for point in tied
            if (listing := read_listing(point)).photo not in settled
            for id, fields in islice(_eligible_items(plan, listing), each)
        ]
        for id, fields, listing, point in sorted(items, key=lambda item: item[0]):
            selection.photos.add(listing.photo)
            if listing.photo in shown:
                continue
            if plan.one_per and (value := _one_per_value(plan, listing, fields)) is not None:
                if value in selection.values:
                    continue
                selection.values.add(value)
            shown.add(listing.photo)
            match = None if plan.request.min_match is None else _match(plan, point)
            yield Selected(id, score, fields, listing.attributes, match)


def _eligible_items(plan: Plan, listing: Listing) -> Iterator[tuple[str, Fields]]:
    conditions, named = plan.eligibility.item, plan.eligibility.item_fields
    for id, fields in listing.items():
        if len(listing.own) > 1:  # Qdrant has checked an only item
            view = item_view(id, {name: fields[name] for name in named if name in fields})
            if not all(passes(condition, view) for condition in conditions):
                continue
        yield id, fields


def _one_per_value(plan: Plan, listing: Listing, fields: Fields) -> object:
    if plan.one_per in listing.attributes:
        return listing.attributes[plan.one_per].value
    value = fields.get(plan.one_per)
    return value if value is None or plan.one_per == "group" else str(value).casefold()


def _match(plan: Plan, point: Point) -> float:
    """Return how likely a listing is to be the query's product."""
    origin, layout, model = plan.origin, plan.version.layout, plan.version.identity.match
    assert model
    listing, group = read_listing(point), origin.fields.get("group")
    if group and listing.group:  # the catalog knows
        return float(listing.group == group)
    if origin.is_outside or (origin.category and listing.category not in (None, origin.category)):
        return 0.0
    vector = point.vectors[STEER]
    hub = layout.hub(vector)  # an uploaded photo is taken to be as crowded as its hit
    hubs = hub + (hub if origin.hub is None else origin.hub)
    return round(model.probability(float(origin.vector @ layout.identity(vector)), hubs), 3)
