"""Choose what an evaluation's trade-off charts show, for a template to draw as SVG."""

from collections.abc import Sequence
from itertools import cycle, groupby
from typing import Any

from steerable_search.model.evaluation import CurvePoint

# Okabe and Ito's colors, which color-blind readers can tell apart.
COLORS = ("#0072b2", "#555555", "#009e73", "#cc79a7", "#d55e00", "#e69f00", "#56b4e9", "#000000")
MEASURES = {
    "hit_at_1": "hit@1: the first hit is the right variant",
    "kept": "share that keeps the query's other attributes",
}
Mark = tuple[float, float, str]  # the wanted share, the other measure, and the setting


def trade_offs(curve: Sequence[CurvePoint]) -> list[dict[str, Any]]:
    """Return a chart of the wanted share against each other measure that was taken."""
    charts = []
    for measure, caption in MEASURES.items():
        points, series = [p for p in curve if getattr(p, measure) is not None], []
        for (method, own), color in zip(groupby(points, lambda p: p.method), cycle(COLORS)):
            marks = [(p.wanted, getattr(p, measure), p.setting) for p in own]
            series.append({"method": method, "color": color, "marks": marks, "best": _best(marks)})
        if shares := [getattr(p, measure) for p in points]:
            charts.append({"measure": caption, "series": series, "shares": shares})
    return charts


def _best(marks: Sequence[Mark]) -> list[Mark]:
    """Return those that no other setting beats on both axes, from left to right."""
    return sorted(m for m in marks if not any(o[:2] > m[:2] and o[1] >= m[1] for o in marks))
