"""What an evaluation found."""

from dataclasses import dataclass

PRODUCT = "steerable-search"
MAX_SPLITS = 20
# Whether the held-out products' labels are in the catalog, and which way the query steers.
CASES = ("hidden away", "hidden toward", "stated away", "stated toward")


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float  # half of the 95% interval


@dataclass(frozen=True)
class Scores:
    """One method in one case. A baseline gets its best setting for each of hit@1 and hit@10."""

    setting: str  # the best for hit@1, at which the two shares are measured too
    hit_at_1: Estimate | None  # None without variants to find
    hit_at_10: Estimate | None
    wanted: Estimate  # the share of the top 10 that has the wanted value
    kept: Estimate | None  # the share that keeps the query's other attributes, if it has any


@dataclass(frozen=True)
class Row:
    method: str
    cases: dict[str, Scores]


@dataclass(frozen=True)
class CurvePoint:
    """One setting of one method, steering toward a value with labels hidden."""

    method: str
    setting: str
    wanted: float
    kept: float | None
    hit_at_1: float | None


@dataclass(frozen=True)
class QueryExample:
    item: str
    term: str  # "toward color=blue"
    hits: tuple[str, ...]
    right: tuple[str, ...]  # the ids that would count as a hit


@dataclass(frozen=True)
class Evaluation:
    attribute: str
    splits: int
    photos: int
    queries: dict[str, int]  # "away" and "toward", over all splits
    kept_fields: tuple[str, ...]
    rows: tuple[Row, ...]  # this product's is first
    curve: tuple[CurvePoint, ...]
    best: tuple[QueryExample, ...]
    worst: tuple[QueryExample, ...]
    notes: tuple[str, ...]
