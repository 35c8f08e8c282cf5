"""Turn `where` into a Qdrant filter over the filter views of items."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from steerable_ingest.values import as_flag, field_name
from steerable_search.errors import NotFoundError, UsageError, did_you_mean
from steerable_search.model.request import Where
from steerable_search.storage.listings import EXACT_FIELDS, comparable, field_key
from steerable_search.storage.qdrant.interface import Json, any_of

MAX_DEPTH = 8
MAX_CONDITIONS = 100
MAX_VALUES = 1000
MAX_LENGTH = 100_000

# Given whether to look again, the names of the catalog's fields.
KnownFields = Callable[[bool], Iterable[str]]

# A lookahead, so that "weight <kg>=5" is tried both at ">=" and at "=".
_OPERATOR = re.compile(r"(?=(<=|>=|!=|<>|==|=|<|>|\s(?:not )?in(?=[\s(\[])))", re.IGNORECASE)
_BOUNDS = {"<": "lt", "<=": "lte", ">": "gt", ">=": "gte"}
_CLAUSES = ("must", "should", "must_not")
_SUPPORTED = (
    "A filter takes must, should, must_not and min_should, and as conditions match (value, any,"
    " except), range, is_empty, is_null and has_id."
)


def known_field(name: str, known: KnownFields) -> str:
    """Return a field's name as the catalog spells it."""
    spelled = field_name(name)
    if spelled in known(False) or spelled in known(True):
        return spelled
    fields, name = sorted(known(False)), name[:200]
    hint = did_you_mean(name, fields) or f" The fields are: {', '.join(fields[:30])}."
    raise NotFoundError(f'there is no field "{name.strip()}".{hint}')


class WhereReader:
    """Reads one request's `where`, and remembers the fields that it names."""

    def __init__(self, known: KnownFields) -> None:
        self._known, self._conditions, self._values = known, 0, 0
        self.fields: set[str] = set()

    def read(self, where: Where) -> list[Json]:
        """Return conditions that must all hold of one item."""
        parts = where if isinstance(where, list | tuple) else [where]
        return [
            self._text(part) if isinstance(part, str) else self._json(part, 1) for part in parts
        ]

    def field(self, name: str) -> str:
        self.fields.add(spelled := known_field(name, self._known))
        return spelled

    def equals(self, name: str, values: Sequence[Any]) -> Json:
        self._values += len(values)
        if self._values > MAX_VALUES:
            raise UsageError(f"a filter takes at most {MAX_VALUES:,} values.")
        if not values or not all(isinstance(value, str | int | float) for value in values):
            raise UsageError(f'compare "{name}" with one or more texts, numbers or booleans.')
        if name in ("id", "group"):
            return any_of(name, map(str, values))
        if name == "available":
            flags = {as_flag(value) for value in values}
            if None in flags:
                raise UsageError('compare "available" with true or false.')
            return _either([{"key": name, "match": {"value": flag}} for flag in flags])
        pairs = [comparable(value) for value in values]
        texts = [text for text, _ in pairs if text is not None]
        numbers = [number for text, number in pairs if text is None]
        options = [
            {"key": field_key("number", name), "range": {"gte": n, "lte": n}} for n in numbers
        ]
        return _either([*options, any_of(field_key("text", name), texts)] if texts else options)

    def _text(self, text: str) -> Json:
        if len(text) > MAX_LENGTH:
            raise UsageError(f"a condition has at most {MAX_LENGTH:,} characters.")
        if text.lstrip().startswith("{"):
            try:
                return self._json(msgspec.json.decode(text), 1)
            except (msgspec.DecodeError, RecursionError) as error:
                raise UsageError(f"the filter is not valid JSON ({error}).") from error
        self._count()
        operators = list(islice(_OPERATOR.finditer(text), 8))
        if not operators:
            raise UsageError(
                f'cannot read the condition "{text:.200}". Write it as price<200, brand=Acme or'
                ' "size in S,M", with one of = != < <= > >= in.'
            )
        # A field's own name may hold what looks like an operator: "made in", "weight <kg>".
        known = set(self._known(False))
        splits = [(found, text[: found.start()].strip()) for found in reversed(operators)]
        splits += [(found, _unquoted(before)) for found, before in splits]
        found, before = next((s for s in splits if field_name(s[1]) in known), splits[-1])
        name = self.field(before)
        operator, value = found[1].strip().lower(), text[found.end(1) :].strip()
        if operator in _BOUNDS:
            return self._range(name, {_BOUNDS[operator]: value})
        if operator.endswith("in"):
            condition = self.equals(name, _members(value))
        else:
            condition = self.equals(name, [_unquoted(value)]) if value else _is_empty(name)
        return {"must_not": [condition]} if operator in ("!=", "<>", "not in") else condition

    def _json(self, node: Any, depth: int) -> Json:
        self._count()
        if depth > MAX_DEPTH:
            raise UsageError(f"a filter nests at most {MAX_DEPTH} deep.")
        if not isinstance(node, Mapping):
            raise UsageError(f"cannot read {node!r:.60} as a filter. {_SUPPORTED}")
        match {key: value for key, value in node.items() if value is not None}:
            case {"key": str(key), "match": Mapping() as test, **rest} if not rest:
                return self._match(self.field(key), test)
            case {"key": str(key), "range": Mapping() as bounds, **rest} if not rest:
                return self._range(self.field(key), bounds)
            case {"is_empty": {"key": str(key)}, **rest} | {
                "is_null": {"key": str(key)},
                **rest,
            } if not rest:
                return _is_empty(self.field(key))
            case {"has_id": list(ids), **rest} if not rest:
                return self.equals(self.field("id"), ids)
            case {"min_should": {"conditions": list(parts), "min_count": int(count)}, **rest} if (
                0 < count <= MAX_CONDITIONS and rest.keys() <= set(_CLAUSES)
            ):
                some = {"conditions": [self._json(p, depth + 1) for p in parts], "min_count": count}
                return {**self._json(rest, depth), "min_should": some}
            case clauses if clauses.keys() <= set(_CLAUSES):
                lists = {k: v if isinstance(v, list | tuple) else [v] for k, v in clauses.items()}
                return {
                    k: [self._json(part, depth + 1) for part in v] for k, v in lists.items() if v
                }
        raise UsageError(f"cannot read {node!r:.80} as a filter. {_SUPPORTED}")

    def _match(self, name: str, test: Mapping[str, Any]) -> Json:
        match test:
            case {"value": value} if len(test) == 1:
                return self.equals(name, [value])
            case {"any": list(values)} if len(test) == 1:
                return self.equals(name, values)
            case {"except": list(values)} if len(test) == 1:
                return {"must_not": [self.equals(name, values), _is_empty(name)]}
        raise UsageError(f"cannot match {test!r:.60}. {_SUPPORTED}")

    def _range(self, name: str, bounds: Mapping[str, Any]) -> Json:
        given = {bound: value for bound, value in bounds.items() if value is not None}
        if name in EXACT_FIELDS:
            raise UsageError(f'"{name}" has no order. Compare it with =, != or in.')
        if not given or not given.keys() <= set(_BOUNDS.values()):
            raise UsageError(f'the range of "{name}" takes lt, lte, gt and gte.')
        numbers = {}
        for bound, value in given.items():
            numbers[bound] = comparable(value)[1] if isinstance(value, str | int | float) else None
            if numbers[bound] is None:
                raise UsageError(
                    f'"{name}" is compared with "{value!s:.60}", which is no number or date. Write'
                    " it as 1299.50 or 2026-12-31, and give each condition by itself."
                )
        return {"key": field_key("number", name), "range": numbers}

    def _count(self) -> None:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise UsageError(f"a filter takes at most {MAX_CONDITIONS} conditions.")


def _either(conditions: list[Json]) -> Json:
    return conditions[0] if len(conditions) == 1 else {"should": conditions}


def _is_empty(name: str) -> Json:
    standard = name in EXACT_FIELDS
    keys = [name] if standard else [field_key("text", name), field_key("number", name)]
    return {"must": [{"is_empty": {"key": key}} for key in keys]}


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text


def _members(text: str) -> list[str]:
    bare = text[1:-1] if text[:1] + text[-1:] in ("()", "[]") else text
    (cells,) = csv.reader([" ".join(bare.splitlines())], skipinitialspace=True)
    return [_unquoted(cell.strip()) for cell in cells if cell.strip()]
