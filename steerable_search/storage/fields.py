"""An item's fields as filters see them: under safe keys, as lower-case text and as numbers."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from steerable_ingest.item import Fields, Value
from steerable_ingest.values import as_number
from steerable_search.storage.qdrant.interface import IndexSpec, Json

ITEMS = "items"  # the payload key of a listing's views
IDS, GROUPS = f"{ITEMS}[].id", f"{ITEMS}[].group"
EXACT_FIELDS = ("id", "group", "available")  # filtered as they are, not as text and numbers
MAX_TEXT = 256  # filters compare this many characters
_PLAIN_NUMBER = re.compile(r"-?(?=[0-9.]{1,15}$)[0-9]+(\.[0-9]+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@lru_cache(maxsize=4096)
def field_key(kind: str, name: str) -> str:
    """Qdrant reads dots, brackets and quotes in a key as a path, so they are spelled in hex."""
    return f"{kind}_{re.sub('[^a-z0-9_]', lambda found: f'-{ord(found[0]):x}-', name)}"


def field_of_key(key: str) -> str:
    """Undo `field_key`."""
    return re.sub("-([0-9a-f]+)-", lambda found: chr(int(found[1], 16)), key.split("_", 1)[-1])


def field_indexes(name: str) -> dict[str, IndexSpec]:
    if name in EXACT_FIELDS:
        return {f"{ITEMS}[].{name}": IndexSpec("bool" if name == "available" else "keyword")}
    return {
        f"{ITEMS}[].{field_key('text', name)}": IndexSpec("keyword"),
        f"{ITEMS}[].{field_key('number', name)}": IndexSpec("float"),
    }


def comparable(value: str | float | bool) -> tuple[str | None, float | None]:
    """Return a value as text and as a number. A plain number is not text too: 7 equals 7.0."""
    # Cut before it is cached, so that long texts cannot fill the memory.
    return _comparable(value.strip()[:MAX_TEXT] if isinstance(value, str) else value)


@lru_cache(maxsize=65536, typed=True)
def _comparable(value: str | float | bool) -> tuple[str | None, float | None]:
    text, number = str(value).casefold(), as_number(value)
    if number is not None and (isinstance(value, float) or _PLAIN_NUMBER.fullmatch(text)):
        return None, number
    return text, _timestamp(text) if number is None and _DATE.match(text) else number


def only(fields: Fields, visible: frozenset[str] | None) -> Fields:
    return fields if visible is None else {n: v for n, v in fields.items() if n in visible}


def filter_view(id: str, fields: Fields) -> Json:
    view: Json = {"id": id, "available": fields.get("available") is not False}
    for name, value in fields.items():
        if name == "group":
            view["group"] = value
        elif name != "available":
            text, number = _comparables(value)
            if text is not None:
                view[field_key("text", name)] = text
            if number is not None:
                view[field_key("number", name)] = number
    return view


def _comparables(value: Value) -> tuple[object, object]:
    if not isinstance(value, list):
        return comparable(value)
    pairs = [comparable(element) for element in value]
    texts, numbers = ([pair[side] for pair in pairs if pair[side] is not None] for side in (0, 1))
    return texts or None, numbers or None


def _timestamp(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
