"""Terms, resolved against a version's probes and the query's own values."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from steerable_ingest.values import field_name
from steerable_probes.attribute import YES
from steerable_probes.score import axis_of
from steerable_search.errors import NotFoundError, UsageError, did_you_mean
from steerable_search.model.request import SearchRequest, Term, listed, parse_terms
from steerable_search.model.version import Reading, TrainedProbe, Version
from steerable_search.search.origin import Origin
from steerable_search.storage.listings import STATED, value_key
from steerable_search.storage.qdrant.interface import Json, any_of

# Whether any listing meets all of some conditions.
Exists = Callable[[list[Json]], bool]


@dataclass(frozen=True, slots=True)
class Goal:
    """Something that a hit should meet: one of some values, or none of them; more, or less."""

    probe: TrainedProbe
    toward: bool
    strengths: dict[str, float]  # by value; for a number, by the bin that it falls in
    number: float | None = None

    @property
    def firm(self) -> bool:
        """Whether no hit may be stated to miss it."""
        return max(self.strengths.values()) >= 1

    def is_met(self, readings: Mapping[str, Reading]) -> bool:
        value = readings[self.probe.name].value
        if isinstance(value, tuple):
            return self.strengths.keys().isdisjoint(value) != self.toward
        assert self.number is not None
        return value > self.number if self.toward else value < self.number

    def is_broken(self, readings: Mapping[str, Reading]) -> bool:
        return readings[self.probe.name].stated and not self.is_met(readings)

    def met_filter(self) -> Json:
        key = value_key(self.probe.name)
        if self.number is not None:
            return {"key": key, "range": {"gt" if self.toward else "lt": self.number}}
        has = any_of(key, self.strengths)
        return has if self.toward else {"must_not": [has]}

    def broken_filter(self) -> Json:
        return {"must": [any_of(STATED, [self.probe.name])], "must_not": [self.met_filter()]}

    def axis(self, version: Version, value: str) -> int | None:
        """Return a value's evidence axis. A rare value has none."""
        if (column := self.probe.columns.get(value)) is None:
            return None
        first = version.first_axis[self.probe.name]
        return first + axis_of(self.probe.attribute, column, self.toward)

    def __str__(self) -> str:
        name = self.probe.name
        if self.number is not None:
            return f"{name}{'>' if self.toward else '<'}{self.number:g}"
        return f"{name}{'=' if self.toward else '!='}{' or '.join(self.strengths)}"


def resolve_goals(
    request: SearchRequest, version: Version, origin: Origin, exists: Exists
) -> list[Goal]:
    """Goals must all hold. Values that one attribute is steered toward are a single goal."""
    goals: dict[tuple[str, str], Goal] = {}

    def add(key: str, goal: Goal) -> None:
        scaled = goal.strengths
        earlier = goals.get((goal.probe.name, key))
        strengths = (earlier.strengths if earlier else {}) | {v: s for v, s in scaled.items() if s}
        if strengths:
            goals[goal.probe.name, key] = Goal(goal.probe, goal.toward, strengths, goal.number)

    for term in parse_terms(request):
        for goal in _goals(version.probe(term.attribute), term, term.toward, origin, exists):
            add("toward" if term.toward else f"away {min(goal.strengths)}", goal)
    for name in listed(request.keep):
        if probe := probe_named(version, name):
            own = _own_value(probe, origin)
            if not isinstance(own, tuple):
                raise UsageError(f'cannot keep the number "{name}". Give its range with where.')
            add("keep", Goal(probe, True, dict.fromkeys(own, request.strength)))
    return list(goals.values())


def probe_named(version: Version, name: str) -> TrainedProbe | None:
    """For options that take an attribute, or else a field."""
    return version.probes.get(field_name(name))


def _goals(
    probe: TrainedProbe, term: Term, toward: bool, origin: Origin, exists: Exists
) -> Iterator[Goal]:
    attribute, name = probe.attribute, probe.name
    if term.value is not None and attribute.kind == "numeric":
        raise UsageError(
            f'"{name}" is numeric: go toward or away from "{name}" itself for more or less, or use'
            f" where. To steer by its values, train it with --values."
        )
    if term.value is not None:
        values: tuple[str, ...] | float = (_known_value(probe, term.value, exists),)
    elif attribute.kind == "yes-no":
        values = (YES,)
    elif toward and attribute.kind != "numeric":
        raise UsageError(
            f'toward "{name}" needs a value, such as {name}={attribute.values[0]}. To hold it at'
            f" the query's own value, use keep (--keep {name})."
        )
    else:
        values = _own_value(probe, origin)
    if isinstance(values, tuple):
        yield from (Goal(probe, toward, {value: term.strength}) for value in values)
    else:
        yield Goal(probe, toward, {attribute.values[attribute.bin(values)]: term.strength}, values)


def _own_value(probe: TrainedProbe, origin: Origin) -> tuple[str, ...] | float:
    if probe.name not in origin.attributes:
        raise UsageError(f'a text has no "{probe.name}" of its own. Name a value, or use where.')
    return origin.attributes[probe.name].value


def _known_value(probe: TrainedProbe, text: str, exists: Exists) -> str:
    if text in probe.columns:
        return text
    read = probe.recipe.read(text)
    if isinstance(read, tuple) and len(read) == 1:
        value = read[0]
        if value in probe.columns or value in probe.report.rare:
            return value
        if exists([any_of(value_key(probe.name), [value])]):  # it came after the training
            return value
    raise NotFoundError(
        f'probe "{probe.name}" has no value "{text}".'
        f"{did_you_mean(text, [*probe.columns, *probe.report.rare])}"
        f" See: steer probe show {probe.name}"
    )
