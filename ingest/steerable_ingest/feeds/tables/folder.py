"""A folder of photos: each is an item, named by its path."""

import os
from collections.abc import Iterator
from pathlib import Path

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.cells import has_surrogates
from steerable_ingest.feeds.tables.table import Record, Table

_PHOTOS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".gif", ".bmp", ".tif", ".tiff"),
)
_HIDDEN = (".", "__MACOSX", "@eaDir")


class Folder(Table):
    kind = "folder of photos"
    unit = "photo"

    def __init__(self, name: str, path: Path) -> None:
        super().__init__(name, str(path), ["id", "image", "folder"])
        self.size = sum(1 for _ in self._photos())
        if not self.size:
            raise IngestError(f"No photos in {name}. For a feed in that folder, name its file.")

    def __iter__(self) -> Iterator[Record]:
        for number, (folder, name) in enumerate(self._photos(), 1):
            photo = f"{folder}/{name}" if folder else name
            problem = "its name is not UTF-8. Rename the file" if has_surrogates(photo) else ""
            cells = {"id": photo, "image": photo, "folder": folder or None}
            yield Record(self, number, cells, problem)

    def _photos(self) -> Iterator[tuple[str, str]]:
        visited = set()  # links may form a loop
        for root, folders, names in os.walk(self.base, onerror=self._unreadable, followlinks=True):
            if (real := os.path.realpath(root)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
            folder = "/".join(Path(root).relative_to(self.base).parts)
            for name in sorted(names):
                if name.lower().endswith(_PHOTOS) and not name.startswith(_HIDDEN):
                    yield folder, name

    def _unreadable(self, error: OSError) -> None:
        self.cut_short = f"{error.filename} cannot be read ({error.strerror})"
