"""Join an identity space and probes into a version."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from steerable_probes.eraser import fit_eraser
from steerable_probes.score import VectorLayout, stated_or_predicted
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.version import TrainedProbe, Version


def assemble(base: Version, probes: Mapping[str, TrainedProbe], sample: Sample) -> Version:
    """Give `base` these probes. One that has no eraser gets it, fitted in its identity space."""
    identity, finished = base.identity(sample.taps), {}
    centers = [np.zeros(1, np.float32)]
    for name, probe in probes.items():
        stated = probe.attribute.encode(sample.labels(probe.recipe))
        believed = stated_or_predicted(*stated, probe.model.probabilities(sample.taps))
        centers.append(probe.calibration.evidence(probe.attribute, believed).mean(axis=0))
        finished[name] = replace(probe, eraser=probe.eraser or fit_eraser(identity, believed))
    return replace(base, probes=finished, layout=VectorLayout(np.concatenate(centers)))
