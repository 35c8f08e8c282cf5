"""Find the placeholders among stored photos, reading only so many of the items that share one."""

from collections import Counter, defaultdict
from collections.abc import Collection as Many
from collections.abc import Iterable
from heapq import nsmallest

from steerable_ingest.item import Item
from steerable_search.model.placeholders import is_placeholder
from steerable_search.storage.codec import point_id
from steerable_search.storage.items import ItemRecords
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import any_of

JUDGED = 200  # items of one photo
SPARE = 20  # items for each further photo of a request: enough for a product's sizes


def placeholders_among(items: Iterable[Item]) -> set[str]:
    """Return the keys of placeholders. A photo's items must include its first in the store's order.

    Judging by those gives one answer, whatever the order in which they came.
    """
    by_photo = defaultdict(list)
    for item in items:
        by_photo[item.photo].append(item)
    return {photo for photo, its in by_photo.items() if is_placeholder(_first(its))}


def sharing(records: ItemRecords, photos: Iterable[str], but: Many[str] = ()) -> list[Item]:
    """Return the items of these photos outside the listings `but`: of each, all or its first."""
    outside = {"must_not": [any_of("listing", but)]} if but else {}
    found: list[Item] = []
    batches = list(pages(set(photos)))
    while batches:
        batch = batches.pop()
        limit = JUDGED + SPARE * (len(batch) - 1)
        items = list(records.scan(limit, {"must": [any_of("photo", batch)], **outside}))
        if len(items) < limit or len(batch) == 1:
            found += items
        else:  # cut short, so the commonest photo is read by itself
            ((crowded, _),) = Counter(item.photo for item in items).most_common(1)
            batches += [[crowded], [photo for photo in batch if photo != crowded]]
    return found


def _first(items: list[Item]) -> list[Item]:
    if len(items) <= JUDGED:
        return items
    return nsmallest(JUDGED, items, key=lambda item: point_id("item", item.id))
