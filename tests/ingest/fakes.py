"""An in-memory sink, an encoder that reads a picture's color, and a feed made of a list."""

import io
from dataclasses import dataclass

import numpy as np
from PIL import Image

from steerable_ingest.download import Downloader
from steerable_ingest.feeds.reader import Feed
from steerable_ingest.feeds.row import Row
from steerable_ingest.item import RAW
from steerable_ingest.job import IngestOptions
from steerable_ingest.worker.pipeline import Worker


class MemorySink:
    def __init__(self):
        self.items, self.photos, self.writes = {}, {}, []

    def get(self, ids):
        return {id: self.items[id] for id in ids if id in self.items}

    def scan(self):
        return iter(list(self.items.values()))

    def count(self):
        return len(self.items)

    def known_photos(self, keys):
        return {key for key in keys if key in self.photos}

    def write(self, edits, photos):
        items = [edit.onto(self.items.get(edit.item.id)) for edit in edits]
        self.photos.update((photo.key, photo) for photo in photos)
        assert all(item.photo in self.photos for item in items)
        self.items.update((item.id, item) for item in items)
        self.writes.append((len(items), len(photos)))

    def delete(self, ids):
        for id in ids:
            del self.items[id]

    def shade(self, id):
        """The number that `picture` drew, read back from the item's vector."""
        red, green, _ = self.photos[self.items[id].photo].taps[RAW]
        return int(red + 256 * green)


class ColorEncoder:
    side, batch_size, workers = 32, 4, 2

    def __init__(self):
        self.seen = []

    def embed(self, images):
        self.seen += images
        return [{RAW: np.array(image.getpixel((0, 0)), np.float32)} for image in images]


@dataclass
class ListFeed:
    rows: list
    cut_short: str = ""
    format: str = "list"
    size: int | None = None
    unused_photos: int = 0

    def __iter__(self):
        return iter(self.rows)


def read_feed(sources, fetch=None, **options):
    return Feed(sources, fetch, **options)


def picture(shade):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), (shade % 256, shade // 256, 0)).save(file, "PNG")
    return file.getvalue()


def row(id, image=None, vector=None, **fields):
    """`image` is a path, a URL or a file's content."""
    made = Row(id, fields, f"row of {id}")
    if isinstance(image, bytes):
        made.image = image
    elif image is not None:
        made.location = fields["image"] = str(image)
    if vector is not None:
        made.vector = np.array(vector, np.float32)
    return made


def run(sink, rows, encoder=None, *, downloader=None, cut_short="", hooks=None, **options):
    with downloader or Downloader() as downloader:
        feed = ListFeed(rows, cut_short)
        return Worker(
            feed, sink, encoder, IngestOptions(**options), downloader, **hooks or {}
        ).run()
