"""Which items may be hits: once as a Qdrant filter, and once as a check of what came back."""

from collections.abc import Sequence

from steerable_ingest.item import Fields
from steerable_search.errors import UsageError
from steerable_search.query.goals import Goal, kept_probe
from steerable_search.query.matching import passes
from steerable_search.query.origin import Origin
from steerable_search.query.request import SearchRequest, listed
from steerable_search.query.where import KnownFields, WhereReader, known_field
from steerable_search.records.fields import ITEMS, filter_view
from steerable_search.records.items import any_of
from steerable_search.records.listings import Listing
from steerable_search.store.interface import Json
from steerable_search.version import Version

_AVAILABLE = {"key": "available", "match": {"value": True}}


class Rules:
    """`firm` holds the goals that no hit may be stated to miss."""

    def __init__(
        self,
        request: SearchRequest,
        version: Version,
        origin: Origin,
        firm: Sequence[Goal],
        known: KnownFields,
    ) -> None:
        self._origin, self._firm = origin, firm
        reader = WhereReader(known)
        self._where = reader.read(request.where) if request.where else []
        for name in listed(request.keep):
            if not kept_probe(version, name) and (name := known_field(name, known)):
                self._where += [reader.equals(name, _own(origin, name))] if request.strength else []
                reader.fields.add(name)
        self._named = reader.fields
        self._only_available = not request.include_unavailable and "available" not in reader.fields
        self._excluded = {*listed(request.exclude), origin.id}
        self._left_out_group = origin.group if request.other_products else ""

    def narrow_filter(self) -> list[Json]:
        """What is left to Qdrant at first. The rest passes most items, and is cheaper here."""
        return self._nested([]) if self._where else []

    def whole_filter(self) -> list[Json]:
        excluded = sorted(self._excluded - {""})
        unwanted = [any_of("id", excluded)] if excluded else []
        unwanted += [any_of("group", [self._left_out_group])] if self._left_out_group else []
        barred = [goal.broken_filter() for goal in self._firm]
        barred += [any_of("photo", [self._origin.photo])] if self._origin.photo else []
        conditions = self._nested([{"must_not": unwanted}] if unwanted else [])
        return [*conditions, {"must_not": barred}] if barred else conditions

    def pick(self, listing: Listing) -> tuple[str, Fields] | None:
        """Return the first item that may be a hit, of a listing that passed `narrow_filter`."""
        for goal in self._firm:
            if goal.is_broken(listing):
                return None
        if self._left_out_group and listing.group == self._left_out_group:
            return None
        for id, fields in listing.items():
            if id in self._excluded or (self._only_available and fields.get("available") is False):
                continue
            if not self._where or len(listing.own) == 1 or self._passes(id, fields):
                return id, fields
        return None

    def _passes(self, id: str, fields: Fields) -> bool:
        view = filter_view(id, {name: fields[name] for name in self._named if name in fields})
        return all(passes(condition, view) for condition in self._where)

    def _nested(self, more: list[Json]) -> list[Json]:
        """All conditions must hold of one and the same item of a listing."""
        conditions = [*self._where, *more, *([_AVAILABLE] if self._only_available else [])]
        return [{"nested": {"key": ITEMS, "filter": {"must": conditions}}}] if conditions else []


def _own(origin: Origin, name: str) -> Sequence[object]:
    if name not in origin.fields:
        raise UsageError(
            f'cannot keep "{name}": the query does not state it, and no probe predicts it.'
            f" Train one with: steer probe train {name}"
        )
    value = origin.fields[name]
    return value if isinstance(value, list) else [value]
