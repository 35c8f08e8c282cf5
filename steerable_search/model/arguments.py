"""Checks on what callers pass."""

import os
from collections.abc import Iterable
from numbers import Integral
from types import UnionType
from typing import NamedTuple

import numpy as np

from steerable_search.errors import UsageError


class Kind(NamedTuple):
    types: type | UnionType
    wording: str

    def require(self, **arguments: object) -> None:
        for name, value in arguments.items():
            if not isinstance(value, self.types):
                given = "None" if value is None else f"a value of type {type(value).__name__}"
                raise UsageError(f"{name} takes {self.wording}, not {given}.")

    def allow(self, **arguments: object) -> None:
        """Like `require`, for arguments that may be None."""
        self.require(**{name: value for name, value in arguments.items() if value is not None})


TEXT = Kind(str, "a text")
PATH = Kind(str | os.PathLike, "a text or a path")
WHOLE_NUMBER = Kind(Integral, "a whole number")
FLAG = Kind(Integral | np.bool_, "True or False")  # the text "false" would count as true


def checked_text(what: str, value: object) -> str:
    """`what` is a plural, such as "ids"."""
    if not isinstance(value, str):
        raise UsageError(f'{what} are text: pass "{value!s:.100}", in quotes.')
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(
            f"{what} must be UTF-8, and {value[:100]!a} is not. Check the encoding of its source."
        ) from None
    return value


def checked_texts(what: str, values: object) -> list[str]:
    """Take one text, or several."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [checked_text(what, values)]
    return [checked_text(what, value) for value in values]


def parse_mapping(pairs: Iterable[str]) -> dict[str, str]:
    """Read a feed's mapping as the command and the service take it."""
    parts = [pair.partition("=") for pair in pairs]
    if not all(name and column for name, _, column in parts):
        raise UsageError("write each map as FIELD=COLUMN, such as id=SKU.")
    return {name: column for name, _, column in parts}
