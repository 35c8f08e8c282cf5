"""One search at several strengths: how the hits change as the steering grows."""

from collections.abc import Sequence
from dataclasses import replace

from steerable_search.errors import UsageError
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import Sweep, SweepRow
from steerable_search.search.search import Encoder, search_steps
from steerable_search.storage.records import Records

STRENGTHS = (0, 0.1, 0.25, 0.5, 1, 2)
MAX_ROWS = 12
MAX_HITS = 24  # in each row


def sweep(
    records: Records,
    request: SearchRequest,
    strengths: Sequence[float] | None,
    alphas: Sequence[float] | None,
    encoder: Encoder,
) -> Sweep:
    if strengths is not None and alphas is not None:
        raise UsageError("sweep over strengths or over alphas, not both.")
    if request.alpha is not None or request.strength != 1:
        raise UsageError("a sweep sets the strength or alpha itself. List strengths, or alphas.")
    if request.version == "plain":
        raise UsageError("plain neighbors are not steered, so there is nothing to sweep.")
    steps = alphas if alphas is not None else strengths if strengths is not None else STRENGTHS
    if not 1 <= len(steps) <= MAX_ROWS or request.limit > MAX_HITS:
        raise UsageError(f"a sweep has 1 to {MAX_ROWS} rows, of up to {MAX_HITS} hits each.")
    if alphas is None:
        judge, searches = request, [replace(request, strength=step) for step in steps]
    else:
        judge, searches = replace(request, alpha=1), [replace(request, alpha=a) for a in steps]
    goals, judged = search_steps(records, judge, searches, encoder)
    if not goals:
        raise UsageError("a sweep needs a term to steer by, such as --toward color=blue.")
    rows = [SweepRow(step, *each) for step, each in zip(steps, judged, strict=True)]
    return Sweep(request, "strength" if alphas is None else "alpha", list(map(str, goals)), rows)
