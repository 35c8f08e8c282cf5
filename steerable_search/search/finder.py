"""Browse a catalog, or find an item by words, with bounded work for each page."""

from collections.abc import Sequence
from uuid import UUID

from steerable_ingest.availability import is_unpublished
from steerable_search.errors import UsageError
from steerable_search.model.results import Found, ShownItem
from steerable_search.storage.listings import SHOWN, Listing, only, read_listing
from steerable_search.storage.records import Records

MAX_PAGE = 100
MAX_WORDS_LENGTH = 200
SCANNED = 10_000  # listings that one page looks through


def find_items(
    records: Records, words: str, limit: int, cursor: str | None, visible: frozenset[str] | None
) -> Found:
    if not 1 <= limit <= MAX_PAGE or len(words) > MAX_WORDS_LENGTH:
        raise UsageError(
            f"limit must be 1 to {MAX_PAGE}, and the words at most {MAX_WORDS_LENGTH} characters."
        )
    # An exact id comes first, wherever in the catalog it is.
    named = records.items.get([words.strip()]) if words.strip() else {}
    exact = {
        id: item
        for id, item in named.items()
        if not (visible is not None and is_unpublished(item.fields))
    }
    found = [] if cursor else [ShownItem(i.id, only(i.fields, visible)) for i in exact.values()]
    search, wanted = records.search(records.refresh().live), words.casefold().split()
    points = search.scroll(payload=[SHOWN], limit=SCANNED + 1, start=_start(cursor))
    for scanned, point in enumerate(points):
        if len(found) == limit or scanned == SCANNED:
            return Found(found, point.id)
        if SHOWN in point.payload:
            listing = read_listing(point)
            if exact.keys().isdisjoint(listing.own) and (item := _match(listing, wanted, visible)):
                found.append(item)
    return Found(found, None)


def _match(
    listing: Listing, words: Sequence[str], visible: frozenset[str] | None
) -> ShownItem | None:
    for id, every_field in listing.items():
        fields = only(every_field, visible)
        text = f"{id} {fields.get('group', '')} {fields.get('title', '')}".casefold()
        if all(word in text for word in words) and not (
            visible is not None and is_unpublished(every_field)
        ):
            return ShownItem(id, fields)
    return None


def _start(cursor: str | None) -> str | None:
    try:
        return str(UUID(cursor)) if cursor else None
    except ValueError:
        raise UsageError('the cursor is not valid. Pass the "next" of the last page.') from None
