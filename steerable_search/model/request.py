"""A search as the caller states it: the one declaration behind Python, the CLI and HTTP."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta

from steerable_search.errors import UsageError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

MAX_DEPTH = 1000  # of offset plus limit
MAX_STRENGTH = 100

Names = str | Sequence[str]
Strength = Annotated[float, Meta(ge=0, le=MAX_STRENGTH)]
_Name = Annotated[str, Meta(max_length=500)]
_FEW = Meta(max_length=32)
FewNames = _Name | Annotated[Sequence[_Name], _FEW]
Terms = FewNames | Annotated[Mapping[_Name, Strength], _FEW]
Where = str | Mapping[str, Any] | Sequence[str | Mapping[str, Any]]


def _option(default: Any, description: str, metavar: str = "") -> Any:
    return field(default=default, metadata={"description": description, "metavar": metavar})


@dataclass(frozen=True)
class SearchOptions:
    """The part of a search that is plain data. docs/search.md explains each option."""

    item: str | None = _option(None, "Search by the id of an item or a group.", "ID")
    _: KW_ONLY
    text: Annotated[str, Meta(max_length=1000, pattern=r"\S")] | None = _option(
        None, "Search by words, in a catalog embedded with CLIP."
    )
    toward: Terms | None = _option(None, "Want color=blue, or twice as much: color=blue@2.", "TERM")
    away: Terms | None = _option(None, "Avoid color=red, or the query's own value: color.", "TERM")
    keep: FewNames | None = _option(None, "Hold this at the query's own value.", "ATTRIBUTE")
    ignore: FewNames | None = _option(None, "Leave this out of the likeness.", "ATTRIBUTE")
    strength: Strength = _option(1.0, "Scale all terms: 1 is calibrated, and 0 is off.")
    alpha: Strength | None = _option(None, "Steer by normalize(z + alpha * u) instead.")
    where: Where | None = _option(
        None, "Filter: 'price<200', 'size in S,M', or Qdrant's JSON.", "CONDITION"
    )
    limit: Annotated[int, Meta(ge=1)] = _option(10, "How many hits.", "N")
    offset: Annotated[int, Meta(ge=0)] = _option(0, "How many hits to skip.", "N")
    one_per: str | None = _option(None, "Show only the best hit of each value.", "FIELD")
    other_products: bool = _option(False, "Leave out the query's own group.")
    exclude: str | Annotated[Sequence[str], Meta(max_length=1000)] | None = _option(
        None, "Leave out these items and their other sizes.", "ID,..."
    )
    min_match: Annotated[float, Meta(ge=0, le=1)] | None = _option(
        None, "Show only hits that are this likely to be the query's product.", "0..1"
    )
    include_unavailable: bool = _option(False, "Let unavailable items be hits.")
    describe: FewNames | None = _option(None, "Report this attribute of each hit too.", "ATTRIBUTE")
    version: Literal["live", "previous", "plain"] = _option(
        "live", "Ask live, previous, or plain for neighbors in the raw embedding."
    )

    def __post_init__(self) -> None:
        for name, default, convert in _CHECKS:
            if (value := getattr(self, name)) is not default:
                object.__setattr__(self, name, convert(value))


def _plain(value: Any) -> Any:
    """NumPy's numbers and arrays, and collections such as a dict's keys, count as plain data."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Iterable):
        return list(value)
    raise TypeError(f"It cannot be a {type(value).__name__}")


def converter(name: str, annotation: Any, hint: str = "") -> Callable[[Any], Any]:
    """Return a function that gives a value as the annotated type, or raises UsageError.

    msgspec does it, since importing pydantic would add a third to the time of `steer search`.
    """
    decode = msgspec.msgpack.Decoder(annotation).decode

    def convert(value: Any) -> Any:
        try:
            return decode(msgspec.msgpack.encode(value, enc_hook=_plain))
        except UnicodeError:
            raise UsageError(f"{name} must be UTF-8. Check the encoding of its source.") from None
        except (msgspec.ValidationError, OverflowError, RecursionError, TypeError) as error:
            raise UsageError(f"{name} is not valid. {error!s:.200}. {hint}".strip()) from None

    return convert


_CHECKS = [
    (each.name, each.default, converter(each.name, each.type, each.metadata["description"]))
    for each in fields(SearchOptions)
]


@dataclass(frozen=True, kw_only=True)
class SearchRequest(SearchOptions):
    """The arguments of `Catalog.search`, as a value."""

    image: "str | os.PathLike[str] | bytes | Image | None" = None
    vector: "ArrayLike | None" = None  # in a catalog of supplied vectors
    # If given, the search behaves as though the catalog had no other fields than these.
    visible: frozenset[str] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if sum(given is not None for given in (self.item, self.image, self.text, self.vector)) != 1:
            raise UsageError("search by exactly one of an item id, an image, a text and a vector.")
        if self.offset + self.limit > MAX_DEPTH:
            raise UsageError(f"offset plus limit must be at most {MAX_DEPTH:,}.")
        if (self.is_raw or self.text is not None) and (self.ignore or self.min_match is not None):
            raise UsageError(
                "ignore and min-match do not work with alpha, text or plain neighbors."
            )
        if self.alpha is not None and (self.keep or self.text is not None):
            raise UsageError("alpha does not work with keep or text. Use strength.")

    @property
    def is_raw(self) -> bool:
        """Whether it ranks in the encoder's own embedding, knowing neither labels nor groups."""
        return self.alpha is not None or self.version == "plain"


class Term(NamedTuple):
    """A term as it was written, which may not fit the catalog."""

    toward: bool
    attribute: str
    value: str | None
    strength: float  # its own times the request's


def listed(names: Names | Mapping[str, Any] | None) -> list[str]:
    return [] if names is None else [names] if isinstance(names, str) else list(names)


def parse_terms(options: SearchOptions) -> list[Term]:
    terms = []
    for toward, given in ((True, options.toward), (False, options.away)):
        pairs = given.items() if isinstance(given, dict) else [(text, 1) for text in listed(given)]
        terms += [_term(toward, text, options.strength * strength) for text, strength in pairs]
    return terms


_WITH_STRENGTH = re.compile(r"(.*)@\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.S | re.A)


def _term(toward: bool, text: str, strength: float) -> Term:
    if found := _WITH_STRENGTH.fullmatch(text):
        text, strength = found[1], strength * float(found[2])
    if not 0 <= strength <= MAX_STRENGTH:
        raise UsageError(
            f'the strength of "{text}" must come to a number from 0 to {MAX_STRENGTH}, not'
            f" {strength:g}. To go the other way, swap toward and away."
        )
    attribute, equals, value = (part.strip() for part in text.partition("="))
    if not attribute or (equals and not value):
        raise UsageError(
            f'cannot read the term "{text}". Write it as color, color=red or color=red@2.'
        )
    if equals and attribute[-1] in "!<>":
        raise UsageError(f'"{text}" is a condition, not a term. Use away for "not", or where.')
    return Term(toward, attribute, value or None, strength)
