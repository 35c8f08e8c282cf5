"""A catalog's items, by id."""

from collections.abc import Callable, Iterable, Iterator, Mapping

from steerable_ingest.item import Item
from steerable_search.model.arguments import checked
from steerable_search.model.request import Names, converter, listed
from steerable_search.model.results import Found
from steerable_search.search.finder import find_items
from steerable_search.search.suggestions import unknown_item
from steerable_search.storage.records import Records

_as_ids = converter("id", Names)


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
        words: str = "",
        *,
        limit: int = 24,
        cursor: str | None = None,
        visible: frozenset[str] | None = None,
    ) -> Found:
        """Return a page of the items that have these words in their id, group or title.

        One item stands for the sizes that share its photo. `cursor` is the last page's `next`,
        and `visible` the only fields to look in and to return. It also hides unpublished items.
        """
        return find_items(self._records(), words, limit, cursor, visible)

    def thumbnails(self, ids: Iterable[str]) -> dict[str, bytes]:
        """Return a small JPEG for each of the items that exists and came with a photo."""
        items = self.find(ids)
        found = self._records().photos.thumbnails({item.photo for item in items.values()})
        return {id: found[item.photo] for id, item in items.items() if item.photo in found}
