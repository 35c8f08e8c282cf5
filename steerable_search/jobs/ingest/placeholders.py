"""Report the placeholder photos that an ingest has met."""

from collections.abc import Iterable, Iterator

from steerable_ingest.download import is_url, without_secrets
from steerable_ingest.item import Item
from steerable_search.model.placeholders import count_products, marks_placeholder
from steerable_search.storage.placeholders import JUDGED, placeholders_among, sharing
from steerable_search.storage.qdrant.interface import any_of
from steerable_search.storage.records import Records

KEPT = 10_000  # items of a run
NOTED = 5  # photos


class PlaceholderNotes:
    """Keeps a run's first items, changed or not. A dry run has nothing else to go by."""

    def __init__(self) -> None:
        self._items: list[Item] = []

    def see(self, item: Item) -> None:
        if len(self._items) < KEPT:
            self._items.append(item)

    def of_dry_run(self) -> Iterator[str]:
        for photo in sorted(placeholders_among(self._items))[:NOTED]:
            items = [item for item in self._items if item.photo == photo]
            yield _note(items, are_all=len(self._items) < KEPT)

    def of_stored(self, records: Records, rows: int) -> Iterator[str]:
        limit = max(JUDGED, 10 * rows)  # a write of a few rows does not count thousands
        for photo in sorted(set(self._stored(records)))[:NOTED]:
            if items := list(records.items.scan(limit, {"must": [any_of("photo", [photo])]})):
                yield _note(items, are_all=len(items) < limit)

    def _stored(self, records: Records) -> Iterable[str]:
        if len(self._items) < KEPT:
            return placeholders_among(sharing(records.items, (i.photo for i in self._items)))
        points = records.search(records.refresh().live).scroll(payload=["photo", "hub"])
        return (p.payload["photo"] for p in points if marks_placeholder(p.payload.get("hub", 0)))


def _note(items: list[Item], are_all: bool) -> str:
    first = min(items, key=lambda item: item.id)
    place = first.location or str(first.fields.get("image", ""))
    name = without_secrets(place) if is_url(place) else place
    photo = f'the photo "{name}"' if name else f'the photo of "{first.id}"'
    return (
        f"{'' if are_all else 'At least '}{count_products(items):,} products share {photo}, so it"
        " counts as a placeholder, and searches rank them last. Give each its own photo, or one"
        " group if they are one product."
    )
