"""Choose a source's reader. A file's kind is told from its content, not its name."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from steerable_ingest.download import is_url, without_secrets
from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.tables.delimited import Delimited
from steerable_ingest.feeds.tables.folder import Folder
from steerable_ingest.feeds.tables.objects import JsonLines
from steerable_ingest.feeds.tables.table import READ_ERRORS, IsHeader, Table, open_bytes, open_text

_NOT_FEEDS = {
    r"(?i)<(!doctype html|html)": "is a web page, not a feed. Check its address",
    r"\[\s*[{\]]|\{[ \t]*[\r\n]": "is one JSON document. Write it as JSON Lines, an item a line",
    r"(?s).{0,12}\0": "is not a feed. Give CSV, xlsx, XML, JSON Lines, Parquet or a photo folder",
}


def open_table(
    source: str | os.PathLike[str], is_header: IsHeader, fetch: Callable[[str], Path]
) -> Table:
    """Open a file, a folder or a URL, and read its columns."""
    if isinstance(source, str) and is_url(source):
        path = fetch(source)
        name = base = without_secrets(source).partition("?")[0]
    elif not source:  # as from an unset variable: it must not mean every photo in this folder
        raise IngestError("The feed's name is empty. Name a file, a folder or a URL.")
    else:
        path = Path(os.path.abspath(os.path.expanduser(source)))
        name, base = os.fspath(source), str(path.parent)
    if path.is_dir():
        return Folder(name, path)
    if not path.is_file():
        cause = "is a pipe or device. Save it to a file" if path.exists() else "not found"
        raise IngestError(f"Feed {name} {cause}.")
    try:
        return _open_file(name, base, path, is_header)
    except READ_ERRORS as error:
        raise IngestError(f"{name} cannot be read: {error}.") from error


def _open_file(name: str, base: str, path: Path, is_header: IsHeader) -> Table:
    with open_bytes(path) as file:
        magic = file.read(4)
    if magic == b"PAR1":
        from steerable_ingest.feeds.tables.parquet import Parquet

        return Parquet(name, base, path)
    if magic == b"PK\3\4":
        from steerable_ingest.feeds.tables.workbook import Workbook

        return Workbook(name, base, path, is_header)
    with open_text(path) as text:
        start = text.read(256).lstrip()
    for pattern, cause in _NOT_FEEDS.items():
        if re.match(pattern, start):
            raise IngestError(f"{name} {cause}.")
    if start.startswith("<"):
        from steerable_ingest.feeds.tables.xml_items import XmlItems

        return XmlItems(name, base, path)
    if start.startswith("{"):
        return JsonLines(name, base, path)
    return Delimited(name, base, path, is_header)
