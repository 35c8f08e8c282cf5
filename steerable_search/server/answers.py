"""What the routes return, where the library has no value of that shape."""

from msgspec import Struct

from steerable_ingest.item import Fields
from steerable_search.model.report import ProbeReport
from steerable_search.model.results import AttributeValue
from steerable_search.server.refusals import Cause


class Hit(Struct, omit_defaults=True):
    id: str
    score: float
    fields: Fields
    attributes: dict[str, AttributeValue]
    match: float | None = None


class Results(Struct):
    hits: list[Hit]
    version: int
    notes: list[str]
    query: dict[str, AttributeValue]


class Outcome(Struct, omit_defaults=True):
    """One search of a batch: its results, or why it failed."""

    results: Results | None = None
    error: Cause | None = None


class Outcomes(Struct):
    searches: list[Outcome]


class Reports(Struct):
    probes: list[ProbeReport]


class Status(Struct):
    status: str


class Deleted(Struct):
    deleted: int


class Live(Struct):
    version: int
