"""Train a probe, and switch to the version that has it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_probes.direction import Direction
from steerable_probes.eraser import fit_eraser
from steerable_probes.errors import ProbeError
from steerable_probes.fit.calibration import calibrate
from steerable_probes.fit.identity import fit_identity, validation_folds
from steerable_probes.score import VectorLayout, stated_or_predicted
from steerable_search.errors import TrainingError
from steerable_search.jobs.train.definition import Definition, checked_name, make_recipe, with_kind
from steerable_search.jobs.train.probe_fit import ProbeFit
from steerable_search.jobs.train.report import make_report
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.jobs.train.words import embed_thumbnails, label_by_words
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import MORE, TrainedProbe, Version
from steerable_search.storage.connection import Connection
from steerable_search.storage.records import Records
from steerable_search.storage.switch import changing_version, install


def run_training(
    connection: Connection,
    name: str,
    definition: Definition,
    refit: bool,
    force: bool,
    on_step: OnStep,
) -> ProbeReport:
    records, name = connection.records(), checked_name(name)
    with changing_version(records) as live:
        base = records.version(live)
        earlier = base.probes[name].recipe if name in base.probes else None
        recipes = {name: make_recipe(records, name, definition, earlier)}
        version = fit_version(records, connection.encoder, base, recipes, refit, force, on_step)
        install(records, live, version, on_step)
    return version.probes[name].report


def fit_version(
    records: Records,
    encoder: Callable[[], ImageEncoder],
    base: Version,
    recipes: Mapping[str, Recipe],
    refit: bool,
    force: bool,
    on_step: OnStep,
) -> Version:
    """Return `base` with these probes. Nothing is written."""
    # In a new space, the other probes need their strengths calibrated again.
    others = {n: p.recipe for n, p in base.probes.items() if refit and not p.recipe.imported}
    every = {**recipes, **{name: each for name, each in others.items() if name not in recipes}}
    on_step("Reading the catalog")
    sample = draw_sample(records, list(every.values()))

    fits = {}
    for name, recipe in every.items():
        fits[name] = _fit_probe(records, encoder, sample, name, recipe, on_step)
        if name in recipes and not force:
            _check_gate(name, fits[name])

    probes = dict(base.probes)
    if refit or not base.identity_summary:
        on_step("Fitting the identity space")
        fields = next(iter(fits.values())).kept_fields.values()
        fitted = fit_identity(sample.taps, records.manifest.identity_taps, sample.groups, fields)
        base = replace(base, identity=fitted.space, identity_summary=fitted.summary)
        probes = {name: replace(probe, eraser=None) for name, probe in probes.items()}
        folds = fitted.folds
    else:
        folds = validation_folds(sample.taps, sample.groups, base.identity)

    on_step("Calibrating the strength")
    for name, fit in fits.items():
        calibration = calibrate(fit.truth, fit.held_out, folds)
        report = make_report(name, fit, calibration, records.items.count())
        values = [MORE] if fit.attribute.kind == "numeric" else fit.attribute.values
        vectors = map(Direction, fit.directions(fit.recipe.method))
        directions = dict(zip(values, vectors, strict=True))
        probes[name] = TrainedProbe(fit.model, fit.recipe, report, directions)
    return _assemble(base, probes, sample)


def change_probes(records: Records, change: Callable[[Version], dict[str, TrainedProbe]]) -> None:
    """Switch to a version with the already trained probes that `change` picks for the live one."""
    with changing_version(records) as live:
        base = records.version(live)
        probes = change(base)
        sample = draw_sample(records, [probe.recipe for probe in probes.values()])
        if not base.identity_summary:
            fields = sample.other_fields(but={probe.recipe.column for probe in probes.values()})
            taps = records.manifest.identity_taps
            fitted = fit_identity(sample.taps, taps, sample.groups, fields.values())
            base = replace(base, identity=fitted.space, identity_summary=fitted.summary)
        install(records, live, _assemble(base, probes, sample), lambda _: None)


def _fit_probe(
    records: Records,
    encoder: Callable[[], ImageEncoder],
    sample: Sample,
    name: str,
    recipe: Recipe,
    on_step: OnStep,
) -> ProbeFit:
    recipe = with_kind(recipe, sample)
    labels, outside = sample.labels(recipe), None
    if recipe.words:
        on_step("Asking CLIP to label a sample")
        labels = label_by_words(records, encoder, sample, name, list(recipe.families), labels)
    if recipe.outside:
        outside = embed_thumbnails(encoder(), [each.thumbnail for each in recipe.outside])
    on_step(f"Fitting the probe {name}")
    try:
        return ProbeFit(sample, recipe, labels, outside)
    except ProbeError as error:
        raise TrainingError(f'cannot train "{name}": {error}') from error


def _check_gate(name: str, fit: ProbeFit) -> None:
    if not (grade := fit.grade).passed:
        raise TrainingError(
            f'the probe "{name}" cannot read its attribute from the photos, so nothing was'
            f" changed. On held-out groups its AUC is {grade.auc:.2f}, where 0.50 is chance"
            f" and {grade.required_auc:.2f} is needed; it is right {grade.accuracy:.0%} of"
            f" the time, and always guessing one value {grade.majority:.0%}. Check the"
            " labels, add more, or merge similar values with --values. For what photos do not"
            " show, use --where. To keep it anyway, use --force."
        )


def _assemble(base: Version, probes: Mapping[str, TrainedProbe], sample: Sample) -> Version:
    """Give `base` these probes. One that has no eraser gets it, fitted in its identity space."""
    identity, finished = base.identity(sample.taps), {}
    centers = [np.zeros(1, np.float32)]
    for name, probe in probes.items():
        stated = probe.attribute.encode(sample.labels(probe.recipe))
        believed = stated_or_predicted(*stated, probe.model.probabilities(sample.taps))
        centers.append(probe.calibration.evidence(probe.attribute, believed).mean(axis=0))
        finished[name] = replace(probe, eraser=probe.eraser or fit_eraser(identity, believed))
    return replace(base, probes=finished, layout=VectorLayout(np.concatenate(centers)))
