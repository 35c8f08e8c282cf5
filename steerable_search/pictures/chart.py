"""Lay out an evaluation's trade-off curve, for a template to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, groupby

from steerable_search.model.evaluation import CurvePoint

WIDTH, HEIGHT = 520, 320  # of the plot, without its axes
# Okabe and Ito's colors, which color-blind readers can tell apart.
COLORS = ("#0072b2", "#555555", "#009e73", "#cc79a7", "#d55e00", "#e69f00", "#56b4e9")
MEASURES = {
    "hit_at_1": "hit@1: the first hit is the right variant",
    "kept": "share that keeps the query's other attributes",
}


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str
    setting: str


@dataclass(frozen=True)
class Series:
    method: str
    color: str
    marks: Sequence[Mark]
    frontier: Sequence[Mark]  # those that no other setting beats on both axes, left to right


@dataclass(frozen=True)
class Chart:
    measure: str
    series: Sequence[Series]
    x_ticks: Sequence[tuple[float, str]]
    y_ticks: Sequence[tuple[float, str]]
    width: int = WIDTH
    height: int = HEIGHT


def trade_offs(curve: Sequence[CurvePoint]) -> list[Chart]:
    """Return a chart of the wanted share against each other measure that was taken."""
    charts = []
    for measure, caption in MEASURES.items():
        if points := [(p, y) for p in curve if (y := getattr(p, measure)) is not None]:
            charts.append(_chart(caption, points))
    return charts


def _chart(caption: str, points: Sequence[tuple[CurvePoint, float]]) -> Chart:
    low = min(9, math.floor(10 * min(y for _, y in points)))  # in tenths
    high = max(low + 1, math.ceil(10 * max(y for _, y in points)))

    def down(share: float) -> float:
        return round(HEIGHT * (high - 10 * share) / (high - low), 1)

    series = []
    for (method, own), color in zip(groupby(points, lambda each: each[0].method), cycle(COLORS)):
        marks = [
            Mark(round(WIDTH * p.wanted, 1), down(y), f"{p.wanted:.0%}, {y:.0%}", p.setting)
            for p, y in own
        ]
        series.append(Series(method, color, marks, _frontier(marks)))
    x_ticks = [(WIDTH * fifth / 5, f"{fifth / 5:.0%}") for fifth in range(6)]
    y_ticks = [(down(tenth / 10), f"{tenth / 10:.0%}") for tenth in range(low, high + 1)]
    return Chart(caption, series, x_ticks, y_ticks)


def _frontier(marks: Sequence[Mark]) -> list[Mark]:
    frontier: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (-mark.x, mark.y)):
        if not frontier or mark.y < frontier[-1].y:
            frontier.append(mark)
    return frontier[::-1]
