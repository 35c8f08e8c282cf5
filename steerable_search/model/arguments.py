"""Check the arguments of a method against their annotations."""

import inspect
from collections.abc import Callable, Iterable
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from msgspec.inspect import CustomType, type_info

from steerable_search.errors import UsageError
from steerable_search.model.request import converter

P = ParamSpec("P")
T = TypeVar("T")


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Check each argument that is annotated as plain data. Paths and callbacks pass as they are."""

    @cache
    def converters() -> tuple[inspect.Signature, dict[str, Callable[[Any], Any]]]:
        signature = inspect.signature(function)
        kinds = {name: each.annotation for name, each in signature.parameters.items()}
        return signature, {n: converter(n, kind) for n, kind in kinds.items() if _is_plain(kind)}

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        signature, convert = converters()
        given = signature.bind(*args, **kwargs)
        for name in given.arguments.keys() & convert.keys():
            given.arguments[name] = convert[name](given.arguments[name])
        return function(*given.args, **given.kwargs)

    return call


def _is_plain(annotation: Any) -> bool:
    try:
        kind = type_info(annotation)
    except (NameError, TypeError):  # a quoted name, or a union with a class
        return False
    return not any(isinstance(each, CustomType) for each in getattr(kind, "types", [kind]))


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """Read a feed's mapping as the command and the service take it."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(name and column for name, _, column in parts):
        raise UsageError("write each map as FIELD=COLUMN, such as id=SKU.")
    return {name: column for name, _, column in parts}
