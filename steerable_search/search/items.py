"""A catalog's items: by id, or a page at a time with bounded work for each."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated
from uuid import UUID

from msgspec import Meta

from steerable_ingest.availability import is_unpublished
from steerable_ingest.item import Fields, Item
from steerable_search.errors import UsageError
from steerable_search.model.arguments import checked
from steerable_search.model.request import Names, converter, listed
from steerable_search.model.results import Found, ShownItem
from steerable_search.search.suggestions import unknown_item
from steerable_search.storage.listings import SHOWN, Listing, only, read_listing
from steerable_search.storage.records import Records

_as_ids = converter("id", Names)
SCANNED = 10_000  # listings that one page looks through


class Items(Mapping[str, Item]):
    """In an arbitrary but fixed order. An unknown id raises NotFoundError."""

    def __init__(self, records: Callable[[], Records]) -> None:
        self._records = records

    def __getitem__(self, id: str) -> Item:
        if item := self.find([id]).get(id):
            return item
        raise unknown_item(self._records(), id)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and id in self._records().items.get([id])

    def __iter__(self) -> Iterator[str]:
        return (payload["id"] for payload in self._records().items.scan_keys("id"))

    def __len__(self) -> int:
        return self._records().items.count()

    def find(self, ids: Iterable[str]) -> dict[str, Item]:
        """Return those of the items that exist, in one request."""
        return self._records().items.get(listed(_as_ids(ids)))

    def scan(self) -> Iterator[Item]:
        return self._records().items.scan()

    @checked
    def browse(
        self,
        words: Annotated[str, Meta(max_length=200)] = "",
        *,
        limit: Annotated[int, Meta(ge=1, le=100)] = 24,
        cursor: str | None = None,
        visible: frozenset[str] | None = None,
    ) -> Found:
        """Return a page of the items that have these words in their id, group or title.

        One item stands for the sizes that share its photo. `cursor` is the last page's `next`,
        and `visible` the only fields to look in and to return. It also hides unpublished items.
        """
        records = self._records()
        # An exact id comes first, wherever in the catalog it is.
        named = records.items.get([words.strip()]) if words.strip() else {}
        exact = {id: item for id, item in named.items() if _is_shown(item.fields, visible)}
        found = [] if cursor else [ShownItem(i.id, only(i.fields, visible)) for i in exact.values()]
        search, wanted = records.search(records.refresh().live), words.casefold().split()
        points = search.scroll(payload=[SHOWN], limit=SCANNED + 1, start=_start(cursor))
        for scanned, point in enumerate(points):
            if len(found) == limit or scanned == SCANNED:
                return Found(found, point.id)
            if SHOWN in point.payload:
                listing = read_listing(point)
                if exact.keys().isdisjoint(listing.own) and (
                    item := _match(listing, wanted, visible)
                ):
                    found.append(item)
        return Found(found, None)

    def thumbnails(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Return a small JPEG for each of the items that exists and came with a photo."""
        items = self.find(ids)
        found = self._records().photos.thumbnails({item.photo for item in items.values()})
        return {id: found[item.photo] for id, item in items.items() if item.photo in found}


def _match(
    listing: Listing, words: Sequence[str], visible: frozenset[str] | None
) -> ShownItem | None:
    for id, every_field in listing.items():
        fields = only(every_field, visible)
        text = f"{id} {fields.get('group', '')} {fields.get('title', '')}".casefold()
        if all(word in text for word in words) and _is_shown(every_field, visible):
            return ShownItem(id, fields)
    return None


def _is_shown(fields: Fields, visible: frozenset[str] | None) -> bool:
    """Whoever may see only some fields sees sold-out items, but none that is unpublished."""
    return visible is None or not is_unpublished(fields)


def _start(cursor: str | None) -> str | None:
    try:
        return str(UUID(cursor)) if cursor else None
    except ValueError:
        raise UsageError('the cursor is not valid. Pass the "next" of the last page.') from None
