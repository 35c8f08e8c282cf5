"""Keep only the best hit for each value of an attribute, or else of a field."""

from steerable_ingest.item import Fields
from steerable_search.model.version import Version
from steerable_search.search.goals import probe_named
from steerable_search.search.where import KnownFields, known_field
from steerable_search.storage.listings import Listing, value_key
from steerable_search.storage.qdrant.interface import Json, any_of


class OnePer:
    def __init__(self, name: str, version: Version, known: KnownFields) -> None:
        self._probe = probe_named(version, name)
        self._name = self._probe.name if self._probe else known_field(name, known)
        self._taken: set[object] = set()

    def takes(self, listing: Listing, fields: Fields) -> bool:
        """Whether this item is the first with its value. One without a value always is."""
        value: object = (
            listing.attributes[self._name].value if self._probe else fields.get(self._name)
        )
        if value is None:
            return True
        if not self._probe and self._name != "group":
            value = str(value).casefold()
        new = value not in self._taken
        self._taken.add(value)
        return new

    def taken_filter(self) -> list[Json]:
        """Match the values that have their hit, where an index is sure to exist."""
        if not self._probe or self._probe.attribute.kind == "several":
            return []
        names = sorted(value[0] for value in self._taken if isinstance(value, tuple))
        return [any_of(value_key(self._name), names)] if names else []
