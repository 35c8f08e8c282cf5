"""Made-up snapshots: a catalog photo cut out, laid on a drawn floor or fabric, in poor light."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from random import Random

import numpy as np
from PIL import Image, ImageChops, ImageFilter
from scipy import ndimage

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.images import THUMBNAIL_SIDE, decode
from steerable_ingest.item import Taps
from steerable_probes.arrays import RAW, Mask
from steerable_probes.fit.outside import fit_outside
from steerable_probes.fit.probe import probe_taps
from steerable_probes.outside import OutsidePhotos, Quantized, Snapshots
from steerable_search.jobs.train.sample import Sample, stable_hash
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import TrainedProbe
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

MAX_SNAPSHOTS, MAX_PER_PHOTO = 300, 4
SNAPSHOTS_PER_GROUND = 5
SIZES = ((168, 224), (224, 224), (224, 168))  # about what the encoder sees
BACKDROP_TOLERANCE = 14  # of 255: above JPEG noise, below most pale products
COLOR_TOLERANCE = 0.2  # in log gains: the folds of a garment are within it, and skin is not
LAMPLIGHT = np.array([0.12, 0.0, -0.25])  # log gains of R, G and B after a phone's white balance


def fit_outside_photos(
    records: Records,
    encoder: Callable[[], ImageEncoder] | None,
    sample: Sample,
    probes: Mapping[str, TrainedProbe],
    earlier: OutsidePhotos | None,
    on_step: OnStep,
) -> OutsidePhotos | None:
    """The snapshots of `earlier` serve again, unless the catalog has changed much since.

    Returns None if there are no photos to make any from, or no `encoder` to embed them.
    """
    photos = [items[0].photo for items in sample.items]
    # By their hash, so that the same ones are chosen while the catalog stays about the same.
    chosen = sorted(photos, key=stable_hash)[:MAX_SNAPSHOTS]
    snapshots = earlier.snapshots if earlier else None
    have = set(snapshots.photos if snapshots else ())
    is_stale = len(have.intersection(chosen)) < len(chosen) / 2
    if encoder and is_stale and (thumbnails := records.photos.thumbnails(chosen)):
        on_step("Learning to read photos from outside")
        snapshots = _embed_snapshots(encoder(), thumbnails)
    if snapshots is None or set(snapshots.photos).isdisjoint(photos):
        return None
    models = {name: probe.model for name, probe in probes.items()}
    return fit_outside(sample.taps, photos, sample.categories, snapshots, models)


def _embed_snapshots(encoder: ImageEncoder, thumbnails: Mapping[str, bytes]) -> Snapshots:
    count = min(MAX_SNAPSHOTS, MAX_PER_PHOTO * len(thumbnails))
    photos = tuple(islice(cycle(sorted(thumbnails)), count))

    def draw(index: int) -> Image.Image:
        chance = Random(index)
        if index >= count:
            return _lit(_ground(chance.choice(SIZES), chance), chance)
        return snapshot(decode(thumbnails[photos[index]], THUMBNAIL_SIDE), chance)

    def embed(indices: Sequence[int]) -> list[Taps]:
        return encoder.embed([draw(index) for index in indices])

    batches = pages(range(count + 1 + count // SNAPSHOTS_PER_GROUND), encoder.batch_size)
    with ThreadPoolExecutor(encoder.workers) as pool:
        every = [taps for batch in pool.map(embed, batches) for taps in batch]
    taps = {name: np.stack([each[name] for each in every]) for name in every[0]}
    kept = {name: Quantized.of(taps[name][:count]) for name in probe_taps(taps)}
    return Snapshots(photos, kept, taps[RAW][count:])


def snapshot(photo: Image.Image, chance: Random) -> Image.Image:
    """`chance` gives Python's own numbers: Pillow refuses NumPy's in places."""
    size, product = chance.choice(SIZES), _cut_out(photo)
    if chance.random() < 0.5:
        product = _main_part(product)
    product = product.rotate(chance.gauss(0, 12), Image.Resampling.BILINEAR, expand=True)
    scale = chance.uniform(0.7, 1.25) * min(size[0] / product.width, size[1] / product.height)
    width, height = (max(1, round(side * scale)) for side in product.size)
    product = product.resize((width, height))
    left = round((size[0] - width) / 2 + chance.gauss(0, 8))
    top = round((size[1] - height) / 2 + chance.gauss(0, 8))
    scene = _ground(size, chance)
    scene.paste(product, (left, top), product)
    return _lit(scene, chance).filter(ImageFilter.GaussianBlur(chance.uniform(0, 0.7)))


def _cut_out(photo: Image.Image) -> Image.Image:
    """Drop the backdrop, which is what has the border's color. A photo with none stays whole."""
    pixels = np.asarray(photo, np.int16)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    differs = np.abs(pixels - np.median(border, axis=0)).max(axis=2) > BACKDROP_TOLERANCE
    # A pale pixel with the product on all four sides is part of it.
    inside = np.ones_like(differs)
    for axis in (0, 1):
        inside &= np.maximum.accumulate(differs, axis)
        inside &= np.flip(np.maximum.accumulate(np.flip(differs, axis), axis), axis)
    return _masked(photo.convert("RGBA"), ndimage.binary_erosion(inside, np.ones((3, 3))))


def _main_part(product: Image.Image) -> Image.Image:
    """Keep the largest region in the color that fills the middle: a garment without its wearer."""
    opaque = np.asarray(product.getchannel("A")) > 0
    logs = np.log(np.asarray(product.convert("RGB").filter(ImageFilter.BoxBlur(1))) + 20.0)
    light = logs.mean(axis=2, keepdims=True)
    colors = np.concatenate([logs - light, light / 4], axis=2)  # shade counts for little
    middle = tuple(slice(side // 4, 3 * side // 4 + 1, 4) for side in opaque.shape)
    if not len(seen := colors[middle][opaque[middle]]):
        return product
    alike = np.linalg.norm(seen[:, None] - seen, axis=2) < 0.6 * COLOR_TOLERANCE
    commonest = seen[alike.sum(axis=1).argmax()]

    mask = opaque & (np.linalg.norm(colors - commonest, axis=2) < COLOR_TOLERANCE)
    mask = ndimage.binary_fill_holes(ndimage.binary_closing(mask, iterations=2))
    regions, _ = ndimage.label(ndimage.binary_opening(mask, iterations=2))
    largest = regions == 1 + np.bincount(regions.ravel(), minlength=2)[1:].argmax()
    # Of a product in many colors, this would be a mere scrap.
    return _masked(product, largest) if largest.sum() >= opaque.sum() / 4 else product


def _masked(image: Image.Image, mask: Mask) -> Image.Image:
    if not mask.any():
        return image
    alpha, image = Image.fromarray(mask).convert("L"), image.copy()
    image.putalpha(alpha)
    return image.crop(alpha.getbbox())


def _ground(size: tuple[int, int], chance: Random) -> Image.Image:
    """Two colors, mixed as a plain wall, planks, checks or a printed fabric."""
    first, second = (Image.new("RGB", size, _color(chance)) for _ in range(2))
    lines, blots = chance.randint(4, 40), chance.randint(5, 30)
    planks, across = _noise(size, (lines, 2), chance), _noise(size, (1, lines), chance)
    printed = _noise(size, (blots, blots), chance).point(lambda level: 255 * (level > 150))
    pattern = chance.choice(
        [_noise(size, (2, 2), chance), planks, across, ImageChops.add(planks, across, 2), printed]
    )
    ground = Image.blend(first, Image.composite(first, second, pattern), chance.random())
    return Image.blend(ground, _noise(size, size, chance).convert("RGB"), chance.uniform(0, 0.12))


def _color(chance: Random) -> str:
    """Homes are mostly wood and beige, with a bedspread of any hue."""
    hue = chance.choice([chance.randint(15, 45), chance.randint(0, 359)])
    return f"hsv({hue},{round(80 * chance.random() ** 1.5)}%,{chance.randint(25, 100)}%)"


def _lit(scene: Image.Image, chance: Random) -> Image.Image:
    """Uneven light from daylight to a lamp's, and the haze of a small lens."""
    shade = np.asarray(_noise(scene.size, (3, 3), chance))[..., None] / 255
    gains = np.exp(chance.uniform(-0.4, 1) * LAMPLIGHT) * chance.uniform(0.75, 1.15)
    pixels = np.asarray(scene) * gains * (0.75 + 0.3 * shade) + chance.uniform(0, 18)
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def _noise(size: tuple[int, int], cells: tuple[int, int], chance: Random) -> Image.Image:
    coarse = Image.frombytes("L", cells, chance.randbytes(cells[0] * cells[1]))
    return coarse.resize(size, Image.Resampling.BICUBIC)
