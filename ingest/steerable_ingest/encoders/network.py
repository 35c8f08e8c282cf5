"""The one definition of each model and its taps, which torch runs and ONNX is exported from."""

import hashlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor, nn

from steerable_ingest.encoders import Card, reads_text
from steerable_ingest.encoders.canvas import Size, grids
from steerable_ingest.errors import IngestError
from steerable_ingest.item import RAW

BANDS = 3
_LARGEST_WEIGHT = 1e9  # random bytes are soon larger, or NaN
_LIBRARIES = ("timm", "open_clip", "huggingface_hub")


class Network(nn.Module):
    """Maps pixels (batch, height, width, 3; uint8) on one of its canvases to pooled layers.

    Four layers are tapped, a quarter of the depth apart. Early ones read color and texture, and
    late ones shape. `mean` averages the patches, `bands` does so in three horizontal strips, and
    `focus` weighs them by the class token's attention, which leaves out the background.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, model: Any, config: dict[str, Any], canvases: Sequence[Size]) -> None:
        super().__init__()
        self.model = model
        self.canvases = tuple(canvases)
        self.register_buffer("mean", 255 * torch.tensor(config["mean"]).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(config["std"]).view(3, 1, 1))

    def taps(self, images: Tensor, canvas: Tensor) -> dict[str, Tensor]:
        raise NotImplementedError

    def forward(self, pixels: Tensor, canvas: Tensor) -> dict[str, Tensor]:
        images = (pixels.permute(0, 3, 1, 2).to(self.mean.dtype) - self.mean) / self.std
        return self.taps(images, canvas)

    def example(self) -> tuple[Tensor, Tensor]:
        width, height = self.canvases[0]
        return torch.zeros(1, height, width, 3, dtype=torch.uint8), torch.tensor([0])

    def card(self) -> Card:
        digest = hashlib.sha256()
        for parameter in self.model.parameters():
            digest.update(parameter.detach().contiguous().numpy().data)
        sizes = {name: tap.shape[1] for name, tap in self(*self.example()).items()}
        return Card(digest.hexdigest()[:32], self.canvases, sizes)


class VitNetwork(Network):
    """A timm vision transformer, on a grid of patches that follows the photo's shape."""

    positions: Tensor
    bands: Tensor

    def __init__(self, model: Any, patches: int) -> None:
        side = model.patch_embed.patch_size[0]
        shapes = grids(patches)
        super().__init__(model, model.pretrained_cfg, [(w * side, h * side) for w, h in shapes])
        # Tables by canvas, since resampling the position embedding does not export to ONNX.
        model.dynamic_img_size = True
        starts = [model._pos_embed(torch.zeros(1, h, w, model.embed_dim))[0] for w, h in shapes]
        strips = [_band_weights(h).repeat_interleave(w, dim=0) / w for w, h in shapes]
        self.register_buffer("positions", nn.utils.rnn.pad_sequence(starts, batch_first=True))
        self.register_buffer("bands", nn.utils.rnn.pad_sequence(strips, batch_first=True))

    def taps(self, images: Tensor, canvas: Tensor) -> dict[str, Tensor]:
        model, prefix = self.model, self.model.num_prefix_tokens
        patches = model.patch_embed.norm(model.patch_embed.proj(images).flatten(2).mT)
        count = patches.shape[1]
        tokens = nn.functional.pad(patches, (0, 0, prefix, 0))
        tokens = model.norm_pre(
            tokens + self.positions.index_select(0, canvas)[:, : prefix + count]
        )
        layers, tapped = [], _quarters(len(model.blocks))
        for index, block in enumerate(model.blocks):
            if index == tapped[-1]:
                focus = _class_attention(block, tokens, prefix)
            tokens = block(tokens)
            if index in tapped:
                layers.append(model.norm(tokens))
        early, middle, late, last = (layer[:, prefix:] for layer in layers)
        return {
            RAW: layers[-1][:, 0],
            "mean-last": last.mean(1),
            "focus-last": (focus @ last)[:, 0],
            "bands-late": (self.bands.index_select(0, canvas)[:, :count].mT @ late).flatten(1),
            "mean-middle": middle.mean(1),
            "focus-middle": (focus @ middle)[:, 0],
            "mean-early": early.mean(1),
            "focus-early": (focus @ early)[:, 0],
        }


class TimmNetwork(Network):
    """Any other timm model, at its own input size."""

    def __init__(self, model: Any) -> None:
        _, height, width = model.pretrained_cfg["input_size"]
        super().__init__(model, model.pretrained_cfg, [(width, height)])

    def taps(self, images: Tensor, canvas: Tensor) -> dict[str, Tensor]:
        features, maps = self.model.forward_intermediates(images)
        return {RAW: self.model.forward_head(features, pre_logits=True), **_pooled(maps)}


class ClipNetwork(Network):
    """The image tower of an open_clip model. Its raw embedding is comparable with text."""

    def __init__(self, visual: Any) -> None:
        height, width = visual.image_size
        super().__init__(visual, visual.preprocess_cfg, [(width, height)])

    def taps(self, images: Tensor, canvas: Tensor) -> dict[str, Tensor]:
        output = self.model.forward_intermediates(images, normalize_intermediates=True)
        return {RAW: output["image_features"], **_pooled(output["image_intermediates"])}


def build_network(name: str, patches: int) -> Network:
    network: Network
    if reads_text(name):
        network = ClipNetwork(load_clip(name)[0].visual)
    else:
        model = load_timm(name)
        plain_vit = type(model).__name__ == "VisionTransformer" and model.has_class_token
        network = VitNetwork(model, patches) if plain_vit else TimmNetwork(model)
    return network.eval().requires_grad_(False)


def _quarters(depth: int) -> list[int]:
    return [max(0, depth * quarter // 4 - 1) for quarter in (1, 2, 3, 4)]


def _pooled(maps: Sequence[Tensor]) -> dict[str, Tensor]:
    early, middle, late, _ = (maps[index].mean((2, 3)) for index in _quarters(len(maps)))
    return {"mean-late": late, "mean-middle": middle, "mean-early": early}


def _band_weights(rows: int) -> Tensor:
    """Return (rows, BANDS): each row's share of each band."""
    edges, tops = torch.linspace(0, rows, BANDS + 1), torch.arange(rows)[:, None]
    overlap = (torch.minimum(edges[1:], tops + 1) - torch.maximum(edges[:-1], tops)).clamp(min=0)
    return overlap / overlap.sum(0)


def _class_attention(block: Any, tokens: Tensor, prefix: int) -> Tensor:
    """Return (batch, 1, patches): how the class token attends to patches, averaged over heads."""
    attention = block.attn
    projected = attention.qkv(block.norm1(tokens)).unflatten(2, (3, attention.num_heads, -1))
    query, keys = projected[:, :1, 0], projected[:, prefix:, 1]
    weights: Tensor = ((query * keys).sum(-1) * attention.scale).softmax(1)
    return weights.mean(2)[:, None]


def load_timm(name: str) -> Any:
    import timm

    architecture = name.removeprefix("timm:")
    config_of: Any = timm.get_pretrained_cfg
    with _explained(name, lambda: config_of(architecture).hf_hub_id):
        return _sound(timm.create_model(architecture, pretrained=True))


def load_clip(name: str) -> tuple[Any, Any]:
    """Return the model and its tokenizer."""
    import open_clip

    architecture, weights = name.removeprefix("open_clip:"), None
    if not architecture.startswith(("local-dir:", "hf-hub:")):
        architecture, _, weights = architecture.partition("/")
    with _explained(name, lambda: open_clip.get_pretrained_cfg(architecture, weights)["hf_hub"]):
        model = open_clip.create_model(architecture, pretrained=weights, require_pretrained=True)
        return _sound(model.eval()), open_clip.get_tokenizer(architecture)


def _sound(model: Any) -> Any:
    """A file with garbled weights loads without complaint."""
    for weights in model.requires_grad_(False).parameters():
        if not weights.abs().le(_LARGEST_WEIGHT).all():
            raise ValueError("its weights are garbled")
    return model


@contextmanager
def _silenced() -> Iterator[None]:
    """Drop what the model libraries log in this thread: they also raise it, or it is chatter."""
    thread, known = threading.get_ident(), list(logging.root.manager.loggerDict)
    loggers = [logging.getLogger(name) for name in known if name.split(".")[0] in _LIBRARIES]

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    with ExitStack() as filters:
        for logger in loggers:
            logger.addFilter(from_elsewhere)
            filters.callback(logger.removeFilter, from_elsewhere)
        yield


@contextmanager
def _explained(name: str, repository: Callable[[], str]) -> Iterator[None]:
    try:
        with _silenced():
            yield
    except Exception as error:  # the hub, the network and both libraries each have their own
        cause = str(error).partition("\n")[0].partition(". ")[0][:200]
        advice = "Check its name. To work offline, run this once with access to huggingface.co"
        with suppress(Exception):  # the library does not know the name
            command = f"hf download {repository().strip('/')} --force-download"
            advice = f'With access to huggingface.co, run "{command}"'
        raise IngestError(
            f"cannot load the model {name} ({cause}). {advice} and keep the cache (HF_HOME, by"
            " default ~/.cache/huggingface), or give --encoder a folder that holds the model."
        ) from error
