"""Parquet."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.tables.objects import object_record
from steerable_ingest.feeds.tables.table import VECTOR_COLUMNS, Record, Table, open_bytes
from steerable_ingest.values import field_name

_BATCH_ROWS = 256


class Parquet(Table):
    kind = "Parquet"

    def __init__(self, name: str, base: str, path: Path) -> None:
        super().__init__(name, base)
        self._path = path
        try:
            with open_bytes(path) as file:
                parquet = pq.ParquetFile(file)
        except pa.ArrowException as error:
            raise IngestError(f"{name} is damaged or incomplete. Export it again.") from error
        # The others are a pandas index.
        self._names = [n for n in parquet.schema_arrow.names if not n.startswith("__index_level_")]
        self.columns = [field_name(name) for name in self._names]
        self.size = parquet.metadata.num_rows

    def __iter__(self) -> Iterator[Record]:
        number = 0
        try:
            with open_bytes(self._path) as file:
                parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
                for batch in parquet.iter_batches(_BATCH_ROWS, columns=self._names):
                    for values in zip(*map(_values, self.columns, batch.columns), strict=True):
                        number += 1
                        yield object_record(
                            self, number, dict(zip(self._names, values, strict=True))
                        )
        except (pa.ArrowException, OSError, ValueError) as error:
            self.cut_short = f"the file is damaged after row {number} ({error})"


def _values(name: str, column: Any) -> Any:
    if name in VECTOR_COLUMNS:  # as arrays: a Python float for each component is slow
        return column.to_numpy(zero_copy_only=False)
    return column.to_pylist()
