"""Apply a filter to one item. Qdrant says that some item of a listing passes, but not which."""

import operator
from typing import Any

from steerable_search.storage.qdrant.interface import Json

_BOUNDS = {"lt": operator.lt, "lte": operator.le, "gt": operator.gt, "gte": operator.ge}


def passes(condition: Json, view: Json) -> bool:
    """Take the conditions that `where` makes, and an item's filter view."""
    if "is_empty" in condition:
        return not _values(view, condition["is_empty"]["key"])
    if "match" in condition:
        test = condition["match"]
        wanted = test["any"] if "any" in test else [test["value"]]
        return any(value in wanted for value in _values(view, condition["key"]))
    if "range" in condition:
        bounds = condition["range"].items()
        numbers = _values(view, condition["key"])
        return any(all(_BOUNDS[bound](n, limit) for bound, limit in bounds) for n in numbers)
    some = condition.get("min_should", {"conditions": (), "min_count": 0})
    return (
        all(passes(part, view) for part in condition.get("must", ()))
        and not any(passes(part, view) for part in condition.get("must_not", ()))
        and ("should" not in condition or any(passes(part, view) for part in condition["should"]))
        and sum(passes(part, view) for part in some["conditions"]) >= some["min_count"]
    )


def _values(view: Json, key: str) -> list[Any]:
    value = view.get(key)
    return [] if value is None else value if isinstance(value, list) else [value]
