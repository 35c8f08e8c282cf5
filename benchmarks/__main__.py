"""STEER_TEST_DATA=DIR python -m benchmarks [ROW...] [--scale 0.1]"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import interfaces, nightly, photos, quality, recall, search, training

ROWS = {
    row.__name__: row
    for row in (
        *(photos.ingest, photos.ingest_large, photos.photo_search),
        *(search.by_id, search.local_mode, interfaces.command, interfaces.http),
        *(nightly.rerun, nightly.stock, nightly.latency, nightly.memory),
        *(search.million, recall.filters, training.train_million),
        *(quality.quality, quality.outside, quality.words),
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"of {', '.join(ROWS)}; default all")
    parser.add_argument("--scale", type=float, default=1, help="the share of the full sizes")
    options = parser.parse_args()
    if unknown := set(options.rows) - ROWS.keys():
        parser.error(f"no row {min(unknown)}; choose from {', '.join(ROWS)}")
    for name in options.rows or ROWS:
        with tempfile.TemporaryDirectory() as scratch:
            ROWS[name](Path(scratch), options.scale)
