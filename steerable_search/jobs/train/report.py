"""What a probe's held-out readings say about the catalog and its labels."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping

import numpy as np

from steerable_ingest.values import split_values
from steerable_probes.metrics import association
from steerable_probes.score import Calibration
from steerable_search.jobs.train.predictions import predict_items
from steerable_search.jobs.train.probe_fit import ProbeFit
from steerable_search.model.report import Prediction, ProbeReport, Typical, ValueReport

RARE_LISTED = 200
ENTANGLED_FROM = 0.2  # Cramér's V
BEYOND_CHANCE = 3  # standard errors
MANY_RARE = 20
SHOWN = 6
DISPUTES_SHOWN = 24
FEW_PHOTOS = 60


def make_report(name: str, fit: ProbeFit, calibration: Calibration, items: int) -> ProbeReport:
    grade, values = fit.grade, fit.attribute.values
    counts = Counter(v for label in fit.labels if isinstance(label, tuple) for v in label)
    rare = [(value, count) for value, count in counts.most_common() if value not in values]
    photos = fit.targets.sum(axis=0).astype(int).tolist()
    return ProbeReport(
        name=name,
        kind=fit.attribute.kind,
        labels=fit.recipe.origin,
        method=fit.recipe.method,
        taps=fit.model.taps,
        photos=len(fit.targets),
        auc=grade.auc,
        required_auc=grade.required_auc,
        accuracy=grade.accuracy,
        majority=grade.majority,
        calibration=calibration,
        values=tuple(map(ValueReport, values, photos, map(grade.auc_by_value.get, values))),
        rare=dict(rare[:RARE_LISTED]),
        entangled=_entangled(fit),
        typical=tuple(_typical(fit)),
        disputed=_disputed(fit),
        notes=tuple(_notes(fit, counts)),
        trained_at=time.time(),
        items=items,
    )


def _entangled(fit: ProbeFit) -> dict[str, float]:
    found = {}
    for name, field in fit.other_fields.items():
        # A product's photos share its vendor or status, so they are one case, not many.
        _, values, codes = np.unique(fit.pairs_with(field), axis=1)
        strength = association(values, codes)
        if strength >= ENTANGLED_FROM and strength * len(values) ** 0.5 >= BEYOND_CHANCE:
            found[name] = round(strength, 2)
    return dict(sorted(found.items(), key=lambda pair: -pair[1]))


def _typical(fit: ProbeFit) -> Iterator[Typical]:
    for column, value in enumerate(fit.attribute.values):
        rows = np.flatnonzero(fit.truth.targets[:, column])
        ids = [fit.sample.items[row][0].id for row in rows[np.argsort(-fit.held_out[rows, column])]]
        yield Typical(value, tuple(ids[:SHOWN]), tuple(ids[SHOWN:][::-1][:SHOWN]))


def _disputed(fit: ProbeFit) -> tuple[Prediction, ...]:
    rows = np.flatnonzero([label is not None for label in fit.sample.labels(fit.recipe)])
    items = [fit.sample.items[row][0] for row in rows]
    found = predict_items(fit.attribute, fit.recipe, items, fit.held_out[rows], disputed=True)
    return tuple(sorted(found, key=lambda prediction: -prediction.probability)[:DISPUTES_SHOWN])


def _notes(fit: ProbeFit, counts: Mapping[str, int]) -> Iterator[str]:
    sample, recipe, grade, photos = fit.sample, fit.recipe, fit.grade, len(fit.targets)
    if not grade.passed:
        yield "It failed the quality gate, and is kept only because it was forced."
    if recipe.words:
        yield "Its labels are a model's. The scores measure agreement with CLIP, not the truth."
    if photos < FEW_PHOTOS:
        yield f"With {photos} labeled photos, the scores are rough. More labels will help."
    unlearned = [n for n in counts if n not in grade.auc_by_value and not recipe.families_in([n])]
    if len(unlearned) >= MANY_RARE and not recipe.families:
        yield (
            f"{len(unlearned):,} of the {len(counts):,} values have too few photos to be learned."
            " To fold names into families, train again with a list such as"
            " --values 'red,blue=ocean|lagoon'."
        )
    if unseen := [family for family in recipe.families if family not in counts]:
        yield f"No photo was found for: {', '.join(unseen)}."
    cells = (items[0].fields.get(recipe.column) for items in sample.items)
    unread = Counter(str(c) for c in cells if c and split_values(c) and recipe.read(c) is None)
    if unread:
        names = ", ".join(f'"{cell[:40]}"' for cell, _ in unread.most_common(8))
        hint = " Add a name to a value as in --values 'blue=ocean|lagoon,red'."
        hint = hint if recipe.families else ""
        yield f"The value is predicted for {unread.total():,} photos labeled {names}.{hint}"
