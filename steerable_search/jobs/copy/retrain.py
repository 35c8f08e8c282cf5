"""Train a catalog's probes again, on its photos as another encoder sees them."""

from dataclasses import replace

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search.errors import IngestError, TrainingError, translated
from steerable_search.jobs.copy.reembed import thumbnail_key
from steerable_search.jobs.train.job import Trainer
from steerable_search.model.recipe import Recipe
from steerable_search.model.summaries import OnStep
from steerable_search.storage.records import Records
from steerable_search.storage.switch import changing_version, install

_IMPORTED = "it was imported, and has no labels here. Import one trained with the new encoder."


def retrain(
    source: Records, target: Records, encoder: ImageEncoder, on_step: OnStep
) -> dict[str, str]:
    """Return the probes that could not be trained, each with the cause."""
    trainer, left_behind = Trainer(target, lambda: encoder, on_step), {}
    with changing_version(target) as live:
        version = target.version(live)
        for name, probe in source.version(source.refresh().live).probes.items():
            if probe.recipe.imported:
                left_behind[name] = _IMPORTED
                continue
            recipes, was_forced = {name: _moved(probe.recipe, target)}, not probe.report.passed
            try:
                with translated():
                    version = trainer.fit(version, recipes, refit=False, force=was_forced)
            except (TrainingError, IngestError) as error:
                left_behind[name] = str(error)
        if version.probes:
            install(target, live, version, on_step)
    return left_behind


def _moved(recipe: Recipe, target: Records) -> Recipe:
    """Let examples follow the photos that were embedded from their thumbnails."""
    small = {thumbnail_key(key): positive for key, positive in recipe.examples.items()}
    known = target.photos.known(small)
    return replace(
        recipe, examples=recipe.examples | {k: v for k, v in small.items() if k in known}
    )
