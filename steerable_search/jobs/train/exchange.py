"""Move a probe between catalogs as a JSON file. Reading one runs no code."""

import time
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_probes.attribute import NO, YES, Attribute
from steerable_search.errors import UsageError
from steerable_search.model.version import MORE, TrainedProbe
from steerable_search.storage.codec import from_text, to_text
from steerable_search.storage.manifest import FORMAT, Manifest
from steerable_search.storage.migrations import upgraded_probe

MAX_BYTES = 32 * 2**20


@dataclass(frozen=True)
class ProbeFile:
    steerable_search_probe: int  # the format
    encoder: Fingerprint | None
    taps: dict[str, int]
    probe: TrainedProbe


def export_probe(manifest: Manifest, probe: TrainedProbe) -> bytes:
    """The file holds no ids and no photos of the catalog."""
    recipe = replace(probe.recipe, examples={}, outside=())
    report = replace(probe.report, typical=(), disputed=(), entangled={}, rare={}, notes=())
    portable = replace(probe, recipe=recipe, report=report, eraser=None)
    return to_text(ProbeFile(FORMAT, manifest.encoder, manifest.taps, portable)).encode()


def read_probe(manifest: Manifest, source: Path | bytes) -> TrainedProbe:
    try:
        if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_BYTES:
            raise UsageError(f"a probe file has at most {MAX_BYTES // 2**20} MB.")
        file = from_text(source if isinstance(source, bytes) else source.read_bytes(), ProbeFile)
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(
            f"cannot read the probe ({error}). Make it with: steer probe export"
        ) from error
    if file.steerable_search_probe > FORMAT:
        raise UsageError("the probe comes from a newer release. Upgrade steerable-search.")
    if difference := _difference(manifest, file):
        raise UsageError(
            f"the probe was trained with another encoder than this catalog's: {difference}. Ingest"
            " with the same --encoder and --quality, or train the probe here."
        )
    probe = upgraded_probe(file.probe) if file.steerable_search_probe == 1 else file.probe
    if not _is_whole(probe, manifest):
        raise UsageError("the probe's parts do not fit together. Export it again.")
    recipe = replace(probe.recipe, imported=True)
    notes = ("Its scores and strength are those of the catalog that it was trained on.",)
    labels = f"{recipe.origin} ({probe.report.labels})"
    report = replace(probe.report, labels=labels, notes=notes, trained_at=time.time())
    return replace(probe, recipe=recipe, report=report, eraser=None)


def _difference(manifest: Manifest, file: ProbeFile) -> str:
    if manifest.encoder and file.encoder:
        return file.encoder.difference(manifest.encoder)
    if manifest.encoder or file.encoder:
        return "one of the two has supplied vectors"
    return "" if manifest.taps == file.taps else "their vectors differ in size"


def _has_sound_values(attribute: Attribute) -> bool:
    if attribute.kind == "yes-no":
        return attribute.values == (NO, YES)
    if attribute.kind != "numeric":
        return len(set(attribute.values)) == len(attribute.values)
    try:
        bins = [attribute.bin(float(middle)) for middle in attribute.values]
    except ValueError:
        return False
    return bins == sorted(bins) and list(attribute.edges) == sorted(attribute.edges)


def _is_whole(probe: TrainedProbe, manifest: Manifest) -> bool:
    model, attribute, calibration = probe.model, probe.attribute, probe.calibration
    count, numeric = len(attribute.values), attribute.kind == "numeric"
    return (
        count >= 2
        and _has_sound_values(attribute)
        and bool(model.taps)
        and set(model.taps) <= manifest.taps.keys()
        and model.weights.shape == (sum(manifest.taps[tap] for tap in model.taps), count)
        and model.bias.shape == (count,)
        and len(attribute.edges) == (count - 1 if numeric else 0)
        and len(probe.report.values) == count
        and all(0 < value.photos <= probe.report.photos for value in probe.report.values)
        and probe.recipe.kind == attribute.kind
        and set(probe.directions) == ({MORE} if numeric else set(attribute.values))
        and all(each.vector.shape == (manifest.taps[RAW],) for each in probe.directions.values())
        and attribute.shades == probe.recipe.shades_among(attribute.values)
        and all(
            0 <= curve.floor < 1
            and all(0 < n <= 1 for n in (curve.tau, curve.lead_tau, curve.cap, curve.trust))
            for curve in (calibration.toward, calibration.away)
        )
    )
