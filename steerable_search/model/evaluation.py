"""What an evaluation found."""

from dataclasses import dataclass, field

PRODUCT = "steerable-search"  # by photos alone
WITH_TITLES = f"{PRODUCT}, with titles"
MAX_SPLITS = 20
# Whether the held-out products' labels are in the catalog, and which way the query steers.
CASES = ("hidden away", "hidden toward", "stated away", "stated toward")
HEADINGS = {
    "hit_at_1": "hit@1",
    "hit_at_10": "hit@10",
    "page": "page",
    "page_kept": "+kept",
    "wanted": "wanted",
    "kept": "kept",
}


@dataclass(frozen=True)
class Estimate:
    value: float
    margin: float  # half of the 95% interval


@dataclass(frozen=True)
class Scores:
    """One method in one case. A baseline gets its best setting for each hit@k and page measure."""

    setting: str  # the best for hit@1, or else for the page; `wanted` and `kept` are measured at it
    hit_at_1: Estimate | None  # None without variants to find
    hit_at_10: Estimate | None
    wanted: Estimate  # the share of the top 10 that has the wanted value
    kept: Estimate | None  # the share that keeps the query's other attributes, if it has any
    page: Estimate  # the share that has the wanted value and keeps the query's category
    page_kept: Estimate | None  # the share that keeps another attribute too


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
class PhotoRow:
    """How often the first hit is right, for the photos whose answer is known."""

    method: str
    product: Estimate | None
    category: Estimate | None


@dataclass(frozen=True)
class PhotoTest:
    """Searches by photos that are not in the catalog."""

    source: str  # "other views" or "your photos"
    photos: int  # of something that the shop sells
    rows: tuple[PhotoRow, ...]  # this product's is first
    unsold: int  # further photos, of something that it does not sell
    # How many of each got the note that the shop does not seem to sell this.
    unsold_noted: int
    sold_noted: int


@dataclass(frozen=True)
class Shortfall:
    """A measure in which this product is below the best alternative."""

    measure: str  # "page, hidden away, with titles"
    ours: Estimate
    best: Estimate
    alternative: str


@dataclass(frozen=True)
class Evaluation:
    """Without an attribute, only `outside` and `shortfalls` are filled."""

    attribute: str | None = None
    splits: int = 0
    photos: int = 0
    # "away" and "toward", over all splits: those behind hit@k or, without variants, the page.
    queries: dict[str, int] = field(default_factory=dict)
    page_queries: dict[str, int] = field(default_factory=dict)
    category_field: str | None = None
    kept_fields: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()  # this product's is first
    curve: tuple[CurvePoint, ...] = ()
    best: tuple[QueryExample, ...] = ()
    worst: tuple[QueryExample, ...] = ()
    outside: tuple[PhotoTest, ...] = ()
    shortfalls: tuple[Shortfall, ...] = ()  # the widest gap first
    notes: tuple[str, ...] = ()
