import hashlib
import json
import logging
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pytest
import timm
import torch
from PIL import Image

from steerable_ingest.encoders import EncoderChoice, cache, export
from steerable_ingest.encoders.canvas import drawn_image, nearest_canvas, padded
from steerable_ingest.encoders.encoder import ImageEncoder, OnnxRuntime, TorchRuntime
from steerable_ingest.encoders.network import VitNetwork, load_timm
from steerable_ingest.errors import IngestError
from steerable_search import Catalog, SteerError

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


def small_vit(outlier):
    """An outlier is one hidden unit of the third block that is huge, and that nothing reads."""
    torch.manual_seed(0)
    model = timm.create_model("test_vit", depth=4).requires_grad_(False)
    mlp = model.blocks[2].mlp
    mlp.fc2.weight *= 30
    mlp.fc1.bias[0], mlp.fc2.weight[:, 0] = outlier, 0
    return VitNetwork(model, 16).eval()


@pytest.mark.parametrize(("outlier", "more_in_float"), [(0, 0), (1000, 1)])
def test_an_export_keeps_in_float_just_the_layer_with_outliers(tmp_path, outlier, more_in_float):
    network, path = small_vit(outlier), tmp_path / "model.onnx"
    assert len(export.export_int8(network, path)) == export.FIRST_LAYERS + more_in_float
    unseen = Image.effect_mandelbrot((99, 99), (-2, -1, 1, 1), 50).convert("RGB")
    pixels, canvas = padded(unseen, network.canvases[2])[None], np.array([2])
    ours = cache.open_session(path).run(None, {"pixels": pixels, "canvas": canvas})
    theirs = network(torch.tensor(pixels), torch.tensor(canvas)).values()
    assert min(cosine(a[0], b[0].numpy()) for a, b in zip(ours, theirs, strict=True)) > 0.98


def test_an_unchecked_export_of_an_earlier_release_is_not_used():
    name = EncoderChoice().models[0]
    libraries = [version(library) for library in ("timm", "open-clip-torch", "onnxruntime")]
    earlier = hashlib.sha256(repr((name, 176, 1, libraries, [])).encode()).hexdigest()[:24]
    assert cache.exported(name, 176)[0].stem != earlier


def test_no_two_threads_are_inside_a_torch_model(images):
    inside, crowds = set(), []

    def watched(output):
        def run(*_, **__):
            inside.add(threading.get_ident())
            time.sleep(0.01)  # lets the others in, if nothing holds them back
            crowds.append(len(inside))
            inside.remove(threading.get_ident())
            return output

        return run

    runtime = TorchRuntime(EncoderChoice().models[0], 176, "cpu")
    runtime._network = watched({tap: torch.ones(1, n) for tap, n in runtime.card.taps.items()})
    clip = torch.nn.Module()
    clip.encode_text = watched(torch.ones(1, 4))
    both = ImageEncoder(EncoderChoice())
    both._runtime, both._clip = lambda _: runtime, (clip, list)
    calls = [lambda: both.embed(images[:1]), lambda: both.embed_text(["a shirt"])] * 6
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda call: call(), calls))
    assert len(crowds) >= len(calls) and max(crowds) == 1


def test_loading_a_model_silences_only_its_libraries_in_its_own_thread(monkeypatch, caplog):
    def create_model(*_, **__):
        logging.getLogger("timm.models._builder").warning("chatter")
        logging.getLogger("host").warning("the host's")
        with ThreadPoolExecutor() as other:
            other.submit(logging.getLogger("timm.models._builder").warning, "another thread's")
        return torch.nn.Identity()

    monkeypatch.setattr(timm, "create_model", create_model)
    logging.disable(logging.DEBUG)
    try:
        load_timm("timm:any")
        assert logging.root.manager.disable == logging.DEBUG
    finally:
        logging.disable(logging.NOTSET)
    logging.getLogger("timm.models._builder").warning("later")
    assert caplog.messages == ["the host's", "another thread's", "later"]


def test_an_export_prints_nothing_and_leaves_the_hosts_logging_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("STEER_CACHE", str(tmp_path / "cache"))
    timm.models._hub.save_for_hf(timm.create_model("test_vit"), tmp_path, safe_serialization=True)
    host = (
        "import json, logging, sys; from steerable_ingest.encoders.cache import exported;"
        "logging.disable(5); exported(sys.argv[1], 16);"
        "print(json.dumps([logging.root.manager.disable, len(logging.root.handlers)]))"
    )
    command = [sys.executable, "-c", host, f"timm:local-dir:{tmp_path}"]
    ended = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (json.loads(ended.stdout), ended.stderr) == ([5, 0], "")


def test_a_catalog_of_wrong_vectors_is_told_a_copy_that_mends_it(tmp_path, monkeypatch, images):
    (photos := tmp_path / "photos").mkdir()
    for number, image in enumerate(images[:2]):
        image.save(photos / f"{number}.png")
    run = OnnxRuntime.run
    with monkeypatch.context() as faulty, Catalog.open(tmp_path / "old") as old:
        faulty.setattr(OnnxRuntime, "run", lambda *given: [np.abs(tap) for tap in run(*given)])
        old.ingest(photos)
    images[2].save(photos / "2.png")
    with Catalog.open(tmp_path / "old") as old:
        for call in (lambda: old.search(image=images[0]), lambda: old.ingest(photos)):
            with pytest.raises(SteerError, match=r"steer copy NEW_STORE --encoder dinov2$"):
                call()
        old.copy(tmp_path / "new", encoder="dinov2")
    with Catalog.open(tmp_path / "new") as new:
        best = new.search(image=images[0])[0]
    assert (best.id, best.score) == ("0.png", pytest.approx(1, abs=0.01))
