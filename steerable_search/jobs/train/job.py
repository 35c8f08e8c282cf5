"""Train a probe, and switch to the version that has it."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_probes.arrays import RAW, joined
from steerable_probes.direction import Direction
from steerable_probes.eraser import fit_eraser
from steerable_probes.errors import ProbeError
from steerable_probes.fit.calibration import TITLE_WEIGHTS, calibrate, title_weight
from steerable_probes.fit.codes import fit_categories, fit_look
from steerable_probes.fit.identity import fit_identity, validation_folds
from steerable_probes.score import stated_or_predicted
from steerable_search.errors import TrainingError
from steerable_search.jobs.train.definition import Definition, checked_name, make_recipe, with_kind
from steerable_search.jobs.train.probe_fit import ProbeFit, folded
from steerable_search.jobs.train.report import make_report
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.jobs.train.snapshots import fit_outside_photos
from steerable_search.jobs.train.titles import titles_of, with_guessed_groups
from steerable_search.jobs.train.words import embed_thumbnails, label_by_words
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import MORE, Category, TrainedProbe, Version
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
    sample, fits = draw_sample(records, list(every.values())), {}
    for name, recipe in every.items():
        fits[name] = fit_one(records, encoder, sample, name, recipe, on_step)
        if name in recipes and not force:
            _check_gate(name, fits[name])
    return version_of(records, encoder, base, sample, fits, refit, on_step)


def version_of(
    records: Records,
    encoder: Callable[[], ImageEncoder] | None,  # None where nothing may be embedded
    base: Version,
    sample: Sample,
    fits: Mapping[str, ProbeFit],
    refit: bool,
    on_step: OnStep,
) -> Version:
    """Fit what the probes share, and calibrate the new ones in it."""
    probes, taps = dict(base.probes), sample.taps
    recipes = [p.recipe for p in probes.values()] + [fit.recipe for fit in fits.values()]
    base = replace(base, probes={}, category=None, titles=titles_of(sample, recipes))
    base = replace(base, look=fit_look(joined(taps, [RAW])))
    if guessed := with_guessed_groups(sample, base.titles):
        sample = replace(sample, groups=guessed.groups)
    if sample.category:
        model = fit_categories(joined(taps, [RAW]), sample.categories, sample.groups)
        base = replace(base, category=Category(sample.category, model))
    hubs = np.zeros(len(sample), np.float32)
    rest, _ = base.read(taps, sample.firsts, joined(taps, [RAW]), hubs)

    if refit or not base.identity_summary:
        on_step("Fitting the identity space")
        fields = sample.other_fields(but={recipe.column for recipe in recipes})
        fields = next((fit.kept_fields for fit in fits.values()), fields)
        names = records.manifest.identity_taps
        fitted = fit_identity(taps, names, sample.groups, fields.values(), rest, bool(guessed))
        base = replace(base, identity=fitted.space, identity_summary=fitted.summary)
        probes = {name: replace(probe, eraser=None) for name, probe in probes.items()}
        folds = fitted.folds
    else:
        folds = validation_folds(taps, sample.groups, base.identity, rest)

    on_step("Calibrating the strength")
    # Groups that were guessed from titles cannot judge titles, but their photos have.
    weight = base.titles and (TITLE_WEIGHTS[1] if guessed else title_weight(folds, sample.groups))
    base = replace(
        base, titles=replace(base.titles, weight=weight) if base.titles and weight else None
    )
    folds = [replace(f, gallery=replace(f.gallery, title_weight=weight or 0)) for f in folds]
    for name, fit in fits.items():
        truth = replace(fit.truth, groups=sample.groups)
        calibration = calibrate(truth, fit.held_out, folds, fit.kept_fields.values())
        report = make_report(name, fit, calibration, records.items.count())
        values = [MORE] if fit.attribute.kind == "numeric" else fit.attribute.values
        vectors = map(Direction, fit.directions(fit.recipe.method))
        directions = dict(zip(values, vectors, strict=True))
        probes[name] = TrainedProbe(fit.model, fit.recipe, report, directions)
    probes = {name: _with_eraser(probe, base, sample) for name, probe in probes.items()}
    earlier = None if refit else base.outside
    outside = fit_outside_photos(records, encoder, sample, probes, earlier, on_step)
    return replace(base, probes=probes, outside=outside).laid_out(taps, sample.firsts)


def change_probes(records: Records, change: Callable[[Version], dict[str, TrainedProbe]]) -> None:
    """Switch to a version with the already trained probes that `change` picks for the live one."""
    with changing_version(records) as live:
        base = records.version(live)
        base = replace(base, probes=change(base))
        sample = draw_sample(records, [probe.recipe for probe in base.probes.values()])
        version = version_of(records, None, base, sample, {}, False, lambda _: None)
        install(records, live, version, lambda _: None)


def fit_one(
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


def _with_eraser(probe: TrainedProbe, version: Version, sample: Sample) -> TrainedProbe:
    if probe.eraser:
        return probe
    labels = folded(probe.recipe, sample.labels(probe.recipe), probe.attribute.values)
    stated = probe.attribute.encode(labels)
    believed = stated_or_predicted(*stated, probe.model.probabilities(sample.taps))
    return replace(probe, eraser=fit_eraser(version.identity(sample.taps), believed))
