"""Origins that are not one stored item: a group, a photo, a text or a vector."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from steerable_ingest.item import Item, Taps
from steerable_ingest.vectors import photo_of_vector
from steerable_probes.arrays import RAW, Vector, normalize
from steerable_search.errors import UsageError, translated
from steerable_search.model.plan import Origin
from steerable_search.model.request import SearchRequest
from steerable_search.model.version import Reading
from steerable_search.storage.manifest import Manifest, Slot
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from steerable_ingest.encoders.encoder import ImageEncoder

Encoder = Callable[[], "ImageEncoder"]


def group_origin(variants: Sequence[Origin]) -> Origin:
    """A group is the mean of its photos, with the fields that all its items share."""

    def mean(vectors: Iterable[Vector | None]) -> Vector:
        return normalize(np.mean([vector for vector in vectors if vector is not None], axis=0))

    first = variants[0]
    return Origin(
        mean(each.vector for each in variants),
        {
            name: _together([each.attributes[name] for each in variants])
            for name in first.attributes
        },
        {n: v for n, v in first.fields.items() if all(o.fields.get(n) == v for o in variants)},
        category=mean(each.category for each in variants),
        category_name=next(filter(None, (each.category_name for each in variants)), None),
        title=mean(each.title for each in variants),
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
    taps = {name: tap[None] for name, tap in _taps(manifest, request, encoder).items()}
    identity = version.identity(taps)
    gallery, readings = version.read(taps, [Item("", {}, "")], identity, np.zeros(1, np.float32))
    return Origin(
        (taps[RAW] if request.is_raw else identity)[0],
        {name: each[0] for name, each in readings.items()},
        category=None if gallery.category is None else gallery.category[0],
    )


def _taps(manifest: Manifest, request: SearchRequest, encoder: Encoder) -> Taps:
    if request.image is not None:
        from steerable_ingest.images import open_image

        model = encoder()
        return model.embed([open_image(request.image, model.side)])[0]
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
