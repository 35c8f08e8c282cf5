"""Frozen image encoders: their names, and what makes two encoders' vectors comparable.

Importing this package loads no model and no model library.
"""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steerable_ingest.errors import IngestError

ALIASES = {
    "dinov2": "timm:vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "timm:vit_base_patch14_dinov2.lvd142m",
    "clip": "open_clip:ViT-B-32-quickgelu/openai",
}
# About how many patches a vision transformer sees of one photo.
PATCHES = {"standard": 176, "high": 352}
# Raise this with any change to padding, grids or pooling.
PREPROCESSING = 1
# Int8 and float runs of one model agree better than this; different models come nowhere near.
MIN_AGREEMENT = 0.98


@dataclass(frozen=True)
class EncoderChoice:
    """One or more models. The first gives the raw embedding."""

    models: tuple[str, ...] = (ALIASES["dinov2"],)
    quality: str = "standard"

    @staticmethod
    def parse(
        names: str | None = None, quality: str | None = None, base: "EncoderChoice | None" = None
    ) -> "EncoderChoice":
        """Read "dinov2,clip", a timm name, "open_clip:MODEL/WEIGHTS" or a model's folder.

        What is not named stays as it is in `base`, or else is the default.
        """
        base = base or EncoderChoice()
        if quality and quality not in PATCHES:
            raise IngestError(f'unknown quality "{quality}"; choose {" or ".join(PATCHES)}.')
        models = (_full_name(name.strip()) for name in names.split(",")) if names else base.models
        return EncoderChoice(tuple(dict.fromkeys(models)), quality or base.quality)

    @property
    def names(self) -> str:
        short = {model: alias for alias, model in ALIASES.items()}
        return ",".join(short.get(model, model) for model in self.models)

    def __str__(self) -> str:
        return f"{self.names} ({self.quality} quality)"


@dataclass(frozen=True)
class Card:
    """What is known of one model without loading it."""

    weights: str  # a hash
    canvases: tuple[tuple[int, int], ...]  # width and height of each input that it takes
    taps: dict[str, int]  # sizes, in the order of its outputs

    @property
    def identity_taps(self) -> list[str]:
        """Early layers mostly hold color, which must not decide what counts as the same product."""
        return [tap for tap in self.taps if not tap.endswith("-early") and tap != "focus-middle"]


@dataclass(frozen=True)
class Fingerprint:
    choice: EncoderChoice
    weights: tuple[str, ...]  # a hash for each model
    taps: dict[str, int]  # their sizes
    identity_taps: tuple[str, ...]  # the ones deep enough to tell products apart
    text_tap: str  # the one that text can be compared with, or ""
    # Each model's embedding of one drawn image: a library upgrade can change vectors, not names.
    drawn: tuple[tuple[float, ...], ...]
    preprocessing: int = PREPROCESSING

    def difference(self, other: "Fingerprint") -> str:
        """Say how `other` differs, or return "" if their vectors can be mixed."""
        if (len(self.weights), self.choice.quality) != (len(other.weights), other.choice.quality):
            return f"{self.choice} is not {other.choice}"
        if self.weights != other.weights:
            return f"the weights of {self.choice} and {other.choice} differ"
        if (self.preprocessing, self.taps) != (other.preprocessing, other.taps):
            return "they prepare or pool images differently"
        agreement = min(np.dot(a, b) for a, b in zip(self.drawn, other.drawn, strict=True))
        if not agreement >= MIN_AGREEMENT:
            return (
                f"they embed a test image differently (cosine {agreement:.2f}), through a faulty"
                " int8 export or a change in a library"
            )
        return ""


def reads_text(model: str) -> bool:
    return model.startswith("open_clip:")


def _full_name(name: str) -> str:
    if name.lower() in ALIASES:
        return ALIASES[name.lower()]
    if name.startswith(("timm:", "open_clip:")):
        return name
    if os.path.isdir(folder := os.path.expanduser(name)):
        library = "open_clip" if Path(folder, "open_clip_config.json").exists() else "timm"
        return f"{library}:local-dir:{Path(folder).resolve()}"
    return f"timm:{name}"
