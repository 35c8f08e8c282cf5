"""Which items may be hits: once as a Qdrant filter, and once as a check of what came back."""

from collections.abc import Iterator, Sequence

from steerable_ingest.item import Fields
from steerable_search.errors import UsageError
from steerable_search.model.request import SearchRequest, listed
from steerable_search.model.version import Version
from steerable_search.search.goals import Goal, probe_named
from steerable_search.search.matching import passes
from steerable_search.search.origin import Origin
from steerable_search.search.where import KnownFields, WhereReader
from steerable_search.storage.fields import GROUPS, IDS, ITEMS, filter_view
from steerable_search.storage.listings import STATED, Listing
from steerable_search.storage.qdrant.interface import Json, any_of

_AVAILABLE = {"key": "available", "match": {"value": True}}


class Rules:
    def __init__(
        self,
        request: SearchRequest,
        version: Version,
        origin: Origin,
        goals: Sequence[Goal],
        known: KnownFields,
    ) -> None:
        self._origin, self._goals = origin, goals
        self._firm = [goal for goal in goals if goal.firm]
        reader = WhereReader(known)
        self._where = reader.read(request.where) if request.where else []
        for name in listed(request.keep):
            if request.strength and not probe_named(version, name):
                name = reader.field(name)
                self._where.append(reader.equals(name, _own(origin, name)))
        self._named = reader.fields
        self._only_available = not request.include_unavailable and "available" not in reader.fields
        self._excluded = {*listed(request.exclude), origin.id} - {""}
        self._left_out_group = origin.group if request.other_products else ""
        self._variants_first = bool(goals and origin.group and not request.other_products)

    def allows(self, listing: Listing) -> bool:
        if listing.photo == self._origin.photo or not self._excluded.isdisjoint(listing.own):
            return False
        for goal in self._firm:
            if goal.is_broken(listing.attributes):
                return False
        return not self._left_out_group or listing.group != self._left_out_group

    def whole_filter(self) -> list[Json]:
        """Return `allows` and `items` as conditions."""
        barred = [goal.broken_filter() for goal in self._firm] + self._own_photo()
        return self.item_filter(*barred)

    def unbroken(self) -> list[Json]:
        """Return the part of `whole_filter` that the terms make."""
        return [{"must_not": [goal.broken_filter() for goal in self._firm]}] if self._firm else []

    def linked_goal(self) -> Goal | None:
        """Return a firm goal toward one value, along whose own links HNSW can search."""
        linked = (g for g in self._firm if g.toward and g.number is None and len(g.strengths) == 1)
        return None if self._where else next(linked, None)

    def allows_variant(self, listing: Listing) -> bool:
        """Whether a listing of the query's group is known to be what the terms ask for."""
        readings = listing.attributes
        return (
            all(goal.is_met(readings) for goal in self._goals)
            and self._excluded.isdisjoint(listing.own)
            and (
                listing.photo != self._origin.photo
                or any(readings[name].stated for name in self._changed())
            )
        )

    def variant_filter(self) -> list[Json]:
        """Return `allows_variant` and `items` as conditions, or none if no variant comes first."""
        if not self._variants_first:
            return []
        changed = [any_of(STATED, names)] if (names := self._changed()) else []
        sizes = [{"must": [photo], "must_not": changed} for photo in self._own_photo()]
        met = [goal.met_filter() for goal in self._goals]
        return [any_of(GROUPS, [self._origin.group]), *met, *self.item_filter(*sizes)]

    def group_filter(self) -> list[Json]:
        """Return the cheap part of `variant_filter`."""
        return [any_of(GROUPS, [self._origin.group]), *self.where()] if self._variants_first else []

    def items(self, listing: Listing) -> Iterator[tuple[str, Fields]]:
        """Yield the items that may be hits, of a listing that Qdrant found to pass `where`."""
        unsure = self._where and len(listing.own) > 1
        for id, fields in listing.items():
            if self._only_available and fields.get("available") is False:
                continue
            if not unsure or self._passes(id, fields):
                yield id, fields

    def where(self) -> list[Json]:
        """Return what Qdrant must always check. The rest passes most items, and is cheaper here."""
        return self._of_one_item() if self._where else []

    def item_filter(self, *barred: Json) -> list[Json]:
        """Return what a hit must pass whatever the terms, and is not `barred`."""
        unwanted = [any_of(IDS, sorted(self._excluded))] if self._excluded else []
        unwanted += [any_of(GROUPS, [self._left_out_group])] if self._left_out_group else []
        unwanted += barred
        return self._of_one_item() + ([{"must_not": unwanted}] if unwanted else [])

    def _of_one_item(self) -> list[Json]:
        conditions = [*self._where, *([_AVAILABLE] if self._only_available else [])]
        return [{"nested": {"key": ITEMS, "filter": {"must": conditions}}}] if conditions else []

    def _own_photo(self) -> list[Json]:
        return [any_of("photo", [self._origin.photo])] if self._origin.photo else []

    def _changed(self) -> list[str]:
        """Name the attributes in which the query is stated to miss a term.

        Colors may share the query's photo. Unless stated to differ there, such an item is a size.
        """
        own = self._origin.attributes
        return [goal.probe.name for goal in self._goals if goal.is_broken(own)]

    def _passes(self, id: str, fields: Fields) -> bool:
        view = filter_view(id, {name: fields[name] for name in self._named if name in fields})
        return all(passes(condition, view) for condition in self._where)


def _own(origin: Origin, name: str) -> Sequence[object]:
    if name not in origin.fields:
        raise UsageError(
            f'cannot keep "{name}": the query does not state it, and no probe predicts it.'
            f" Train one with: steer probe train {name}"
        )
    value = origin.fields[name]
    return value if isinstance(value, list) else [value]
