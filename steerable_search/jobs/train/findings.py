"""What a probe's held-out readings say about the catalog and its labels."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from steerable_ingest.values import split_values
from steerable_probes.arrays import Indices, Matrix
from steerable_probes.attribute import Attribute
from steerable_probes.fit.gate import Grade
from steerable_probes.fit.queries import Truth
from steerable_probes.metrics import association
from steerable_search.jobs.train.predictions import contradicted, predict_items
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.families import shades_among
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import Prediction, Typical

ENTANGLED_FROM = 0.2  # Cramér's V
BEYOND_CHANCE = 3  # standard errors
MANY_RARE = 20
VALUES_SUGGESTED = 16
SHOWN = 6
DISPUTES_SHOWN = 24
FEW_PHOTOS = 60


def associations(truth: Truth, fields: Mapping[str, Indices]) -> dict[str, float]:
    labeled, codes = truth.targets.any(axis=1), truth.targets.argmax(axis=1)
    both = {name: labeled & (field >= 0) for name, field in fields.items()}
    return {name: association(codes[rows], fields[name][rows]) for name, rows in both.items()}


def entangled(truth: Truth, fields: Mapping[str, Indices]) -> dict[str, float]:
    labeled, codes = truth.targets.any(axis=1), truth.targets.argmax(axis=1)
    found = {}
    for name, field in fields.items():
        # A product's photos share its vendor or status, so they are one case, not many.
        cases = np.unique(np.c_[truth.groups, codes, field][labeled & (field >= 0)], axis=0)
        strength = association(cases[:, 1], cases[:, 2])
        if strength >= ENTANGLED_FROM and strength * len(cases) ** 0.5 >= BEYOND_CHANCE:
            found[name] = round(strength, 2)
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def typical(sample: Sample, truth: Truth, held_out: Matrix) -> tuple[Typical, ...]:
    found = []
    for column, value in enumerate(truth.attribute.values):
        rows = np.flatnonzero(truth.targets[:, column])
        ids = [sample.items[row][0].id for row in rows[np.argsort(-held_out[rows, column])]]
        found.append(Typical(value, tuple(ids[:SHOWN]), tuple(ids[SHOWN:][::-1][:SHOWN])))
    return tuple(found)


def disputed(
    sample: Sample, recipe: Recipe, attribute: Attribute, held_out: Matrix
) -> tuple[Prediction, ...]:
    rows = np.flatnonzero([label is not None for label in sample.labels(recipe)])
    items = [sample.items[row][0] for row in rows]
    doubts = contradicted(attribute, held_out[rows], [recipe.stated(item) for item in items])
    found = predict_items(attribute, recipe, [items[n] for n in doubts], held_out[rows][doubts])
    return tuple(sorted(found, key=lambda prediction: -prediction.probability)[:DISPUTES_SHOWN])


def notes(
    sample: Sample, recipe: Recipe, grade: Grade, photos: int, counts: Mapping[str, int]
) -> Iterator[str]:
    if not grade.passed:
        yield "It failed the quality gate, and is kept only because it was forced."
    if recipe.words:
        yield "Its labels are a model's. The scores measure agreement with CLIP, not the truth."
    if photos < FEW_PHOTOS:
        yield f"With {photos} labeled photos, the scores are rough. More labels will help."
    rare = len(counts.keys() - grade.auc_by_value.keys())
    if not recipe.families and (shades := shades_among(counts)):
        family, folded = max(shades, key=counts.__getitem__), set().union(*shades.values())
        rest = Counter({name: count for name, count in counts.items() if name not in folded})
        values = ",".join(name for name, _ in rest.most_common(VALUES_SUGGESTED))
        yield (
            f"Each name is a value of its own: away from {family} still allows"
            f' "{shades[family][0]}". To fold names into families, train again with'
            f" --values {shlex.quote(values)}"
        )
    elif rare >= MANY_RARE and not recipe.families:
        yield (
            f"{rare:,} of the {len(counts):,} values are not learned, and each name counts as a"
            ' value of its own: away from red still allows "Dark red". To fold names into'
            " families, train again with a list such as --values red,blue,green."
        )
    if unseen := [family for family in recipe.families if family not in counts]:
        yield f"No photo was found for: {', '.join(unseen)}."
    cells = (items[0].fields.get(recipe.column) for items in sample.items)
    unread = Counter(str(c) for c in cells if c and split_values(c) and recipe.read(c) is None)
    if unread:
        names = ", ".join(f'"{cell[:40]}"' for cell, _ in unread.most_common(8))
        hint = " Add a name to a value as in --values 'blue=ocean|lagoon,red'." * bool(
            recipe.families
        )
        yield f"The value is predicted for {unread.total():,} photos labeled {names}.{hint}"
