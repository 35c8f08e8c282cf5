"""What can go wrong. Every message names the cause and the way out."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from steerable_ingest import errors as worker


class SteerError(Exception):
    """The base of every error that this library raises on purpose."""


class UsageError(SteerError):
    """The request makes no sense as written, or is past a stated limit."""


class MissingIndexError(UsageError):
    """A server in strict mode refuses to filter on this payload key."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class NotFoundError(SteerError, KeyError):
    """No store, catalog, item, probe, value or field has that name."""

    __str__ = SteerError.__str__  # a KeyError would put the message in quotes


class IngestError(SteerError):
    """A feed cannot be read, or the encoder cannot be loaded or does not match the catalog."""


class TrainingError(SteerError):
    """A probe cannot be learned from these labels, or failed the quality gate."""


class StoreError(SteerError):
    """The store cannot be read or written."""


class StoreBusyError(StoreError):
    """Another process holds the embedded store, or is training the catalog."""


class StoreUnavailableError(StoreError):
    """The Qdrant server does not answer. The same call may work later."""


class MissingCollectionError(StoreError):
    """A collection does not exist, or no longer does."""


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """Return ' Did you mean "x"?' for the nearest known name, or "" if none is near."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f' Did you mean "{by_folded[nearest[0]]}"?' if nearest else ""


@contextmanager
def translated() -> Iterator[None]:
    """Raise the ingestion worker's errors as this library's own."""
    try:
        yield
    except worker.IngestError as error:
        raise IngestError(str(error)) from error
    except worker.RowError as error:
        raise UsageError(f"cannot use the image or vector: {error}") from error


def damaged(what: object, cause: object) -> StoreError:
    return StoreError(
        f"{what} is damaged or cannot be read ({cause}). "
        "Restore the store from a backup, or run steer ingest with a new --store."
    )
