"""Bring a shard's payloads into the system's cache, once it turns out to be searched often.

Edge drops them from the cache when it closes a shard, and then reads them back a page at a time.
Until most have been touched, which takes many thousands of searches, each would wait for the disk.
"""

from contextlib import suppress
from pathlib import Path
from threading import Thread

WARM_AFTER = 10  # searches; a command that makes one is not held up
_FILES = ("segments/*/payload_storage/*.dat", "segments/*/payload_index/**/*.bin")
_BLOCK = 16 * 2**20  # large, since each read has to wait for the GIL


def warm(shard: Path) -> None:
    Thread(target=_read_through, args=(shard,), daemon=True).start()


def _read_through(shard: Path) -> None:
    block = bytearray(_BLOCK)
    with suppress(OSError):  # the shard has been replaced or dropped
        for path in (path for files in _FILES for path in shard.glob(files)):
            with path.open("rb", buffering=0) as file:
                while file.readinto(block):
                    pass
