"""What a probe reads in each item's photo, as data."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from steerable_ingest.item import Item
from steerable_probes.arrays import Mask, Matrix
from steerable_probes.attribute import Attribute, Stated
from steerable_probes.errors import ProbeError
from steerable_search.jobs.train.probe_fit import ProbeFit
from steerable_search.jobs.train.sample import draw_sample
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import Prediction
from steerable_search.model.version import Reading, TrainedProbe, predictions
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

# A photo contradicts a label that it makes this unlikely, while making another value this likely.
UNLIKELY, LIKELY = 0.1, 0.6


def predict(records: Records, probe: TrainedProbe, disputed: bool) -> Iterator[Prediction]:
    """Yield a prediction for every item, or only for those whose label is `disputed`."""
    model, recipe, held_out = probe.model, probe.recipe, {}
    if disputed and recipe.column and not (recipe.words or recipe.imported):
        # A probe believes what it was taught, so those photos are read without their own group.
        sample = draw_sample(records, [recipe])
        with suppress(ProbeError):  # the labels have since been cleared
            fit = ProbeFit(sample, recipe, sample.labels(recipe))
            photos = (items[0].photo for items in sample.items)
            model, held_out = fit.model, dict(zip(photos, fit.held_out, strict=True))
    for page in pages(records.items.scan()):
        keys, taps = records.photos.taps({item.photo for item in page})
        by_photo = dict(zip(keys, model.probabilities(taps), strict=True))
        if items := [item for item in page if item.photo in by_photo]:
            probabilities = np.array([held_out.get(i.photo, by_photo[i.photo]) for i in items])
            yield from predict_items(model.attribute, recipe, items, probabilities, disputed)


def predict_items(
    attribute: Attribute,
    recipe: Recipe,
    items: Sequence[Item],
    probabilities: Matrix,
    disputed: bool,
) -> Iterator[Prediction]:
    labels = [recipe.stated(item) for item in items]
    rows = np.flatnonzero(_contradicted(attribute, probabilities, labels) | (not disputed)).tolist()
    for row, guess in zip(rows, predictions(attribute, probabilities[rows]), strict=True):
        stated = None if (label := labels[row]) is None else Reading(label, 1.0, stated=True).shown
        yield Prediction(items[row].id, guess.shown, guess.probability, stated)


def _contradicted(attribute: Attribute, probabilities: Matrix, labels: Sequence[Stated]) -> Mask:
    """Return which labels their photo speaks against. Rare values are never judged."""
    targets = attribute.encode(labels)[0]
    if attribute.kind == "numeric":
        above, below = ((side * targets).sum(axis=1) for side in attribute.meets(probabilities))
        far = np.abs(attribute.best_guess(probabilities) - targets.argmax(axis=1)) > 1
        against = far & (np.maximum(above, below) > 1 - UNLIKELY / 2)
    else:
        unlikely = (probabilities * targets).max(axis=1) < UNLIKELY
        against = unlikely & (probabilities.max(axis=1) > LIKELY)
    return np.asarray(against & targets.any(axis=1))
