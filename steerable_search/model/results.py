"""What a search returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, overload

from typing_extensions import TypedDict  # the one that pydantic reads, before Python 3.12

from steerable_ingest.item import Fields
from steerable_search.model.request import SearchRequest


class AttributeValue(TypedDict):
    value: str | float  # several values are joined with "/"
    probability: float  # 1 where it is stated
    stated: bool


@dataclass(slots=True)
class Hit:
    id: str
    score: float  # comparable only within one query
    fields: Fields
    attributes: dict[str, AttributeValue]
    match: float | None = None  # with min_match: the likelihood of being the query's product

    def to_json(self) -> dict[str, Any]:
        shown = {"id": self.id, "score": self.score, "fields": self.fields}
        match = {} if self.match is None else {"match": self.match}
        return {**shown, "attributes": self.attributes, **match}


@dataclass(slots=True)
class Results(Sequence[Hit]):
    """A page of hits, best first."""

    hits: list[Hit]
    version: int  # the one that answered
    notes: list[str] = field(default_factory=list)
    query: dict[str, AttributeValue] = field(default_factory=dict)  # the query's own attributes

    @overload
    def __getitem__(self, index: int) -> Hit: ...
    @overload
    def __getitem__(self, index: slice) -> list[Hit]: ...
    def __getitem__(self, index: int | slice) -> Hit | list[Hit]:
        return self.hits[index]

    def __iter__(self) -> Iterator[Hit]:
        return iter(self.hits)

    def __len__(self) -> int:
        return len(self.hits)

    def to_json(self) -> dict[str, Any]:
        hits = [hit.to_json() for hit in self.hits]
        return {"hits": hits, "version": self.version, "notes": self.notes, "query": self.query}


@dataclass(frozen=True)
class SweepRow:
    step: float  # a strength or an alpha
    results: Results
    meets: Sequence[bool]  # whether each hit meets all the terms, as stated or else as predicted

    @property
    def share(self) -> float:
        return sum(self.meets) / max(1, len(self.meets))


@dataclass(frozen=True)
class Sweep:
    request: SearchRequest
    varies: Literal["strength", "alpha"]
    terms: Sequence[str]  # as they were resolved, such as "color!=red"
    rows: Sequence[SweepRow]

    def to_json(self) -> dict[str, Any]:
        rows = [
            {self.varies: row.step, "share": row.share, "meets": row.meets, **row.results.to_json()}
            for row in self.rows
        ]
        return {"varies": self.varies, "terms": self.terms, "rows": rows}


@dataclass(frozen=True, slots=True)
class ShownItem:
    id: str
    fields: Fields


@dataclass(frozen=True)
class Found:
    """In a large catalog a page may be short, or empty, and still have a next one."""

    items: list[ShownItem]
    next: str | None
