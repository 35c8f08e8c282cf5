"""Step 4: cut the page, and say what was guessed and why the page lacks what was asked for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from steerable_search.model.placeholders import PLACEHOLDER_HUB
from steerable_search.model.plan import Plan, Selected, Selection
from steerable_search.model.results import AttributeValue, Hit, Results
from steerable_search.model.version import Reading
from steerable_search.search.filters import exists, meets, satisfies
from steerable_search.storage.listings import only
from steerable_search.storage.qdrant.interface import Collection

GAP = 0.001  # between the last hit that is put first, and the next


def present(collection: Collection, plan: Plan, selection: Selection, version: int) -> Results:
    def described(readings: Mapping[str, Reading]) -> dict[str, AttributeValue]:
        return {
            name: {"value": each.shown, "probability": each.probability, "stated": each.stated}
            for name in plan.described
            if (each := readings.get(name))
        }

    visible = plan.request.visible
    hits = [
        Hit(hit.id, hit.score, only(hit.fields, visible), described(hit.attributes), hit.match)
        for hit in page(plan, selection)
    ]
    notes = [*_query_notes(plan), *_shortfall_notes(collection, plan, selection)]
    if not selection.is_final:
        notes.append(
            "The search stopped after the nearest several thousand items. Narrow it with where."
        )
    return Results(hits, version, notes, described(plan.origin.attributes))


def page(plan: Plan, selection: Selection) -> list[Selected]:
    hits = selection.others
    for first in (selection.lead, selection.variants):
        # The lift only keeps the scores in the order of the hits.
        lift = max(0, hits[0].score + GAP - first[-1].score) if first and hits else 0
        hits = [*(replace(hit, score=hit.score + lift) for hit in first), *hits]
    return hits[plan.request.offset :][: plan.request.limit]


def _query_notes(plan: Plan) -> Iterator[str]:
    yield from plan.origin.notes
    if plan.origin.is_outside and plan.request.min_match is not None:
        yield "The photo is too unlike the shop's own to tell which product it is. Drop min-match."
    if (plan.origin.hub or 0) > PLACEHOLDER_HUB / 2:
        yield "The query's photo is a placeholder that many products share, so it says little."
    for name in dict.fromkeys(term.probe.name for term in plan.terms):
        if (own := plan.origin.attributes.get(name)) and not own.stated:
            yield f"The query's {name} is predicted: {own.shown} ({own.probability:.0%})."
    for term in plan.terms:
        if rare := [value for value in term.strengths if value not in term.probe.columns]:
            yield f"Too few photos to learn {', '.join(rare)}: only stated values are used."
    if plan.request.other_products and not plan.origin.fields.get("group"):
        yield "The query has no group, so other-products leaves nothing out."


def _shortfall_notes(collection: Collection, plan: Plan, selection: Selection) -> list[str]:
    """Say why no hit satisfies the terms. Qdrant is asked only then."""
    request, eligibility = plan.request, plan.eligibility
    terms = [] if request.is_raw else plan.terms
    hits = [*selection.variants, *selection.lead, *selection.others]
    if any(satisfies(hit.attributes, terms) for hit in hits):
        is_short = selection.is_final and len(hits) < request.offset + request.limit
        hard = [term for term in terms if term.is_hard]
        if is_short and hard and not request.one_per and request.min_match is None:
            wanted = " and ".join(map(str, hard))
            filtered = " and pass the filter" if request.where or request.keep else ""
            return [f"There are no more hits that satisfy {wanted}{filtered}."]
        return []
    if request.where and not hits and not exists(collection, eligibility.in_scope):
        return [
            "No other available item passes the filter. Give each condition by itself, and"
            ' several values as "size in S,M".'
        ]
    if not terms:
        if request.min_match:
            return ["No item is that likely to be the same product."]
        return ["No available item with another photo is left to show."]
    wanted = " and ".join(map(str, terms))
    if exists(collection, [*eligibility.hit, *map(meets, terms)]):
        return [f"No hit satisfies {wanted}: the items that do are too unlike the query."]
    nothing = f"Nothing else in the catalog{' that passes the filter' if request.where else ''}"
    if lacking := [t for t in terms if not exists(collection, [*eligibility.in_scope, meets(t)])]:
        return [f"{nothing} satisfies {term}." for term in lacking]
    return [f"{nothing} satisfies {wanted}{' at once' if terms[1:] else ''}."]
