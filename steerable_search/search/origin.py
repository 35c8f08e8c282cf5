"""What a search starts from: an item, a group, a photo, a text or a vector."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from steerable_ingest.item import Fields, Taps
from steerable_probes.arrays import RAW, Vector, normalize
from steerable_search.errors import UsageError
from steerable_search.model.request import SearchRequest
from steerable_search.model.version import STEER, Reading, Version
from steerable_search.search.suggestions import unknown_item
from steerable_search.storage.fields import GROUPS, IDS
from steerable_search.storage.listings import RETIRED, SHOWN, read_listing
from steerable_search.storage.manifest import Slot
from steerable_search.storage.qdrant.interface import Point, any_of
from steerable_search.storage.qdrant.rules import damaged
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from steerable_ingest.encoders.encoder import ImageEncoder

MAX_GROUP_LISTINGS = 200


class Retired(Exception):
    """The version that was asked is no longer live."""


@dataclass(slots=True)
class Origin:
    vector: Vector  # in the space that is searched
    attributes: dict[str, Reading] = field(default_factory=dict)
    fields: Fields = field(default_factory=dict)
    id: str = ""
    photo: str = ""
    hub: float | None = None

    @property
    def group(self) -> str:
        return str(self.fields.get("group", ""))


def stored_origin(records: Records, slot: Slot, name: str, raw: bool, live: bool) -> Origin:
    """Look up an item, or else a group. With `live`, raise Retired if the slot no longer is."""
    version, search = records.version(slot), records.search(slot)
    using = version.raw_vector if raw else STEER
    wanted = any_of(IDS, [name])
    if live and records.store.shared:
        wanted = {"should": [wanted, {"has_id": [RETIRED]}]}
    points = list(search.scroll({"must": [wanted]}, [SHOWN], [using], limit=2))
    if any(point.id == RETIRED for point in points) and records.refresh().live != slot:
        raise Retired

    def vector(point: Point) -> Vector:
        stored = point.vectors[using]
        if not np.count_nonzero(stored):
            raise damaged("The store", "a vector is blank")
        return version.layout.identity(stored) if using == STEER else normalize(stored)

    for point in points:
        if point.id != RETIRED:
            listing = read_listing(point.payload[SHOWN])
            hub = version.layout.hub(point.vectors[STEER]) if using == STEER else None
            return Origin(
                vector(point), listing.attributes, listing.fields(name), name, listing.photo, hub
            )
    of_group = {"must": [any_of(GROUPS, [name])]}
    if not (points := list(search.scroll(of_group, [SHOWN], [using], MAX_GROUP_LISTINGS))):
        raise unknown_item(records, name)
    listings = [read_listing(point.payload[SHOWN]) for point in points]
    every = [fields for listing in listings for _, fields in listing.items()]
    return Origin(
        normalize(np.mean([vector(point) for point in points], axis=0)),
        {n: _together([each.attributes[n] for each in listings]) for n in version.probes},
        {n: value for n, value in every[0].items() if all(f.get(n) == value for f in every)},
    )


def given_origin(
    records: Records,
    version: Version,
    request: SearchRequest,
    raw: bool,
    encoder: Callable[[], "ImageEncoder"],
) -> Origin:
    if request.text is not None:
        if not version.text_tap:
            raise UsageError(
                "a search by text needs CLIP among the catalog's encoders. Make such a catalog"
                " with: steer copy NEW_STORE --encoder dinov2,clip"
            )
        return Origin(encoder().embed_text([request.text])[0])
    taps = {name: tap[None] for name, tap in given_taps(records, request, encoder).items()}
    _, readings = version.read(taps, {name: [None] for name in version.probes})
    vector = taps[RAW] if raw else version.identity(taps)
    return Origin(vector[0], {name: each[0] for name, each in readings.items()})


def given_taps(
    records: Records, request: SearchRequest, encoder: Callable[[], "ImageEncoder"]
) -> Taps:
    if request.image is not None:
        from steerable_ingest.images import open_image

        model = encoder()
        return model.embed([open_image(request.image, model.side)])[0]
    if records.manifest.encoder:
        raise UsageError("this catalog embeds its own photos. Search by an image, not by a vector.")
    from steerable_ingest.vectors import photo_of_vector

    try:
        vector = np.asarray(request.vector, np.float32)
    except (OverflowError, TypeError, ValueError) as error:
        raise UsageError("the vector is not a flat list of numbers.") from error
    return photo_of_vector(vector, records.manifest.taps[RAW]).taps


def _together(readings: list[Reading]) -> Reading:
    """A group has all the values of its variants, or the middle one of their numbers."""
    names = sorted({name for r in readings if isinstance(r.value, tuple) for name in r.value})
    numbers = [r.value for r in readings if not isinstance(r.value, tuple)]
    return Reading(
        tuple(names) or float(np.median(numbers)),
        min(reading.probability for reading in readings),
        all(reading.stated for reading in readings),
    )
