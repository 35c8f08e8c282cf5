"""What an ingest did, and what it means for the catalog."""

import shlex
from collections.abc import Iterator

import numpy as np

from steerable_search.storage.records import Records

RETRAIN_SHARE = 0.2  # of the items that a probe was trained among


def count_groups_with_two_photos(records: Records) -> int:
    listings = (payload["listing"].partition(":") for payload in records.items.scan_keys("listing"))
    hashes = ((hash(group), hash(photo)) for photo, _, group in listings if group)
    pairs = np.fromiter(hashes, np.dtype((np.int64, 2)))
    groups, photos = pairs[pairs[:, 0].argsort()].T
    varied = groups[1:][(groups[1:] == groups[:-1]) & (photos[1:] != photos[:-1])]
    return int(np.count_nonzero(np.diff(varied))) + bool(len(varied))


def retraining_notes(records: Records) -> Iterator[str]:
    for name, probe in records.version(records.manifest.live).probes.items():
        changed = records.items.count(changed_after=probe.report.trained_at)
        if changed > RETRAIN_SHARE * probe.report.items and not probe.recipe.imported:
            refit = " --refit" if changed > probe.report.items else ""
            yield (
                f"{changed:,} items are new, or have a new photo or label, since {name} was trained"
                f" on {probe.report.items:,}. Train it again:"
                f" steer probe train {shlex.quote(name)}{refit}"
            )
