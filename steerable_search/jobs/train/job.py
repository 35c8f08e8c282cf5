"""Train a probe, and make the version that has it live."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_probes.arrays import Indices
from steerable_probes.attribute import NO, YES
from steerable_probes.errors import ProbeError
from steerable_probes.fit.identity import FittedIdentity, fit_identity, held_out_trials
from steerable_search.errors import TrainingError
from steerable_search.jobs.train.assemble import assemble
from steerable_search.jobs.train.definition import Definition, checked_name, make_recipe, with_kind
from steerable_search.jobs.train.lesson import Lesson, Outsiders
from steerable_search.jobs.train.predictions import predict
from steerable_search.jobs.train.sample import Sample, draw_sample
from steerable_search.jobs.train.words import embed_thumbnails, label_by_words
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import Prediction, ProbeReport
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import TrainedProbe, Version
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
    trainer = Trainer(connection.records(), connection.encoder, on_step)
    return trainer.train(name, definition, refit, force)


class Trainer:
    def __init__(
        self, records: Records, encoder: Callable[[], ImageEncoder], on_step: OnStep
    ) -> None:
        self._records, self._encoder, self._on_step = records, encoder, on_step

    def train(self, name: str, definition: Definition, refit: bool, force: bool) -> ProbeReport:
        name, records = checked_name(name), self._records
        with changing_version(records) as live:
            base = records.version(live)
            earlier = base.probes[name].recipe if name in base.probes else None
            recipe = make_recipe(records, name, definition, earlier)
            version = self.fit(base, {name: recipe}, refit, force)
            install(records, live, version, self._on_step)
        return version.probes[name].report

    def fit(
        self, base: Version, recipes: Mapping[str, Recipe], refit: bool, force: bool
    ) -> Version:
        """Return `base` with these probes. Nothing is written."""
        # In a new space, other probes need their strengths calibrated again.
        again = {n: p.recipe for n, p in base.probes.items() if refit and not p.recipe.imported}
        self._on_step("Reading the catalog")
        sample = draw_sample(self._records, [*recipes.values(), *again.values()])
        lessons = {n: self._lesson(n, recipe, sample, force) for n, recipe in recipes.items()}
        lessons |= {
            n: self._lesson(n, r, sample, True) for n, r in again.items() if n not in lessons
        }

        probes = dict(base.probes)
        if refit or not base.identity_summary:
            self._on_step("Fitting the identity space")
            fitted = identity_of(self._records, sample, next(iter(lessons.values())).kept_fields)
            base = replace(base, identity=fitted.space, identity_summary=fitted.summary)
            probes = {name: replace(probe, eraser=None) for name, probe in probes.items()}
            trials = fitted.trials
        else:
            trials = held_out_trials(sample.taps, sample.groups, base.identity)
        self._on_step("Calibrating the strength")
        for name, lesson in lessons.items():
            report = lesson.report(name, lesson.calibrate(trials), self._records.items.count())
            probes[name] = TrainedProbe(lesson.model, lesson.recipe, report, lesson.directions())
        return assemble(base, probes, sample)

    def _lesson(self, name: str, recipe: Recipe, sample: Sample, force: bool) -> Lesson:
        recipe = with_kind(recipe, sample)
        labels, outsiders = sample.labels(recipe), None
        if recipe.words:
            self._on_step("Asking CLIP to label a sample")
            words = list(recipe.families)
            labels = label_by_words(self._records, self._encoder, sample, name, words, labels)
        if recipe.outside:
            taps = embed_thumbnails(self._encoder(), [each.thumbnail for each in recipe.outside])
            outsiders = Outsiders(taps, [(YES if e.positive else NO,) for e in recipe.outside])
        self._on_step(f"Fitting the probe {name}")
        try:
            lesson = Lesson(sample, recipe, labels, outsiders)
        except ProbeError as error:
            raise TrainingError(f'cannot train "{name}": {error}') from error
        grade = lesson.grade
        if not grade.passed and not force:
            raise TrainingError(
                f'the probe "{name}" cannot read its attribute from the photos, so nothing was'
                f" changed. On held-out groups its AUC is {grade.auc:.2f}, where 0.50 is chance"
                f" and {grade.required_auc:.2f} is needed; it is right {grade.accuracy:.0%} of"
                f" the time, and always guessing one value {grade.majority:.0%}. Check the"
                " labels, add more, or merge similar values with --values. For what photos do not"
                " show, use --where. To keep it anyway, use --force."
            )
        return lesson


def identity_of(records: Records, sample: Sample, fields: Mapping[str, Indices]) -> FittedIdentity:
    taps = records.manifest.identity_taps
    return fit_identity(sample.taps, taps, sample.groups, list(fields.values()))


def with_probes(records: Records, base: Version, probes: Mapping[str, TrainedProbe]) -> Version:
    """Return `base` with probes that are already trained."""
    sample = draw_sample(records, [probe.recipe for probe in probes.values()])
    if not base.identity_summary:
        columns = {probe.recipe.column for probe in probes.values()}
        fitted = identity_of(records, sample, sample.other_fields(but=columns))
        base = replace(base, identity=fitted.space, identity_summary=fitted.summary)
    return assemble(base, probes, sample)


def second_opinion(records: Records, probe: TrainedProbe) -> Iterator[Prediction]:
    """Yield the disputed labels. A probe believes what it was taught, so each photo that taught
    it is read by one that is fitted without the photo's group."""
    held_out = {}
    if probe.recipe.column and not (probe.recipe.words or probe.recipe.imported):
        sample = draw_sample(records, [probe.recipe])
        with suppress(ProbeError):  # the labels have since been cleared
            lesson = Lesson(sample, probe.recipe, sample.labels(probe.recipe))
            photos = (items[0].photo for items in sample.items)
            held_out = dict(zip(photos, lesson.held_out, strict=True))
            probe = replace(probe, model=lesson.model)
    return predict(records, probe, disagreements=True, held_out=held_out)
