"""The query vectors of a search. "Either value" does not fold into one, so there may be several."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from steerable_probes.arrays import Vector, normalize
from steerable_probes.eraser import combined
from steerable_search.errors import UsageError
from steerable_search.query.goals import Goal
from steerable_search.query.origin import Origin
from steerable_search.query.request import SearchRequest, listed
from steerable_search.records.items import any_of
from steerable_search.records.listings import value_key
from steerable_search.store.interface import Json
from steerable_search.version import STEER, TEXT, Version

MAX_AIMS = 16
# CLIP compares text and images at a temperature of 1/100, and evidence is in about 1/20 nats.
TEXT_SCALE = 5.0

Choice = tuple[Goal, str, float]  # a goal, one of its values, and that value's strength


@dataclass(frozen=True, slots=True)
class Aim:
    using: str
    vector: Vector
    shift: float = 0.0  # added to Qdrant's score, which is off by the centering of the axes
    conditions: Sequence[Json] = ()  # for rare values, which have no axis to steer by


def steered_aims(
    request: SearchRequest, version: Version, origin: Origin, goals: Sequence[Goal]
) -> list[Aim]:
    fold, identity = version.fold, origin.vector
    if request.ignore:
        identity = _without(version, listed(request.ignore), identity)
    using, hub = STEER, 1.0
    if request.text is not None:
        using, hub, identity = TEXT, 0.0, TEXT_SCALE * identity
    aims = []
    for choices in _combinations(goals):
        strengths: dict[int, float] = {}
        conditions = []
        for goal, value, strength in choices:
            if (axis := goal.axis(version, value)) is not None:
                strengths[axis] = strengths.get(axis, 0) + strength
            else:
                has = any_of(value_key(goal.probe.name), [value])
                conditions.append(has if goal.toward else {"must_not": [has]})
        vector = fold.query(identity, strengths, hub)
        aims.append(Aim(using, vector, fold.shift(vector), conditions))
    return aims


def formula_aims(
    version: Version, origin: Origin, goals: Sequence[Goal], alpha: float
) -> list[Aim]:
    """The plain formula, normalize(z ± α·u), on the raw embedding."""
    aims = []
    for choices in _combinations(goals):
        vector = origin.vector
        for goal, value, strength in choices:
            direction = goal.probe.direction(value if goal.number is None else "")
            vector = vector + (alpha if goal.toward else -alpha) * strength * direction.vector
        vector = normalize(vector)
        if version.raw_vector == STEER:
            vector = version.fold.query(vector, {}, hub=0)
        aims.append(Aim(version.raw_vector, vector))
    return aims


def _combinations(goals: Sequence[Goal]) -> Iterator[tuple[Choice, ...]]:
    if math.prod(len(goal.strengths) for goal in goals) > MAX_AIMS:
        raise UsageError(f"the terms allow over {MAX_AIMS} combinations of values. Name fewer.")
    return product(*([(goal, *pair) for pair in goal.strengths.items()] for goal in goals))


def _without(version: Version, names: Sequence[str], identity: Vector) -> Vector:
    erasers = [version.probe(name).eraser for name in dict.fromkeys(names)]
    return normalize(combined([eraser for eraser in erasers if eraser])(identity))
