"""Choose a source's reader. Folders, JSON Lines, Parquet and Python's mappings are read here."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

from steerable_ingest.download import is_url, without_secrets
from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.grids import Delimited, Workbook
from steerable_ingest.feeds.table import (
    COLUMNS_WITHIN,
    READ_ERRORS,
    VECTOR_COLUMNS,
    Record,
    Table,
    estimate_lines,
    has_surrogates,
    open_bytes,
    open_text,
)
from steerable_ingest.feeds.xml_items import XmlItems
from steerable_ingest.values import field_name

_NOT_FEEDS = {
    r"(?i)<(!doctype html|html)": "is a web page, not a feed. Check its address",
    r"\[\s*[{\]]|\{[ \t]*[\r\n]": "is one JSON document. Write it as JSON Lines, an item a line",
    r"(?s).{0,12}\0": "is not a feed. Give CSV, xlsx, XML, JSON Lines, Parquet or a photo folder",
}
_PHOTOS = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".gif", ".bmp", ".tif", ".tiff"),
)
_HIDDEN = (".", "__MACOSX", "@eaDir")


def open_tables(
    sources: Any, is_header: Callable[[list[str]], bool], fetch: Callable[[str], Path]
) -> Iterator[Table]:
    """Open files, folders and URLs, or else one iterable of mappings, and read their columns."""
    whole: Any = [sources] if isinstance(sources, str | os.PathLike | Mapping) else sources
    rest = iter(whole)
    first = list(islice(rest, 1))
    if first and not isinstance(first[0], str | os.PathLike):
        yield Mappings(whole if isinstance(whole, Sequence) else chain(first, rest), is_header)
        return
    for source in chain(first, rest):
        if isinstance(source, str) and is_url(source):
            path = fetch(source)
            name = base = without_secrets(source).partition("?")[0]
        elif not source:  # as from an unset variable: it must not mean every photo in this folder
            raise IngestError("The feed's name is empty. Name a file, a folder or a URL.")
        else:
            path = Path(os.path.abspath(os.path.expanduser(source)))
            name, base = os.fspath(source), str(path if path.is_dir() else path.parent)
        try:
            yield _reader_of(name, path)(name, path, base, is_header)
        except READ_ERRORS as error:
            raise IngestError(f"{name} cannot be read: {error}.") from error


def _reader_of(name: str, path: Path) -> type[Table]:
    """A file's kind is told from its content, not its name."""
    if path.is_dir():
        return Folder
    if not path.is_file():
        cause = "is a pipe or device. Save it to a file" if path.exists() else "not found"
        raise IngestError(f"Feed {name} {cause}.")
    with open_bytes(path) as file:
        if binary := {b"PAR1": Parquet, b"PK\3\4": Workbook}.get(file.read(4)):
            return binary
    with open_text(path) as text:
        start = text.read(256).lstrip()
    for pattern, cause in _NOT_FEEDS.items():
        if re.match(pattern, start):
            raise IngestError(f"{name} {cause}.")
    return {"<": XmlItems, "{": JsonLines}.get(start[:1], Delimited)


class Folder(Table):
    """Each photo is an item, named by its path."""

    kind = "folder of photos"
    unit = "photo"

    def __post_init__(self) -> None:
        self.columns, self.size = ["id", "image", "folder"], sum(1 for _ in self._photos())
        if not self.size:
            raise IngestError(f"No photos in {self.name}. For a feed there, name its file.")

    def __iter__(self) -> Iterator[Record]:
        for number, photo in enumerate(self._photos(), 1):
            problem = "its name is not UTF-8. Rename the file" if has_surrogates(photo) else ""
            cells = {"id": photo, "image": photo, "folder": photo.rpartition("/")[0] or None}
            yield Record(self, number, cells, problem)

    def _photos(self) -> Iterator[str]:
        visited = set()  # links may form a loop
        for root, folders, names in os.walk(self.path, onerror=self._unreadable, followlinks=True):
            if (real := os.path.realpath(root)) in visited:
                folders.clear()
                continue
            visited.add(real)
            folders[:] = sorted(name for name in folders if not name.startswith(_HIDDEN))
            folder = Path(root).relative_to(self.path).parts
            for name in sorted(names):
                if name.lower().endswith(_PHOTOS) and not name.startswith(_HIDDEN):
                    yield "/".join([*folder, name])

    def _unreadable(self, error: OSError) -> None:
        self.cut_short = f"{error.filename} cannot be read ({error.strerror})"


class JsonLines(Table):
    kind = "JSON Lines"
    unit = "line"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.size = estimate_lines(self.path)

    def __iter__(self) -> Iterator[Record]:
        for number, line in enumerate(self.lines(), 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                # Its id is unknown, so its item would seem to have left the feed.
                self.cut_short = f"line {number} is not whole JSON"
                cause = getattr(error, "msg", "too deep or too long")
                yield Record(self, number, {}, f"is not valid JSON ({cause})")
            else:
                yield self.record_of(number, row)


class Parquet(Table):
    kind = "Parquet"

    def __post_init__(self) -> None:
        next(iter(self), None)  # which reads the columns and the size
        if self.size is None:
            raise IngestError(f"{self.name} is damaged or incomplete. Export it again.")

    def __iter__(self) -> Iterator[Record]:
        import pyarrow.parquet

        number = 0
        try:
            with open_bytes(self.path) as file:
                parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                self.size = parquet.metadata.num_rows
                stored = parquet.schema_arrow.names
                names = [n for n in stored if not n.startswith("__index_level_")]  # of pandas
                self.columns = list(map(field_name, names))
                for batch in parquet.iter_batches(256, columns=names):
                    for values in zip(*map(_values, names, batch.columns), strict=True):
                        number += 1
                        yield self.record_of(number, dict(zip(names, values, strict=True)))
        except (pyarrow.ArrowException, OSError, ValueError) as error:
            self.cut_short = f"the file is damaged after row {number} ({error})"


def _values(name: str, column: Any) -> Any:
    if field_name(name) in VECTOR_COLUMNS:  # as arrays: a Python float for each component is slow
        return column.to_numpy(zero_copy_only=False)
    return column.to_pylist()


class Mappings(Table):
    kind = "Python"

    def __init__(self, rows: Iterable[object], is_header: Callable[[list[str]], bool]) -> None:
        self._rows, self.one_shot = rows, not isinstance(rows, Sequence)
        size = len(rows) if isinstance(rows, Sequence) else None
        super().__init__("items", Path(), os.getcwd(), is_header, size=size)

    def __post_init__(self) -> None:
        seen = []
        for row in islice(self._rows, COLUMNS_WITHIN):
            seen.append(_copy(row))
            self.columns = list(dict.fromkeys([*self.columns, *self.record_of(0, row).cells]))
            if self.is_header(self.columns):  # further rows may be slow to come
                break
        if self.one_shot:
            self._rows = chain(seen, self._rows)

    def __iter__(self) -> Iterator[Record]:
        return map(self.record_of, count(1), self._rows)

    def keep_rows(self) -> None:
        if self.one_shot:
            self._rows, self.one_shot = list(map(_copy, self._rows)), False


def _copy(row: object) -> object:
    """A generator may fill the same dict again."""
    return dict(row) if isinstance(row, Mapping) else row
