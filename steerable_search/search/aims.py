"""The query vectors of a search. "Either value" does not fold into one, so there may be several."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, TypeVar

import numpy as np

from steerable_probes.arrays import Vector, normalize
from steerable_probes.eraser import combined
from steerable_search.errors import UsageError
from steerable_search.model.request import SearchRequest, listed
from steerable_search.model.version import STEER, TEXT, Version
from steerable_search.search.goals import Goal
from steerable_search.search.origin import Origin
from steerable_search.storage.listings import value_key
from steerable_search.storage.qdrant.interface import Json, any_of

MAX_AIMS = 16
# CLIP compares text and images at a temperature of 1/100, and evidence is in about 1/20 nats.
TEXT_SCALE = 5.0

T = TypeVar("T")


class Way(NamedTuple):
    """One way to meet a goal: along an evidence axis, or by passing a filter."""

    means: int | Json
    strength: float
    handicap: float = 0.0


@dataclass(frozen=True, slots=True)
class Aim:
    using: str
    vector: Vector
    shift: float = 0.0  # added to Qdrant's score, which is off by the centering of the axes
    conditions: Sequence[Json] = ()


def steered_aims(
    request: SearchRequest, version: Version, origin: Origin, goals: Sequence[Goal]
) -> list[Aim]:
    fold, identity = version.layout, origin.vector
    if request.ignore:
        identity = _without(version, listed(request.ignore), identity)
    using, hub = STEER, 1.0
    if request.text is not None:
        using, hub, identity = TEXT, 0.0, TEXT_SCALE * identity
    aims = []
    for ways in _combinations([_ways(version, goal) for goal in goals]):
        strengths: dict[int, float] = {}
        conditions, shift = [], 0.0
        for means, strength, handicap in ways:
            shift += handicap
            if isinstance(means, int):
                strengths[means] = strengths.get(means, 0) + strength
            else:
                conditions.append(means)
        vector = fold.query(identity, strengths, hub)
        aims.append(Aim(using, vector, shift + fold.shift(vector), conditions))
    return aims


def formula_aims(
    version: Version, origin: Origin, goals: Sequence[Goal], alpha: float
) -> list[Aim]:
    """The plain formula, normalize(z ± α·u), on the raw embedding."""
    aims = []
    each = [[(goal, *pair) for pair in goal.strengths.items()] for goal in goals]
    for choices in _combinations(each):
        vector = origin.vector
        for goal, value, strength in choices:
            direction = goal.probe.direction(value if goal.number is None else "")
            vector = vector + (alpha if goal.toward else -alpha) * strength * direction.vector
        vector = normalize(vector)
        if version.raw_vector == STEER:
            vector = version.layout.query(vector, {}, hub=0)
        aims.append(Aim(version.raw_vector, vector))
    return aims


def _ways(version: Version, goal: Goal) -> list[Way]:
    ways, strongest = [], max(goal.strengths.values())
    for value, strength in goal.strengths.items():
        means: int | Json | None = goal.axis(version, value)
        if means is None:  # a rare value is only ever stated
            has = any_of(value_key(goal.probe.name), [value])
            means = has if goal.toward else {"must_not": [has]}
        handicap = 0.0
        if strength < strongest:
            # Evidence is a penalty, so the weakest of "either" would otherwise decide. With this,
            # an item that has none of the values pays the same on every way.
            worst = goal.probe.calibration.toward.evidence(np.zeros(1, np.float32))
            handicap = (strongest - strength) * float(worst[0])
        ways.append(Way(means, strength, handicap))
    if goal.number is not None:  # the axis knows only bins, and so fails all of the query's own
        ways.append(Way(goal.met_filter(), strongest))
    return ways


def _combinations(choices: Sequence[Sequence[T]]) -> Iterator[tuple[T, ...]]:
    if math.prod(map(len, choices)) > MAX_AIMS:
        raise UsageError(f"the terms allow over {MAX_AIMS} combinations of values. Name fewer.")
    return product(*choices)


def _without(version: Version, names: Sequence[str], identity: Vector) -> Vector:
    erasers = [version.probe(name).eraser for name in dict.fromkeys(names)]
    return normalize(combined([eraser for eraser in erasers if eraser])(identity))
