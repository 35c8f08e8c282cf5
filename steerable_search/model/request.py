"""A search, as the caller states it."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal

from steerable_search.errors import UsageError
from steerable_search.model.arguments import FLAG, checked_text

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

MAX_DEPTH = 1000  # of offset plus limit
MAX_STRENGTH = 100
MAX_TERMS = 32  # in each of toward, away, keep, ignore and describe
MAX_EXCLUDED = 1000
MAX_TEXT = 1000

Names = str | Sequence[str]
Terms = str | Sequence[str] | Mapping[str, float]
Where = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]
VersionName = Literal["live", "previous", "plain"]


@dataclass(frozen=True, slots=True)
class SearchRequest:
    """The arguments of `Catalog.search`, which describes them, as a value."""

    item: str | None = None
    image: str | os.PathLike[str] | bytes | Image | None = None
    text: str | None = None
    vector: ArrayLike | None = None
    toward: Terms | None = None
    away: Terms | None = None
    keep: Names | None = None
    ignore: Names | None = None
    strength: float = 1.0
    alpha: float | None = None
    where: Where | None = None
    limit: int = 10
    offset: int = 0
    one_per: str | None = None
    other_products: bool = False
    exclude: Names | None = None
    min_match: float | None = None
    include_unavailable: bool = False
    describe: Names | None = None
    version: VersionName = "live"
    # If given, the search behaves as though the catalog had no other fields than these.
    visible: frozenset[str] | None = None

    def __post_init__(self) -> None:
        if sum(given is not None for given in (self.item, self.image, self.text, self.vector)) != 1:
            raise UsageError("search by exactly one of an item id, an image, a text and a vector.")
        if self.item is not None:
            checked_text("ids", self.item)
        if self.text is not None and not (
            0 < len(checked_text("descriptions", self.text).strip()) <= MAX_TEXT
        ):
            raise UsageError(f"the text must have 1 to {MAX_TEXT:,} characters.")
        if not (
            isinstance(self.limit, int | Integral)
            and isinstance(self.offset, int | Integral)
            and 0 <= self.offset < self.offset + self.limit <= MAX_DEPTH
        ):
            raise UsageError(
                "limit must be a whole number of at least 1, offset one of at least 0, and their"
                f" sum at most {MAX_DEPTH:,}."
            )
        for option in ("toward", "away", "keep", "ignore", "describe", "exclude"):
            if (names := getattr(self, option)) is not None and not isinstance(names, str):
                _check_names(option, names, MAX_EXCLUDED if option == "exclude" else MAX_TERMS)
        if self.one_per is not None and not isinstance(self.one_per, str):
            raise UsageError("one-per takes the name of one attribute or field.")
        FLAG.allow(other_products=self.other_products, include_unavailable=self.include_unavailable)
        check_strength("strength", self.strength)
        if self.alpha is not None:
            check_strength("alpha", self.alpha)
        if self.min_match is not None and not _is_within(self.min_match, 1):
            raise UsageError("min-match is a likelihood: give a number from 0 to 1.")
        if self.version not in ("live", "previous", "plain"):
            raise UsageError("version must be live, previous or plain.")
        raw = self.alpha is not None or self.version == "plain"
        if (raw or self.text is not None) and (self.ignore or self.min_match is not None):
            raise UsageError(
                "ignore and min-match do not work with alpha, text or plain neighbors."
            )
        if self.alpha is not None and (self.keep or self.text is not None):
            raise UsageError("alpha does not work with keep or text. Use strength.")


def listed(names: Names | None) -> Sequence[str]:
    return () if names is None else (names,) if isinstance(names, str) else names


def _check_names(option: str, names: object, most: int) -> None:
    if not isinstance(names, Collection) or not all(isinstance(name, str) for name in names):
        raise UsageError(f"{option} takes a text, or a list of texts.")
    if len(names) > most:
        raise UsageError(f"{option} takes at most {most:,}. For more, use where.")


def _is_within(value: Any, most: float) -> bool:
    is_number = isinstance(value, float | int | Real)
    return is_number and bool(0 <= value <= most)


def check_strength(name: str, value: float) -> float:
    if not _is_within(value, MAX_STRENGTH):
        raise UsageError(
            f"{name} must be a number from 0 to {MAX_STRENGTH}, not {value!r}."
            " To go the other way, swap toward and away."
        )
    return float(value)
