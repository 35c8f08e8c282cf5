"""A process to kill. It writes without end, and prints each number once its write has returned."""

import itertools
import sys
import threading

from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import shard
from tests.store.points import point


def keep_rebuilding():
    while True:
        collection.optimize()


if __name__ == "__main__":
    folder, first, mode = sys.argv[1:4]
    collection = open_store(folder).collection("c")
    if mode == "rebuild":
        shard.MAX_UNINDEXED = 1
        threading.Thread(target=keep_rebuilding, daemon=True).start()
    for number in itertools.count(int(first)):
        collection.upsert([point(number)])
        print(number, flush=True)
