"""What a probe reads in each item's photo, as data."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from steerable_ingest.item import Item
from steerable_probes.arrays import Indices, Matrix, Vector
from steerable_probes.attribute import Attribute, Stated
from steerable_probes.probe import best_guess
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import Prediction
from steerable_search.model.version import Reading, TrainedProbe, predictions
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

# A photo contradicts a label that it makes this unlikely, while making another value this likely.
UNLIKELY, LIKELY = 0.1, 0.6


def predict(
    records: Records, probe: TrainedProbe, disagreements: bool, held_out: Mapping[str, Vector]
) -> Iterator[Prediction]:
    """`held_out` holds probabilities, by photo, to use in place of the probe's own."""
    for page in pages(records.items.scan()):
        keys, taps = records.photos.taps({item.photo for item in page})
        by_photo = dict(zip(keys, probe.model.probabilities(taps), strict=True))
        if not (items := [item for item in page if item.photo in by_photo]):
            continue
        probabilities = np.array([held_out.get(i.photo, by_photo[i.photo]) for i in items])
        if disagreements:
            labels = [probe.recipe.stated(item) for item in items]
            doubts = contradicted(probe.attribute, probabilities, labels)
            items, probabilities = [items[row] for row in doubts], probabilities[doubts]
        yield from predict_items(probe.attribute, probe.recipe, items, probabilities)


def predict_items(
    attribute: Attribute, recipe: Recipe, items: Sequence[Item], probabilities: Matrix
) -> Iterator[Prediction]:
    for item, guess in zip(items, predictions(attribute, probabilities), strict=True):
        label = recipe.stated(item)
        stated = None if label is None else Reading(label, 1.0, stated=True).shown
        yield Prediction(item.id, guess.shown, guess.probability, stated)


def contradicted(attribute: Attribute, probabilities: Matrix, labels: Sequence[Stated]) -> Indices:
    """Return the rows whose label the photo speaks against. Rare values are never judged."""
    targets = attribute.encode(labels)[0]
    if attribute.kind == "numeric":
        above, below = ((side * targets).sum(axis=1) for side in attribute.meets(probabilities))
        far = np.abs(best_guess(attribute, probabilities) - targets.argmax(axis=1)) > 1
        against = far & (np.maximum(above, below) > 1 - UNLIKELY / 2)
    else:
        unlikely = (probabilities * targets).max(axis=1) < UNLIKELY
        against = unlikely & (probabilities.max(axis=1) > LIKELY)
    return np.flatnonzero(against & targets.any(axis=1))
