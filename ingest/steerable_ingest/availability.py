"""Remember why an item is not available, so that a feed lifts only the causes that it covers."""

from dataclasses import replace

from steerable_ingest.feeds.row import Row
from steerable_ingest.item import Fields, Item

CAUSES = "unavailable because"  # a field, such as "status, stock"
_SOLD_OUT = frozenset({"stock", "product stock"})


def is_unpublished(fields: Fields) -> bool:
    """Whether an item is a draft or the like, and not merely sold out."""
    return not _SOLD_OUT.issuperset(filter(None, str(fields.get(CAUSES, "")).split(", ")))


def failed(checks: dict[str, bool]) -> str:
    return ", ".join(sorted(name for name, passed in checks.items() if not passed))


def with_availability(row: Row, stored: Item | None) -> Row:
    """An export of stock alone leaves a draft off sale, and one of status a sold-out item."""
    earlier = str(stored.fields.get(CAUSES, "")) if stored else ""
    if row.checks:
        checks = dict.fromkeys(filter(None, earlier.split(", ")), False) | row.checks
        causes = failed(checks)
        return replace(row, fields=row.fields | {"available": not causes, CAUSES: causes or None})
    if earlier and row.fields.get("available", False) is not False:  # said outright
        return replace(row, fields=row.fields | {CAUSES: None})
    return row
