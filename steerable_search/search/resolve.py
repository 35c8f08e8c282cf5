"""Step 1: from a request to a plan. Look up its origin and terms, and make its query vectors."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import TypeVar

import numpy as np

from steerable_ingest.item import Fields
from steerable_probes.arrays import RAW, normalize
from steerable_probes.attribute import YES
from steerable_probes.eraser import combined
from steerable_probes.score import EPSILON, HARD_FROM, HOLD
from steerable_search.errors import NotFoundError, UsageError, damaged, did_you_mean
from steerable_search.model.families import is_known, natural_families
from steerable_search.model.plan import Origin, Plan, ResolvedTerm, VectorQuery
from steerable_search.model.request import SearchRequest, Term, listed, parse_terms
from steerable_search.model.version import STEER, TEXT, TrainedProbe, Version
from steerable_search.search.filters import eligibility, exists, meets, satisfies
from steerable_search.search.origins import Encoder, group_origin, outside_origin
from steerable_search.search.suggestions import unknown_item
from steerable_search.search.where import known_field
from steerable_search.storage.listings import GROUPS, IDS, RETIRED, SHOWN, Listing, read_listing
from steerable_search.storage.manifest import DEFAULT_EF, Slot
from steerable_search.storage.qdrant.interface import Collection, Point, any_of
from steerable_search.storage.records import Records

T = TypeVar("T")

MAX_QUERIES = 16
# CLIP compares text and images at a temperature of 1/100, and evidence is in about 1/20 nats.
TEXT_SCALE = 5.0
OUTSIDE_HOLD = 0.5
OUTSIDE_TAU = 0.2  # a photo from outside is about equally far from all items, and needs less push


class Retired(Exception):
    """The version that was asked is no longer live."""


def resolve(
    records: Records,
    slot: Slot,
    request: SearchRequest,
    encoder: Encoder,
    origin: Origin | None = None,  # if it is known already
) -> Plan:
    version, collection = records.version(slot), records.search(slot)
    if request.min_match is not None and version.identity.match is None:
        raise UsageError(
            "min-match is calibrated on groups with several photos, and this version had too"
            " few. Ingest a group column or more such products, and train a probe with --refit."
        )
    using = version.raw_vector if request.is_raw else STEER
    named = _look_up(records, slot, request, using)
    if origin is None and request.item is not None:
        origin = _stored_origin(records, slot, request.item, using, named)
    elif origin is None:
        origin = outside_origin(records, slot, request, encoder)
    terms = _terms(request, version, origin, collection)
    released = [*listed(request.ignore), *(term.probe.recipe.column for term in terms)]
    if any(map(version.is_category, released)):
        codes = {name: code for name, code in origin.codes.items() if name != "category"}
        origin = replace(origin, codes=codes, category=None)

    def fields(fresh: bool) -> frozenset[str]:
        known = records.fields(fresh)
        return known if request.visible is None else known & request.visible

    steering, lead = [] if request.is_raw else terms, []
    if request.is_raw and request.text is None:
        queries = _formula_queries(version, origin, terms, request)
    else:
        # Where only the query's own product is wanted, the whole page is like its first places.
        gently = request.min_match is not None or request.text is not None
        queries = _steered_queries(version, origin, steering, request, gently)
        if not gently and _may_have_unknown_variants(origin, steering):
            lead = _steered_queries(version, origin, steering, request, gently=True)
    excluded = [
        each for _, each in named if not each.own.keys().isdisjoint(listed(request.exclude))
    ]
    described = [term.probe for term in terms]
    described += map(version.probe, (*_ignored_probes(version, request), *listed(request.describe)))
    one_per = request.one_per or ""
    if one_per and (probe := version.probe_named(one_per)):
        one_per, described = probe.name, [*described, probe]
    elif one_per:
        one_per = known_field(one_per, fields)
    # A filter may pass only the far end of a pool, which HNSW finds less surely.
    ef = _hnsw_ef(slot, steering) * (2 if request.where else 1)
    # The calibration knows neither texts, nor how a server's catalog has grown since.
    if records.store.shared or request.text is not None:
        ef = max(ef, DEFAULT_EF)
    eligible = eligibility(request, version, origin, steering, excluded, fields)
    names = list(dict.fromkeys(probe.name for probe in described))
    return Plan(request, version, origin, terms, queries, lead, eligible, names, one_per, ef)


def _look_up(
    records: Records, slot: Slot, request: SearchRequest, using: str
) -> list[tuple[Point, Listing]]:
    """Fetch the listings of the query's item and of the excluded ones, in one request."""
    if not (ids := [*listed(request.item), *listed(request.exclude)]):
        return []
    wanted = [any_of(IDS, ids)]
    if records.store.shared and request.version != "previous":
        wanted.append({"has_id": [RETIRED]})
    vectors = [] if request.item is None else [using]
    points = list(records.search(slot).scroll({"should": wanted}, [SHOWN], vectors, len(ids) + 1))
    if any(point.id == RETIRED for point in points) and records.refresh().live != slot:
        raise Retired
    return [(point, read_listing(point)) for point in points if point.id != RETIRED]


def _stored_origin(
    records: Records, slot: Slot, name: str, using: str, named: Sequence[tuple[Point, Listing]]
) -> Origin:
    layout = records.version(slot).layout

    def of_point(point: Point, listing: Listing, fields: Fields) -> Origin:
        stored = point.vectors[using]
        if not np.count_nonzero(stored):
            raise damaged("The store", "a vector is blank")
        vector = layout.identity(stored)
        return Origin(
            vector if using == STEER else normalize(vector[: records.manifest.taps[RAW]]),
            *(listing.attributes, fields, listing.photo, layout.hub(stored)),
            *(layout.codes_of(stored), listing.category),
        )

    for point, listing in named:
        if name in listing.own:
            return of_point(point, listing, listing.fields(name))
    points = records.search(slot).scroll({"must": [any_of(GROUPS, [name])]}, [SHOWN], [using])
    listings = ((point, read_listing(point)) for point in points)
    if variants := [of_point(point, listing, listing.shared) for point, listing in listings]:
        return group_origin(variants)
    raise unknown_item(records, name)


def _terms(
    request: SearchRequest, version: Version, origin: Origin, collection: Collection
) -> list[ResolvedTerm]:
    """All must hold. The values that one attribute is steered toward are one term: any will do."""
    terms: dict[tuple[str, str], ResolvedTerm] = {}

    def add(key: str, new: ResolvedTerm) -> None:
        if max(new.strengths.values()):
            term = terms.setdefault((new.probe.name, key), new)
            term.strengths |= new.strengths
            term.is_hard = max(term.strengths.values()) >= HARD_FROM

    for term in parse_terms(request):
        probe, toward = version.probe(term.attribute), term.toward
        values = _values(probe, term, origin, collection)
        number = None if isinstance(values, tuple) else values
        if not isinstance(values, tuple):
            values = (probe.attribute.values[probe.attribute.bin(values)],)
        for value in values:
            key = "toward" if toward else f"away {value}"
            add(key, ResolvedTerm(probe, toward, {value: term.strength}, number))
    for name in listed(request.keep):
        if kept := version.probe_named(name):
            if not isinstance(own := _own_value(kept, origin), tuple):
                raise UsageError(f'cannot keep the number "{name}". Give its range with where.')
            add("keep", ResolvedTerm(kept, True, dict.fromkeys(own, request.strength)))
    return list(terms.values())


def _values(
    probe: TrainedProbe, term: Term, origin: Origin, collection: Collection
) -> tuple[str, ...] | float:
    kind, name = probe.attribute.kind, probe.name
    if term.value is not None and kind == "numeric":
        raise UsageError(
            f'"{name}" is numeric: go toward or away from "{name}" itself for more or less, or use'
            f" where. To steer by its values, train it with --values."
        )
    if term.value is not None:
        return _known_value(probe, term, collection)
    if kind == "yes-no":
        return (YES,)
    if term.toward and kind != "numeric":
        raise UsageError(
            f'toward "{name}" needs a value, such as {name}={probe.attribute.values[0]}. To hold it'
            f" at the query's own value, use keep (--keep {name})."
        )
    return _own_value(probe, origin)


def _own_value(probe: TrainedProbe, origin: Origin) -> tuple[str, ...] | float:
    if probe.name not in origin.attributes:
        raise UsageError(f'a text has no "{probe.name}" of its own. Name a value, or use where.')
    return origin.attributes[probe.name].value


def _known_value(probe: TrainedProbe, term: Term, collection: Collection) -> tuple[str, ...]:
    """Return the value that a term names, or none for "away from" a color that is not sold."""
    text = term.value or ""
    if probe.recipe.shades_of and text.casefold() == "grey":
        text = "gray"
    if text in probe.columns:
        return (text,)
    known, read = [*probe.columns, *probe.report.rare], probe.recipe.read(text)
    if isinstance(read, tuple) and len(read) == 1:
        has = meets(ResolvedTerm(probe, True, {read[0]: 1}))
        if read[0] in known or exists(collection, [has]):  # it may have come after the training
            return read
    families = probe.recipe.shades_of or natural_families(dict.fromkeys(probe.columns, 1))
    is_one_name = not (isinstance(read, tuple) and read[1:])
    if not term.toward and is_one_name and is_known(text.casefold(), families):
        return ()
    raise NotFoundError(
        f'probe "{probe.name}" has no value "{text}".{did_you_mean(text, known)}'
        f" See: steer probe show {probe.name}"
    )


def _may_have_unknown_variants(origin: Origin, terms: Sequence[ResolvedTerm]) -> bool:
    """A product with a group and labels has its variants looked up, not searched for."""
    if origin.is_outside or not terms:
        return False
    if not all(t.probe.calibration.varies or satisfies(origin.attributes, [t]) for t in terms):
        return False  # its variants are no more what is asked for than it is
    is_labeled = all(origin.attributes[term.probe.name].stated for term in terms)
    return not (origin.fields.get("group") and is_labeled)


def _steered_queries(
    version: Version,
    origin: Origin,
    terms: Sequence[ResolvedTerm],
    request: SearchRequest,
    gently: bool,
) -> list[VectorQuery]:
    strength = min(1, max((each for term in terms for each in term.strengths.values()), default=0))
    layout, using, head, codes = version.layout, STEER, origin.vector, origin.codes
    blocks = version.weights(strength, gently, bool(origin.category))
    ignored = [version.probe(name) for name in _ignored_probes(version, request)]
    if request.text is not None:
        using, head, blocks["hub"] = TEXT, TEXT_SCALE * head, 1
    elif origin.is_outside:
        using, blocks["hub"] = version.raw_vector, 1
    elif erasers := [probe.eraser for probe in ignored if probe.eraser]:
        head, blocks["look"] = normalize(combined(erasers)(head)), 0
    held = _held_axes(version, origin, [*ignored, *(term.probe for term in terms)], strength)

    queries = []
    # The evidence knows only bins, and so fails a number that is in the query's own. The choice
    # None finds those by a filter.
    choices = [[*term.strengths, *[None] * (term.number is not None)] for term in terms]
    for values in _combinations(choices):
        weights, conditions, shift = dict(held), [], 0.0
        for term, value in zip(terms, values, strict=True):
            if value is None:
                conditions.append(meets(term))
                continue
            curve, strength = term.probe.calibration.curve(term.toward), term.strengths[value]
            tau = OUTSIDE_TAU if origin.is_outside else curve.lead_tau if gently else curve.tau
            if (axis := version.axis(term.probe.name, value, term.toward)) is not None:
                weights[axis] = weights.get(axis, 0) + tau * strength
            else:  # a rare value is only ever stated
                conditions.append(meets(ResolvedTerm(term.probe, term.toward, {value: strength})))
            # Evidence is a penalty, so the weakest of "either" would otherwise decide. With this,
            # an item that has none of the values pays the same in every query.
            shift += tau * (max(term.strengths.values()) - strength) * math.log(EPSILON)
        vector = layout.query(head, weights, codes, blocks)
        queries.append(VectorQuery(using, vector, shift + layout.shift(vector), conditions))
    return queries


def _ignored_probes(version: Version, request: SearchRequest) -> list[str]:
    """`ignore` also takes the category, which needs no probe."""
    names = listed(request.ignore)
    return [name for name in names if version.probe_named(name) or not version.is_category(name)]


def _held_axes(
    version: Version, origin: Origin, released: Sequence[TrainedProbe], strength: float
) -> dict[int, float]:
    """A steered search goes softly toward the query's own values of the other attributes."""
    weights, held = {}, origin.attributes.keys() - {probe.name for probe in released}
    if origin.is_outside:
        # Its vector pulls toward its category already, and is fair to rare ones.
        held = {
            name for name in held if not version.is_category(version.probes[name].recipe.column)
        }
        # Also with no term, since the raw embedding hardly sees color. Lightly, and only as read
        # by probes that were corrected for snapshots: a misreading must not cost the category.
        strength = OUTSIDE_HOLD / math.sqrt(len(held)) if version.outside and held else 0
    for name in held if strength else ():
        own = origin.attributes[name]
        values = own.value if isinstance(own.value, tuple) else ()
        for value in values:
            if (axis := version.axis(name, value, toward=True)) is not None:
                weights[axis] = HOLD * strength * (own.probability / len(values)) ** 2
    return weights


def _formula_queries(
    version: Version, origin: Origin, terms: Sequence[ResolvedTerm], request: SearchRequest
) -> list[VectorQuery]:
    """The plain formula, normalize(z ± α·u), on the raw embedding."""
    queries, terms = [], [] if request.version == "plain" else terms
    for values in _combinations([list(term.strengths) for term in terms]):
        vector = origin.vector
        for term, value in zip(terms, values, strict=True):
            direction = term.probe.direction(value if term.number is None else "")
            step = (request.alpha or 0) * term.strengths[value]
            vector = vector + (step if term.toward else -step) * direction.vector
        queries.append(VectorQuery(version.raw_vector, version.raw_query(normalize(vector))))
    return queries


def _combinations(choices: Sequence[Sequence[T]]) -> list[tuple[T, ...]]:
    if math.prod(map(len, choices)) > MAX_QUERIES:
        raise UsageError(f"the terms allow over {MAX_QUERIES} combinations of values. Name fewer.")
    return list(product(*choices))


def _hnsw_ef(slot: Slot, terms: Sequence[ResolvedTerm]) -> int:
    """A strong term leads further from any stored vector than the calibration went."""
    widths = [
        slot.hnsw_ef.get(f"{'toward' if term.toward else 'away'} {term.probe.name}", DEFAULT_EF)
        * min(4, max(1, *term.strengths.values())) ** 0.5
        for term in terms
    ]
    return round(max(widths, default=slot.hnsw_ef.get("", DEFAULT_EF)))
