"""Follow an ingest: a bar on a terminal, log lines elsewhere, and a closing summary."""

from __future__ import annotations

import sys
import time
from collections import Counter
from typing import TYPE_CHECKING

from steerable_search.cli.errors import DONE, FAILED, ROWS_REJECTED
from steerable_search.cli.terminal import counted, note, print_json, printable, say

if TYPE_CHECKING:
    from steerable_ingest.job import IngestSummary
    from steerable_search.model.summaries import IngestResult

LOG_SECONDS = 10
SHOWN = 5  # rejected rows, and then causes


def log(line: str) -> None:
    note(f"{time.strftime('%Y-%m-%d %H:%M:%S')} {line}")


class Progress:
    """Pass it as `on_progress`, and close it."""

    def __init__(self) -> None:
        from tqdm import tqdm

        on_terminal = sys.stderr.isatty()
        self._bar = tqdm(unit=" rows", leave=False, dynamic_ncols=True) if on_terminal else None
        self._rejections_shown = 0
        self._next_line_at: float | None = None

    def __call__(self, summary: IngestSummary) -> None:
        if self._next_line_at is None:
            about = f", about {counted(summary.total, 'row')}" if summary.total else ""
            self._write(f"Reading: {summary.format}{about}")
            self._next_line_at = LOG_SECONDS
        for rejection in summary.rejections[self._rejections_shown : SHOWN]:
            self._write(f"Rejected: {rejection}")
        self._rejections_shown = len(summary.rejections)
        if self._bar is not None:
            self._bar.total = summary.total and max(summary.total, summary.rows)
            self._bar.update(summary.rows - self._bar.n)
        elif summary.seconds >= self._next_line_at:
            of = f" of about {summary.total:,}" if summary.total else ""
            log(f"{summary.rows:,}{of} rows: {_counts(summary)}")
            self._next_line_at = summary.seconds + LOG_SECONDS

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _write(self, line: str) -> None:
        log(line) if self._bar is None else self._bar.write(printable(line), sys.stderr)


def conclude(result: IngestResult, as_json: bool) -> int:
    """Print what an ingest did, and return its exit status."""
    print_json(result) if as_json else _print_summary(result)
    for line in result.notes:
        note(line)
    return FAILED if result.stopped else ROWS_REJECTED if result.rejected else DONE


def _print_summary(result: IngestResult) -> None:
    for change in result.changes:
        say(str(change))
    unlisted = result.added + result.updated + result.removed - len(result.changes)
    if result.changes and unlisted > 0:
        say(f"and {unlisted:,} more")
    verdict = "Stopped" if result.stopped else "Dry run" if result.dry_run else "Done"
    say(f"{verdict}: {_counts(result)} ({counted(result.rows, 'row')} in {result.seconds:.1f} s).")
    if result.rejected > SHOWN:
        _print_causes(result)
    if result.dry_run:
        return say("Nothing was changed.")
    groups = result.groups_with_two_photos
    variants = "" if groups is None else f", and {counted(groups, 'group')} with two or more photos"
    say(f"The catalog has {counted(result.items, 'item')}{variants}.")
    if result.embedded:
        say(f"Embedded {counted(result.embedded, 'photo')}.")
    if result.unused_photos:
        say(f"{counted(result.unused_photos, 'extra photo')} went unused: an item has one photo.")
    if result.rejects_file:
        say(
            f"All rejected rows are in {result.rejects_file}. Fix them there, and ingest that file."
        )
    if result.stopped:
        say("What was done is kept. Run the same command to finish.")


def _print_causes(summary: IngestSummary) -> None:
    common = dict(Counter(summary.rejected_by_cause).most_common(SHOWN))
    for cause, count in common.items():
        say(f"  {count:,} rejected: {cause}")
    if others := summary.rejected - sum(common.values()):
        say(f"  {others:,} rejected for other causes")


def _counts(summary: IngestSummary) -> str:
    names = ("added", "updated", "unchanged", "removed", "rejected")
    counts = [f"{count:,} {name}" for name in names if (count := getattr(summary, name))]
    return ", ".join(counts) or "no items"
