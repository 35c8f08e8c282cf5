"""What a result says about itself: what was guessed, and why it lacks what was asked for."""

from collections.abc import Iterator, Sequence

from steerable_search.model.request import SearchRequest
from steerable_search.search.goals import Exists, Goal
from steerable_search.search.origin import Origin
from steerable_search.search.ranking import Ranked
from steerable_search.search.rules import Rules

CUT_SHORT = "The search stopped after the nearest several thousand items. Narrow it with where."


def query_notes(request: SearchRequest, origin: Origin, goals: Sequence[Goal]) -> Iterator[str]:
    for name in dict.fromkeys(goal.probe.name for goal in goals):
        if (own := origin.attributes.get(name)) and not own.stated:
            yield f"The query's {name} is predicted: {own.shown} ({own.probability:.0%})."
    for goal in goals:
        if rare := [value for value in goal.strengths if value not in goal.probe.columns]:
            yield f"Too few photos to learn {', '.join(rare)}: only stated values are used."
        for value in goal.strengths:
            # A shop may mean to keep navy apart from blue, but hardly "dark red" from "not red".
            shades = (name for name in goal.probe.shades.get(value, ()) if value in name)
            if shade := next(shades, None):
                yield (
                    f'Names such as "{shade}" do not count as {value}. To fold them in,'
                    f" train {goal.probe.name} with --values."
                )
    if request.other_products and not origin.group:
        yield "The query has no group, so other-products leaves nothing out."


def shortfall_notes(
    request: SearchRequest,
    goals: Sequence[Goal],
    ranked: Sequence[Ranked],
    rules: Rules,
    exists: Exists,
) -> list[str]:
    """Say why no hit satisfies the terms. Qdrant is asked only then."""
    if any(all(goal.is_met(hit.listing.attributes) for goal in goals) for hit in ranked):
        return []
    allowed = rules.item_filter()
    if request.where and not ranked and not exists(allowed):
        return [
            "No other available item passes the filter. Give each condition by itself, and"
            ' several values as "size in S,M".'
        ]
    if not goals:
        if request.min_match:
            return ["No item is that likely to be the same product."]
        return ["No available item with another photo is left to show."]
    terms = " and ".join(map(str, goals))
    if exists([*rules.whole_filter(), *(goal.met_filter() for goal in goals)]):
        return [f"No hit satisfies {terms}: the items that do are too unlike the query."]
    nothing = f"Nothing else in the catalog{' that passes the filter' if request.where else ''}"
    if lacking := [goal for goal in goals if not exists([*allowed, goal.met_filter()])]:
        return [f"{nothing} satisfies {goal}." for goal in lacking]
    return [f"{nothing} satisfies {terms}{' at once' if goals[1:] else ''}."]
