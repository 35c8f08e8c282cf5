"""Who may be a hit, stated once, as Qdrant filters. `passes` applies one to a single value."""

import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from steerable_probes.score import Doubt
from steerable_search.errors import UsageError
from steerable_search.model.plan import Eligibility, Filter, Origin, ResolvedTerm
from steerable_search.model.request import SearchRequest, listed
from steerable_search.model.version import Reading, Version
from steerable_search.search.where import KnownFields, WhereReader
from steerable_search.storage.listings import (
    DOUBTS,
    GROUPS,
    ITEMS,
    RETIRED,
    STATED,
    Listing,
    attribute_view,
    doubted_term,
    listing_key,
    shade_term,
    value_key,
)
from steerable_search.storage.qdrant.interface import Collection, any_of

_BOUNDS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def eligibility(
    request: SearchRequest,
    version: Version,
    origin: Origin,
    terms: Sequence[ResolvedTerm],
    excluded: Sequence[Listing],
    known: KnownFields,
) -> Eligibility:
    kept = [name for name in listed(request.keep) if not version.probe_named(name)]
    # A cell that lists categories also lists collections, such as "Tees, Sale".
    is_listed = origin.category and version.category and version.category.stated_in.is_list
    cells = [name for name in kept if not (is_listed and version.is_category(name))]
    item, named = _item_conditions(request, cells, origin, known)
    group = [any_of(GROUPS, [str(origin.fields["group"])])] if origin.fields.get("group") else []
    own_photo = [any_of("photo", [origin.photo])] if origin.photo else []

    in_scope: list[Filter] = [{"nested": {"key": ITEMS, "filter": {"must": item}}}] if item else []
    in_scope += _none_of([*_sizes_of(excluded), *(group if request.other_products else [])])
    if cells != kept and request.strength:
        in_scope.append(any_of("category", [str(origin.category)]))
    own, hard = attribute_view(origin.attributes), [term for term in terms if term.is_hard]
    # The query's variants are like it in what does not vary, whatever their photos seem to show.
    unwanted = [
        {"must": group, "must_not": [{"must": [any_of(STATED, [term.probe.name]), meets(term)]}]}
        for term in hard
        if group and not term.probe.calibration.varies and not passes(meets(term), own)
    ]
    if hard and origin.category:
        is_in_category = any_of("category", [origin.category, ""])
        unwanted.append({"must_not": [is_in_category, {"must": list(map(meets, hard))}]})
    hit, lead = (
        in_scope + _none_of([*own_photo, *unwanted, *(_misses(term, most) for term in hard)])
        for most in (Doubt.SOME if request.min_match is None else Doubt.MUCH, Doubt.MUCH)
    )

    variant = []
    if (terms or request.min_match is not None) and group and not request.other_products:
        # Colors may share the query's photo. Unless stated to differ there, such an item is a size.
        changed = [
            t.probe.name for t in terms if passes(_stated_otherwise(t.probe.name, meets(t)), own)
        ]
        differs = [any_of(STATED, changed)] if changed else []
        sizes = [{"must": [photo], "must_not": differs} for photo in own_photo]
        variant = [*group, *map(meets, terms), *in_scope, *_none_of(sizes + unwanted)]
    return Eligibility(item, named, in_scope, hit, lead, variant)


def meets(term: ResolvedTerm) -> Filter:
    """Match the listings that meet a term, as stated or else as predicted."""
    key = value_key(term.probe.name)
    if term.number is not None:
        return {"key": key, "range": {"gt" if term.toward else "lt": term.number}}
    shades = map(shade_term, term.strengths if term.probe.recipe.shades_of else ())
    has = any_of(key, [*term.strengths, *shades])
    return has if term.toward else {"must_not": [has]}


def _misses(term: ResolvedTerm, most: Doubt) -> Filter:
    """Match the listings that are stated to miss a term, or more doubtful than `most`."""
    name, toward = term.probe.name, term.toward
    doubts = [doubt for doubt in Doubt if doubt <= most] if toward else [Doubt.MISS]
    doubted = any_of(
        DOUBTS, [doubted_term(name, v, toward, d) for v in term.strengths for d in doubts]
    )
    if toward:
        return {"must_not": [meets(term), doubted]}
    return {"should": [any_of(STATED, [name]), doubted], "must_not": [meets(term)]}


def satisfies(attributes: Mapping[str, Reading], terms: Sequence[ResolvedTerm]) -> bool:
    return passes({"must": list(map(meets, terms))}, attribute_view(attributes))


def exists(collection: Collection, conditions: Sequence[Filter]) -> bool:
    listings = {"must": conditions, "must_not": [{"has_id": [RETIRED]}]}
    return any(True for _ in collection.scroll(listings, False, limit=1))


def passes(condition: Filter, view: Mapping[str, Any]) -> bool:
    """Qdrant says that some item of a listing passes, but not which."""
    if "key" in condition or "is_empty" in condition:
        found = view.get(condition.get("is_empty", condition)["key"])
        values = [] if found is None else found if isinstance(found, list) else [found]
        if test := condition.get("match"):
            return any(value in test.get("any", [test.get("value")]) for value in values)
        if bounds := condition.get("range"):
            return any(all(_BOUNDS[b](n, limit) for b, limit in bounds.items()) for n in values)
        return not values
    for clause, parts in condition.items():
        if clause == "min_should":
            holds = sum(passes(part, view) for part in parts["conditions"]) >= parts["min_count"]
        else:
            each = [passes(part, view) for part in parts]
            holds = all(each) if clause == "must" else any(each) == (clause == "should")
        if not holds:
            return False
    return True


def _item_conditions(
    request: SearchRequest, kept: Sequence[str], origin: Origin, known: KnownFields
) -> tuple[list[Filter], set[str]]:
    """Return what must hold of one and the same item, and the fields that this reads."""
    conditions, named = [], set[str]()
    if request.where or kept:
        reader = WhereReader(known)
        conditions, named = reader.read(request.where or []), reader.fields
        for name in map(reader.field, kept if request.strength else []):
            if (value := origin.fields.get(name)) is None:
                raise UsageError(
                    f'cannot keep "{name}": the query does not state it, and no probe predicts it.'
                    f" Train one with: steer probe train {name}"
                )
            conditions.append(reader.equals(name, value if isinstance(value, list) else [value]))
    if not request.include_unavailable and "available" not in named:
        conditions.append({"key": "available", "match": {"value": True}})
    return conditions, named | {"available"}


def _sizes_of(listings: Sequence[Listing]) -> list[Filter]:
    """Match what has the photo and group of one of them, and is not stated to differ from it."""
    by_labels = defaultdict(list)
    for listing in listings:
        labels = tuple(
            (name, each.value) for name, each in listing.attributes.items() if each.stated
        )
        by_labels[labels].append(listing_key(listing))
    return [
        {
            "must": [any_of("listing", keys)],
            "must_not": [_stated_otherwise(name, _has(name, value)) for name, value in labels],
        }
        for labels, keys in by_labels.items()
    ]


def _has(attribute: str, value: tuple[str, ...] | float) -> Filter:
    if isinstance(value, tuple):
        return any_of(value_key(attribute), value)
    return {"key": value_key(attribute), "range": {"gte": value, "lte": value}}


def _stated_otherwise(attribute: str, condition: Filter) -> Filter:
    return {"must": [any_of(STATED, [attribute])], "must_not": [condition]}


def _none_of(conditions: list[Filter]) -> list[Filter]:
    return [{"must_not": conditions}] if conditions else []
