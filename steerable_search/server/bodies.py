"""What clients send. Names and meanings are those of the `Catalog` method behind each route."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from steerable_probes.direction import Method
from steerable_search.model.evaluation import MAX_SPLITS

MAX_BATCH = 100
MAX_IDS = 1000

Names = str | Annotated[list[str], Meta(max_length=MAX_IDS)]
Terms = Names | dict[str, float]


class Body(Struct, forbid_unknown_fields=True):
    """A misspelled option is an error, not a search that quietly ignores it."""


class Steering(Body):
    toward: Terms | None = None
    away: Terms | None = None
    keep: Names | None = None
    ignore: Names | None = None
    strength: float = 1.0
    alpha: float | None = None
    where: str | dict[str, Any] | list[str | dict[str, Any]] | None = None
    limit: int = 10
    offset: int = 0
    one_per: str | None = None
    other_products: bool = False
    exclude: Names | None = None
    min_match: float | None = None
    include_unavailable: bool = False
    describe: Names | None = None
    version: Literal["live", "previous", "plain"] = "live"


class Search(Steering):
    """One of item, text and vector, and how to steer from it."""

    item: str | None = None
    text: str | None = None
    vector: Annotated[list[float], Meta(max_length=65_536)] | None = None


class Sweep(Search):
    strengths: list[float] | None = None
    alphas: list[float] | None = None


class Batch(Body):
    searches: Annotated[list[Search], Meta(max_length=MAX_BATCH)]


class Browse(Body):
    q: str = ""
    limit: int = 24
    cursor: str | None = None
    id: Annotated[list[str], Meta(max_length=MAX_BATCH)] = []


class Items(Body):
    """Rows as in a feed. A null clears a field, and an absent name keeps it."""

    items: Annotated[list[dict[str, Any]], Meta(min_length=1, max_length=MAX_IDS)]
    source: str = ""


class Ids(Body):
    ids: Annotated[list[str], Meta(max_length=MAX_IDS)]


class FeedOptions(Body):
    images: str | None = None
    map: list[str] = []  # as in "id=SKU"
    index: Names | None = None
    source: str = ""
    prune: bool = False
    force: bool = False
    dry_run: bool = False


class Ingest(FeedOptions, kw_only=True):
    """`feed`, `images` and `vectors` are URLs, or paths in a folder that the operator named."""

    feed: Names
    vectors: str | None = None


class Training(Body):
    """Examples are ids of items."""

    name: str
    field: str | None = None
    values: Names | None = None
    words: Names | None = None
    positive: Names | None = None
    negative: Names | None = None
    method: Method | None = None
    refit: bool = False
    force: bool = False


class Evaluation(Body):
    attribute: str
    splits: Annotated[int, Meta(ge=1, le=MAX_SPLITS)] = 1


class Predictions(Body):
    disagreements: bool = False
