"""The array types and the few operations that every part of the math shares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]
Matrix = NDArray[np.float32]  # a row for each photo
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]
Taps = Mapping[str, NDArray[Any]]  # pooled layers by name: a vector, or a row for each photo
RAW = "raw"  # the tap that is the encoder's own embedding, at unit length


def normalize(vectors: NDArray[Any]) -> Matrix:
    lengths = np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


def joined(taps: Taps, names: Sequence[str]) -> Matrix:
    return np.concatenate([taps[name] for name in names], axis=-1, dtype=np.float32)


def softmax(logits: Matrix) -> Matrix:
    weights = np.asarray(logits - logits.max(axis=-1, keepdims=True), np.float32)
    np.exp(weights, out=weights)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def sigmoid(logits: NDArray[Any]) -> Matrix:
    return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)  # tanh cannot overflow
