"""How likely each hit is to be the query's product."""

from steerable_search.errors import UsageError
from steerable_search.model.version import STEER, Version
from steerable_search.search.origin import Origin
from steerable_search.search.ranking import Ranked, Screen
from steerable_search.storage.qdrant.interface import Collection


def match_screen(search: Collection, version: Version, origin: Origin, least: float) -> Screen:
    fold, match = version.layout, version.identity.match
    if match is None:
        raise UsageError(
            "min-match is calibrated on groups with several photos, and this version had too"
            " few. Ingest a group column, and train a probe with --refit."
        )

    def screen(hits: list[Ranked]) -> list[Ranked]:
        points = search.retrieve([hit.point for hit in hits], False, [STEER])
        vectors = {point.id: point.vectors[STEER] for point in points}
        for hit in hits:
            if origin.group and hit.listing.group == origin.group:
                hit.match = 1.0
            elif (vector := vectors.get(hit.point)) is not None:
                hub = fold.hub(vector)  # a photo from outside is taken to be as crowded as its hit
                hubs = hub + (hub if origin.hub is None else origin.hub)
                similarity = float(origin.vector @ fold.identity(vector))
                hit.match = round(match.probability(similarity, hubs), 3)
        return [hit for hit in hits if hit.match is not None and hit.match >= least]

    return screen
