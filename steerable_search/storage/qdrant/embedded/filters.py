"""Qdrant's JSON filters as Qdrant Edge objects, which is the only form that Edge takes."""

from typing import Any

import numpy as np
import qdrant_edge as edge

from steerable_search.errors import UsageError
from steerable_search.storage.qdrant.embedded.schema import ARRAY_KEY
from steerable_search.storage.qdrant.interface import Json

_TEXT_MATCHES = {"text": edge.MatchText, "text_any": edge.MatchTextAny, "phrase": edge.MatchPhrase}


def edge_filter(filter: Json | None) -> edge.Filter | None:
    if not filter:
        return None
    try:
        return _filter(filter)
    except (
        AttributeError,
        KeyError,
        OverflowError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise UsageError(
            f"The filter is not valid: {cause}. "
            "See https://qdrant.tech/documentation/concepts/filtering/"
        ) from error


def _filter(filter: Json) -> edge.Filter:
    clauses: Json = {}
    for name, clause in filter.items():
        if clause is None:
            continue
        if name in ("must", "should", "must_not"):
            clauses[name] = _conditions(clause)
        elif name == "min_should":
            clauses[name] = edge.MinShould(_conditions(clause["conditions"]), clause["min_count"])
        else:
            raise ValueError(f'"{name}" is not must, should, must_not, min_should or a condition')
    return edge.Filter(**clauses)


def _conditions(clause: Json | list[Json]) -> list[Any]:
    return [_condition(clause)] if isinstance(clause, dict) else list(map(_condition, clause))


def _condition(condition: Json) -> Any:
    if "key" in condition:
        return _field_condition(condition)
    if len(condition) == 1:
        [(kind, body)] = condition.items()
        match kind:
            case "nested":
                return edge.NestedCondition(body["key"], _filter(body["filter"]))
            case "has_id":
                return edge.HasIdCondition(set(body))
            case "has_vector":
                return edge.HasVectorCondition(body)
            case "is_empty":
                return _is_empty(body["key"])
            case "is_null":
                return edge.IsNullCondition(body["key"])
    return _filter(condition)


def _is_empty(key: str) -> Any:
    array = ARRAY_KEY.match(key)
    if not array:
        return edge.IsEmptyCondition(key)
    # A server asks that every object lack the key. Edge's index would settle for one.
    has_value = edge.Filter(must_not=[edge.IsEmptyCondition(array[2])])
    return edge.Filter(must_not=[edge.NestedCondition(array[1], has_value)])


def _field_condition(condition: Json) -> edge.FieldCondition:
    tests: Json = {}
    for name, test in condition.items():
        if name == "key" or test is None:
            continue
        match name:
            case "match":
                tests[name] = _match(test)
            case "range":
                dates = any(isinstance(bound, str) for bound in test.values())
                tests[name] = edge.RangeDateTime(**test) if dates else edge.RangeFloat(**test)
            case "values_count":
                tests[name] = edge.ValuesCount(**test)
            case "is_empty" | "is_null":
                if ARRAY_KEY.match(condition["key"]):  # the answer would depend on the indexes
                    raise ValueError(f'inside an array, write {{"{name}": {{"key": ...}}}}')
                tests[name] = test
            case _:
                raise ValueError(f'"{name}" is not match, range, values_count, is_empty or is_null')
    if not tests:
        raise ValueError(f'nothing is asked of the key "{condition["key"]}"')
    return edge.FieldCondition(condition["key"], **tests)


def _match(match: Json) -> Any:
    if len(match) != 1:
        raise ValueError("a match takes one of value, any, except and text")
    [(kind, value)] = match.items()
    if kind == "value" and isinstance(value, str | int):
        # Edge reads Python's True as the integer 1, but NumPy's as a boolean.
        wanted: Any = np.bool_(value) if isinstance(value, bool) else value
        return edge.MatchValue(wanted)
    if kind in ("any", "except") and isinstance(value, list) and bool not in map(type, value):
        if kind == "any" and len(value) == 1:  # which Edge builds and checks much faster
            return edge.MatchValue(value[0])
        return edge.MatchAny(value) if kind == "any" else edge.MatchExcept(value)
    if kind in _TEXT_MATCHES:
        return _TEXT_MATCHES[kind](value)
    raise ValueError(
        f'cannot match "{kind}" to {value!r:.60} (value takes text, an integer or a boolean; any '
        "and except take a list of texts or of integers; decimals need a range)"
    )
