"""Remove the items that left the feed, unless that looks like a mistake."""

from steerable_ingest.errors import IngestError
from steerable_ingest.job import LISTED, Change, IngestOptions, IngestSummary
from steerable_ingest.worker.ledger import Ledger
from steerable_ingest.worker.writer import BATCH_ITEMS, Sink


def prune(
    sink: Sink, ledger: Ledger, options: IngestOptions, summary: IngestSummary, doubt: str
) -> None:
    gone: list[str] = []
    # Without this run's additions, or a large enough wrong feed would replace the catalog.
    before = 0 if options.dry_run else -summary.added
    for item in sink.scan():
        if item.source == options.source and options.in_shard(item.group or item.id):
            before += 1
            if not ledger.is_named(item.id):
                gone.append(item.id)

    if gone and not options.force and (doubt or 5 * len(gone) > before):
        reason = doubt or "that is over a fifth"
        refusal = (
            f"--prune would remove {len(gone):,} of {before:,} items, and {reason}. "
            "Nothing was removed. If the feed is right, add --force."
        )
        if not options.dry_run:
            raise IngestError(f"{refusal} The feed's rows were ingested.")
        summary.notes.append(refusal)
        return

    if options.dry_run:
        summary.changes += [Change(id, "remove") for id in gone[:LISTED]]
        summary.removed = len(gone)
        return
    for start in range(0, len(gone), BATCH_ITEMS):
        ids = gone[start : start + BATCH_ITEMS]
        sink.delete(ids)
        summary.removed += len(ids)
