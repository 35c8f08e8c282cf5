"""Origins that are not one stored item: a group, a photo, a text or a vector."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from steerable_ingest.item import Item, Taps
from steerable_ingest.vectors import photo_of_vector
from steerable_probes.arrays import RAW, Matrix, Vector, normalize
from steerable_probes.outside import NEIGHBORS, OutsidePhotos, is_among
from steerable_search.errors import UsageError, translated
from steerable_search.model.plan import Origin
from steerable_search.model.request import SearchRequest, listed
from steerable_search.model.version import Reading, Version
from steerable_search.storage.manifest import Manifest, Slot
from steerable_search.storage.qdrant.interface import Query
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from PIL.Image import Image

    from steerable_ingest.encoders.encoder import ImageEncoder

Encoder = Callable[[], "ImageEncoder"]

NOT_SOLD = "The shop does not seem to sell what this photo shows."


def group_origin(variants: Sequence[Origin]) -> Origin:
    """A group is the mean of its photos, with the fields that all its items share."""

    def mean(vectors: Iterable[Vector]) -> Vector:
        return normalize(np.mean(list(vectors), axis=0))

    first = variants[0]
    return Origin(
        mean(each.vector for each in variants),
        {
            name: _together([each.attributes[name] for each in variants])
            for name in first.attributes
        },
        {n: v for n, v in first.fields.items() if all(o.fields.get(n) == v for o in variants)},
        codes={name: mean(each.codes[name] for each in variants) for name in first.codes},
        category=next(filter(None, (each.category for each in variants)), None),
    )


@translated()
def outside_origin(
    records: Records, slot: Slot, request: SearchRequest, encoder: Encoder
) -> Origin:
    manifest, version = records.manifest, records.version(slot)
    if request.text is not None:
        if not version.text_tap:
            raise UsageError(
                "a search by text needs CLIP among the catalog's encoders. Make such a catalog"
                " with: steer copy NEW_STORE --encoder dinov2,clip"
            )
        return Origin(encoder().embed_text([request.text])[0])
    if request.image is None:
        image, taps = None, _vector_taps(manifest, request)
    else:
        from steerable_ingest.images import open_image

        image = open_image(request.image, encoder().side)
        taps = encoder().embed([image])[0]
    origin = _like_an_item(version, taps)
    if request.is_raw:
        return replace(origin, vector=taps[RAW])
    if not version.identity_summary:  # an untrained version ranks in the raw embedding anyway
        return origin

    query = Query(version.raw_query(taps[RAW]), RAW, NEIGHBORS, payload=False, vectors=[RAW])
    if not (points := records.search(slot).query([query])[0].points):
        return origin
    neighbors = np.stack([point.vectors[RAW][: len(taps[RAW])] for point in points])
    if "category" in origin.codes:
        # A prediction can miss a shop's fine categories, and a copy would then lose its own item.
        origin.codes["category"] = version.layout.codes_of(points[0].vectors[RAW])["category"]
    if not (outside := version.outside) or image is None:
        # This test is too strict to deny `min_match` the identity space, which it needs.
        if is_among(taps[RAW], neighbors) or request.min_match is not None:
            return origin
        return Origin(taps[RAW], origin.attributes, is_outside=True)
    if outside.is_like_catalog(taps, neighbors):
        return origin
    views = [taps, *encoder().embed(_closer_views(image, outside.style.is_catalog(taps)))]
    return _from_outside(version, outside, views, neighbors, listed(request.ignore))


def _like_an_item(version: Version, photo: Taps) -> Origin:
    taps = {name: tap[None] for name, tap in photo.items()}
    identity = version.identity(taps)
    gallery, readings = version.read(taps, [Item("", {}, "")], identity, np.zeros(1, np.float32))
    return Origin(
        identity[0],
        {name: each[0] for name, each in readings.items()},
        codes={name: each[0] for name, each in gallery.codes.items()},
    )


def _closer_views(image: "Image", has_plain_backdrop: bool) -> list["Image"]:
    """The mean of a few views holds more of the product, and less of what lies around it."""
    from PIL import ImageOps

    def middle(share: float) -> "Image":
        left, top = (int(side * (1 - share) / 2) for side in image.size)
        return image.crop((left, top, image.width - left, image.height - top))

    views = [ImageOps.mirror(middle(0.85)), middle(0.7)]
    # The closest cuts into the product, which pays only if it also cuts off clutter.
    return views if has_plain_backdrop else [*views, middle(0.5)]


def _from_outside(
    version: Version,
    outside: OutsidePhotos,
    views: Sequence[Taps],
    neighbors: Matrix,
    ignored: Sequence[str],
) -> Origin:
    taps = {name: np.mean([view[name] for view in views], axis=0)[None] for name in views[0]}
    attributes = {
        name: probe.read(outside.probes[name].probabilities(taps), [None])[2][0]
        for name, probe in version.probes.items()
    }
    raw = normalize(taps[RAW][0])
    vector = outside.query(raw, float((neighbors @ raw).max()))
    if any(map(version.is_category, ignored)):
        vector[len(raw) :] = 0
    notes = [NOT_SOLD] if outside.seems_unsold(raw, neighbors) else []
    return Origin(vector, attributes, is_outside=True, notes=notes)


def _vector_taps(manifest: Manifest, request: SearchRequest) -> Taps:
    if manifest.encoder:
        raise UsageError("this catalog embeds its own photos. Search by an image, not by a vector.")
    try:
        vector = np.asarray(request.vector, np.float32)
    except (OverflowError, TypeError, ValueError) as error:
        raise UsageError("the vector is not a flat list of numbers.") from error
    return photo_of_vector(vector, manifest.taps[RAW]).taps


def _together(readings: list[Reading]) -> Reading:
    """A group has all the values of its variants, or the middle one of their numbers."""
    names = sorted({name for r in readings if isinstance(r.value, tuple) for name in r.value})
    numbers = [r.value for r in readings if not isinstance(r.value, tuple)]
    return Reading(
        tuple(names) or float(np.median(numbers)),
        min(reading.probability for reading in readings),
        all(reading.stated for reading in readings),
        tuple(sorted({family for reading in readings for family in reading.families})),
    )
