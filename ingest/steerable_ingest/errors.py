"""Errors of the ingestion worker. Every message names the cause and the way out."""


class IngestError(Exception):
    """The job cannot go on: an unreadable feed, a missing model, a refused prune."""


class RowError(Exception):
    """One row or its image is unusable. The job goes on without it."""


def too_large(limit: int) -> str:
    return f"it is larger than the limit of {limit / 2**20:,g} MB"
