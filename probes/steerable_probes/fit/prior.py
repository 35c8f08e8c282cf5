"""Correct a probe for how its labels were picked.

Examples come half and half, although few items may have the attribute. The catalog's own share
is estimated by expectation maximization (Saerens et al. 2002), and the probe shifted to it.
"""

from dataclasses import replace

import numpy as np

from steerable_probes.arrays import Mask, Matrix, softmax
from steerable_probes.fit.probe import FittedProbe

MIN_SHARE = 0.1  # a rough probe would drive the estimate to nothing
ROUNDS = 30


def with_catalog_prior(fitted: FittedProbe, targets: Matrix, teaches: Mask) -> FittedProbe:
    if teaches.all():
        return fitted
    logits = np.log(fitted.probabilities + 1e-12)
    taught = targets[teaches].mean(axis=0)
    shift = np.zeros_like(taught)
    for _ in range(ROUNDS):
        shift = np.log(softmax(logits[~teaches] + shift).mean(axis=0).clip(MIN_SHARE) / taught)
    probe = replace(fitted.probe, bias=fitted.probe.bias + shift)
    return FittedProbe(probe, softmax(logits + shift))
