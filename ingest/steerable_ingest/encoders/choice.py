"""Which models a catalog is embedded with, by name."""

import os
from dataclasses import dataclass
from pathlib import Path

from steerable_ingest.errors import IngestError

ALIASES = {
    "dinov2": "timm:vit_small_patch14_dinov2.lvd142m",
    "dinov2-base": "timm:vit_base_patch14_dinov2.lvd142m",
    "clip": "open_clip:ViT-B-32-quickgelu/openai",
}
# About how many patches a vision transformer sees of one photo.
PATCHES = {"standard": 176, "high": 352}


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
