"""Versions in the probes collection: a point for each identity space, probe and direction."""

from dataclasses import replace

from steerable_probes.arrays import normalize
from steerable_probes.direction import Direction
from steerable_search.errors import MissingCollectionError
from steerable_search.model.version import TrainedProbe, Version
from steerable_search.storage.codec import point_id, reader, to_text
from steerable_search.storage.qdrant.interface import Collection, Json, Point, any_of

DIRECTION = "direction"  # the name of the collection's one vector


def save_version(probes: Collection, search: str, version: Version) -> None:
    """`search` is the name of the version's search collection."""

    def point(kind: str, payload: Json, *names: str) -> Point:
        return Point(point_id(kind, search, *names), {"kind": kind, "version": search, **payload})

    points = []
    for name, probe in version.probes.items():
        text = to_text(replace(probe, directions={}))
        points.append(point("probe", {"probe": name, "json": text}, name))
        for value, direction in probe.directions.items():
            points.append(point(DIRECTION, {"probe": name, "value": value}, name, value))
            points[-1].vectors = {DIRECTION: direction.vector}
    text = to_text(replace(version, probes={}))
    probes.upsert([*points, point("version", {"probes": list(version.probes), "json": text})])


def load_version(probes: Collection, search: str) -> Version:
    points = list(probes.scroll({"must": [any_of("version", [search])]}, vectors=[DIRECTION]))
    directions: dict[str, dict[str, Direction]] = {}
    for point in sorted(points, key=lambda point: point.payload.get("value", "")):
        if point.payload["kind"] == DIRECTION and point.vectors:
            of_probe = directions.setdefault(point.payload["probe"], {})
            of_probe[point.payload["value"]] = Direction(normalize(point.vectors[DIRECTION]))
    texts = {(p.payload["kind"], p.payload.get("probe")): p.payload for p in points}
    try:
        head = texts["version", None]
        read = reader(TrainedProbe)
        trained = {name: read(texts["probe", name]["json"]) for name in head["probes"]}
        trained = {name: replace(p, directions=directions[name]) for name, p in trained.items()}
    except KeyError:
        raise MissingCollectionError(
            f'the version "{search}" is gone or damaged. Restore the store from a copy.'
        ) from None
    return replace(reader(Version)(head["json"]), probes=trained)


def delete_version(probes: Collection, search: str) -> None:
    points = probes.scroll({"must": [any_of("version", [search])]}, payload=False)
    probes.delete([point.id for point in points])
