"""Suggest the id that was meant. Likely slips are looked up in the index: no catalog is read."""

import re
import string
from collections.abc import Iterable, Iterator
from itertools import islice, product

from steerable_search.errors import NotFoundError, did_you_mean
from steerable_search.storage.listings import GROUPS, IDS, SHOWN, read_listing
from steerable_search.storage.qdrant.interface import any_of
from steerable_search.storage.records import Records

MAX_LENGTH = 64  # of an id whose slips are tried
MAX_CASINGS = 1000
SAMPLE = 1000  # ids compared with one that is no slip of any
_ALPHABET = string.ascii_letters + string.digits + "-_./ "


def unknown_item(records: Records, name: str) -> NotFoundError:
    return NotFoundError(f'there is no item "{name[:200]}".{_hint(records, name[:200].strip())}')


def _hint(records: Records, name: str) -> str:
    if len(name) <= MAX_LENGTH and name.isprintable():
        if same := _existing(records, _respellings(name)):
            return f' Did you mean "{min(same)}"?'
        if hint := did_you_mean(name, sorted(_existing(records, _typos(name)))):
            return hint
    sample = records.items.collection.scroll(payload=["id"], limit=SAMPLE)
    return did_you_mean(name, [point.payload["id"] for point in sample])


def _existing(records: Records, names: Iterable[str]) -> set[str]:
    wanted = set(names) - {""}
    either = {"should": [any_of(IDS, wanted), any_of(GROUPS, wanted)]}
    points = records.search(records.refresh().live).scroll(either, [SHOWN], limit=50)
    listings = [read_listing(point) for point in points]
    return wanted & {name for listing in listings for name in (*listing.own, listing.group)}


def _respellings(name: str) -> Iterator[str]:
    """Yield each word in another case, and the leading zeros that a spreadsheet drops."""
    words = re.split(r"([^\W\d_]+)", name)
    cases = [dict.fromkeys([word, word.upper(), word.lower(), word.title()]) for word in words]
    yield from map("".join, islice(product(*cases), MAX_CASINGS))
    yield from (name.upper(), name.lower())
    yield from (name.lstrip("0").zfill(width) for width in range(15))


def _typos(name: str) -> Iterator[str]:
    """Yield what differs by one character dropped, added or changed, or by two swapped."""
    for place in range(len(name) + 1):
        head, tail = name[:place], name[place:]
        yield head + tail[1:]
        yield head + tail[1::-1] + tail[2:]
        for character in _ALPHABET:
            yield head + character + tail
            yield head + character + tail[1:]
