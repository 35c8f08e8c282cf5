"""What both stores refuse, in the same words."""

import re
from collections.abc import Sequence

from steerable_search.errors import MissingCollectionError, StoreError, UsageError
from steerable_search.storage.qdrant.interface import FLOAT16_MAX, Point, is_storable


def check_name(name: str) -> str:
    """Return a collection's name if it is safe both as a folder and in a URL."""
    if not re.fullmatch(r"\w[\w.-]{0,199}", name):
        raise UsageError(
            f"{name!r} cannot name a collection. Use up to 200 letters, digits, '_', '-' and '.', "
            "and start with a letter or a digit."
        )
    return name


def check_points(points: Sequence[Point]) -> None:
    for name, vector in (pair for point in points for pair in point.vectors.items()):
        if not is_storable(vector):
            raise UsageError(
                f'The vector "{name}" holds NaN, infinity or a number beyond ±{FLOAT16_MAX:.0f}. '
                "Check where it was computed."
            )


def missing(name: str, location: str) -> MissingCollectionError:
    return MissingCollectionError(
        f'{location} has no collection "{name}". Check the store and the name.'
    )


def taken(name: str, location: str) -> StoreError:
    return StoreError(f'{location} already has a collection "{name}". Choose another name.')


def closed(location: str) -> StoreError:
    return StoreError(f"The store {location} was closed. Open it again.")


def not_json(point: Point) -> UsageError:
    return UsageError(
        f"Cannot store the point {point.id}: it needs a UUID, and a payload that is JSON "
        "(no NaN, infinity or broken Unicode)."
    )
