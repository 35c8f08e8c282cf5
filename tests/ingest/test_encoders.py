from dataclasses import replace

import numpy as np
import pytest
import timm
from PIL import Image

from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.canvas import drawn_image, nearest_canvas, padded
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.encoders.runtimes import TorchRuntime
from steerable_ingest.errors import IngestError

SIZES = [(256, 256), (170, 256), (256, 200), (256, 12), (1, 1)]


@pytest.fixture(scope="module")
def encoder():
    return ImageEncoder(EncoderChoice())


@pytest.fixture(scope="module")
def images():
    return [drawn_image().resize(size) for size in SIZES]


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_padding_keeps_the_whole_image_on_its_border_color():
    image = Image.new("RGB", (300, 100), "ivory")
    image.paste("red", (0, 40, 30, 60))
    image.paste("blue", (270, 40, 300, 60))
    pixels = padded(image, (120, 120))
    assert [tuple(pixels[y, x]) for y, x in [(60, 2), (60, 117), (0, 0)]] == [
        (255, 0, 0),
        (0, 0, 255),
        (255, 255, 240),
    ]
    assert nearest_canvas(image, [(100, 150), (120, 120), (150, 100)]) == 2


def test_a_vector_does_not_depend_on_its_batch(encoder, images):
    together = encoder.embed(images)
    for image, taps in zip(images, together, strict=True):
        (alone,) = encoder.embed([image])
        assert all(np.array_equal(alone[name], taps[name]) for name in encoder.fingerprint.taps)


def test_the_torch_runtime_of_gpus_agrees_with_int8_onnx(encoder, images):
    in_torch = ImageEncoder(EncoderChoice(), expected=encoder.fingerprint)
    in_torch._runtime = lambda model: TorchRuntime(model, 176, "cpu")
    ours, theirs = encoder.embed(images[:3]), in_torch.embed(images[:3])
    for a, b in zip(ours, theirs, strict=True):
        assert min(cosine(a[name], b[name]) for name in a) > 0.98
    (other,) = encoder.embed([Image.effect_mandelbrot((99, 99), (-2, -1, 1, 1), 50).convert("RGB")])
    assert cosine(other["raw"], theirs[0]["raw"]) < 0.7  # control


def test_the_raw_tap_is_the_class_token_of_timms_own_model(encoder):
    import torch

    model = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=182)
    image, config = drawn_image().resize((182, 182)), model.pretrained_cfg
    pixels = (np.asarray(image) / 255 - config["mean"]) / config["std"]
    with torch.inference_mode():
        expected = model.eval()(torch.tensor(pixels).float().permute(2, 0, 1)[None])[0].numpy()
    assert cosine(encoder.embed([image])[0]["raw"], expected) > 0.99


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weights": ("other",)}, "weights"),
        ({"preprocessing": 0}, "prepare or pool"),
        ({"drawn": (tuple(np.eye(384)[0]),)}, "test image differently"),
    ],
)
def test_an_encoder_that_differs_from_the_catalogs_is_refused(encoder, images, change, cause):
    changed = ImageEncoder(EncoderChoice(), expected=replace(encoder.fingerprint, **change))
    with pytest.raises(IngestError, match=f"{cause}.*steer copy"):
        changed.embed(images[:1])


def test_another_timm_model_loads_from_a_folder(tmp_path, monkeypatch, images):
    monkeypatch.setenv("STEER_CACHE", str(tmp_path / "cache"))
    timm.models._hub.save_for_hf(
        timm.create_model("test_resnet"), tmp_path, safe_serialization=True
    )
    first, second = ImageEncoder(EncoderChoice.parse(str(tmp_path))).embed(images[:2])
    assert list(first) == ["raw", "mean-late", "mean-middle", "mean-early"]
    assert not np.array_equal(first["raw"], second["raw"])


def test_an_unknown_model_is_explained(images):
    with pytest.raises(IngestError, match=r"cannot load the model timm:dinov9.*Check its name"):
        ImageEncoder(EncoderChoice.parse("dinov9")).embed(images[:1])
