"""Remember why an item is not available, so that a feed lifts only the causes that it covers."""

from collections.abc import Mapping
from enum import StrEnum

from steerable_ingest.item import Fields, Value

CAUSES = "unavailable because"  # a field, such as "status, stock"


class Cause(StrEnum):
    """What a shop's export says against an item, or against the product that it belongs to."""

    STOCK = "stock"
    STATUS = "status"
    PUBLISHED = "published"
    VISIBILITY = "visibility"
    PRODUCT_STOCK = "product stock"
    PRODUCT_STATUS = "product status"
    PRODUCT_PUBLISHED = "product published"

    @property
    def means_sold_out(self) -> bool:
        """The other causes mean unpublished: shoppers must not see the item at all."""
        return self in (Cause.STOCK, Cause.PRODUCT_STOCK)


Checks = Mapping[Cause, bool]  # the causes that a row covers, each with whether it passed
_SOLD_OUT = frozenset(cause.value for cause in Cause if cause.means_sold_out)


def is_unpublished(fields: Fields) -> bool:
    """Whether an item is a draft or the like, and not merely sold out. An unknown cause counts."""
    return not _SOLD_OUT.issuperset(_causes(fields))


def with_availability(
    fields: dict[str, Value | None], checks: Checks | None, stored: Fields
) -> dict[str, Value | None]:
    """An export of stock alone leaves a draft off sale, and one of status a sold-out item."""
    if checks:
        failed = {cause.value for cause, passed in checks.items() if not passed}
        causes = ", ".join(sorted(_causes(stored) - checks.keys() | failed))
        return fields | {"available": not causes, CAUSES: causes or None}
    if CAUSES in stored and fields.get("available", False) is not False:  # said outright
        return fields | {CAUSES: None}
    return fields


def _causes(fields: Fields) -> set[str]:
    return set(str(fields.get(CAUSES, "")).split(", ")) - {""}
