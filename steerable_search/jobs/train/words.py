"""Label photos from words alone, by asking CLIP."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.images import decode
from steerable_ingest.item import RAW, Taps
from steerable_probes.arrays import Indices, Matrix, joined, normalize
from steerable_probes.attribute import Stated
from steerable_probes.fit.groups import at_most
from steerable_search.errors import TrainingError
from steerable_search.jobs.train.sample import Sample
from steerable_search.storage.items import TapRows
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

PHOTOS = 2500
PROMPTS = (
    "a photo of a {word} product",
    "a product whose {name} is {word}",
    "a {word} item",
    "{word} {name}",
    "{word}",
)
# A word that fits every photo well is partly CLIP's favorite, and partly just common.
BIAS = 0.5


def label_by_words(
    records: Records,
    encoder: Callable[[], ImageEncoder],
    sample: Sample,
    name: str,
    words: Sequence[str],
    labels: Sequence[Stated],
) -> list[Stated]:
    """Fill in `labels` for a sample of the photos that have none."""
    rows = at_most(np.flatnonzero([label is None for label in labels]), PHOTOS)
    result = list(labels)
    if not len(rows):
        return result
    fingerprint = records.manifest.encoder
    if fingerprint and fingerprint.text_tap:
        clip, images = encoder(), joined(sample.taps, [fingerprint.text_tap])[rows]
    else:
        clip = ImageEncoder(EncoderChoice.parse("clip"))
        images = joined(embed_thumbnails(clip, _thumbnails(records, sample, rows)), [RAW])
    fits = images @ word_vectors(clip, name, words).T
    for row, best in zip(rows, (fits - BIAS * fits.mean(axis=0)).argmax(axis=1), strict=True):
        result[row] = (words[best],)
    return result


def word_vectors(clip: ImageEncoder, name: str, words: Sequence[str]) -> Matrix:
    texts = [prompt.format(word=word, name=name) for word in words for prompt in PROMPTS]
    return normalize(clip.embed_text(texts).reshape(len(words), len(PROMPTS), -1).mean(axis=1))


def embed_thumbnails(encoder: ImageEncoder, thumbnails: Sequence[bytes]) -> TapRows:
    def embed(batch: list[bytes]) -> list[Taps]:
        return encoder.embed([decode(thumbnail, encoder.side) for thumbnail in batch])

    with ThreadPoolExecutor(encoder.workers) as pool:
        every = [
            t for batch in pool.map(embed, pages(thumbnails, encoder.batch_size)) for t in batch
        ]
    return {name: np.array([taps[name] for taps in every], np.float16) for name in every[0]}


def _thumbnails(records: Records, sample: Sample, rows: Indices) -> list[bytes]:
    keys = [sample.items[row][0].photo for row in rows]
    found = records.photos.thumbnails(keys)
    if len(found) < len(keys):
        raise TrainingError(
            "words need photos to show CLIP, and this catalog has only vectors. Train from a field,"
            " or from the ids of examples."
        )
    return [found[key] for key in keys]
