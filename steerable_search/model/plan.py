"""The values that pass between the steps of a search."""

from dataclasses import dataclass, field
from typing import Any

from steerable_ingest.item import Fields
from steerable_probes.arrays import Vector
from steerable_search.model.request import SearchRequest
from steerable_search.model.version import Reading, TrainedProbe, Version

Filter = dict[str, Any]  # a filter or a condition, in Qdrant's JSON form


@dataclass(slots=True)
class Origin:
    """What a search starts from: an item, a group, a photo, a text or a vector."""

    vector: Vector  # in the space that is searched
    attributes: dict[str, Reading] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)
    photo: str = ""
    hub: float | None = None
    codes: dict[str, Vector] = field(default_factory=dict)  # its category, title and look
    category: str | None = None  # as stated
    is_outside: bool = False  # a photo unlike the catalog's own, which is ranked in the raw vector
    notes: list[str] = field(default_factory=list)


@dataclass(slots=True)
class ResolvedTerm:
    """Something that a hit should meet: one of some values, or none of them; more, or less."""

    probe: TrainedProbe
    toward: bool
    strengths: dict[str, float]  # by value; for a number, by the bin that it falls in
    number: float | None = None
    is_hard: bool = False  # whether no hit may be known to miss it

    def __str__(self) -> str:
        name = self.probe.name
        if self.number is not None:
            return f"{name}{'>' if self.toward else '<'}{self.number:g}"
        return f"{name}{'=' if self.toward else '!='}{' or '.join(self.strengths)}"


@dataclass(slots=True)
class VectorQuery:
    using: str  # the name of the stored vector
    vector: Vector
    shift: float = 0.0  # added to Qdrant's score, which is off by the centering of the axes
    conditions: list[Filter] = field(default_factory=list)  # for values that have no axis


@dataclass(slots=True)
class Eligibility:
    """Who may be a hit. Each is a list of conditions that must all hold."""

    item: list[Filter]  # of the one item that is shown for a listing
    item_fields: set[str]  # which `item` reads
    in_scope: list[Filter]  # of a listing, whatever the terms
    hit: list[Filter]  # of a listing
    lead: list[Filter]  # of a listing in the first places
    variant: list[Filter]  # of a listing that comes first; empty if none does


@dataclass(slots=True)
class Plan:
    """A request, resolved against one version of the catalog."""

    request: SearchRequest
    version: Version
    origin: Origin
    terms: list[ResolvedTerm]
    queries: list[VectorQuery]  # "either value" does not fold into one vector
    lead: list[VectorQuery]  # for the first places, where they are steered more gently
    eligibility: Eligibility
    described: list[str]  # the attributes to report
    one_per: str  # an attribute, or else a field
    hnsw_ef: int


@dataclass(slots=True)
class Selected:
    """A hit, with all that is stored of it."""

    id: str
    score: float
    fields: Fields
    attributes: dict[str, Reading]
    match: float | None = None


@dataclass(slots=True)
class Selection:
    """The ranking so far."""

    variants: list[Selected] = field(default_factory=list)
    lead: list[Selected] = field(default_factory=list)
    others: list[Selected] = field(default_factory=list)
    photos: set[str] = field(default_factory=set)  # that have been shown or turned down
    values: set[object] = field(default_factory=set)  # of `one_per`, that have their hit
    is_final: bool = False  # whether more candidates could change the page
