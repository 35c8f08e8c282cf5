"""A model that is not downloaded, and a damaged export of one that is."""

import json
from itertools import product

import huggingface_hub.constants
import pytest
import timm
from onnx import TensorProto, helper, save
from safetensors.torch import save_file

from steerable_ingest.encoders import ALIASES, Card, cache, encoder
from steerable_ingest.encoders.network import load_clip, load_timm
from steerable_ingest.errors import IngestError

CARD = Card("weights", ((8, 8),), {"raw": 1})


@pytest.mark.parametrize(
    ("load", "alias", "repository"),
    [
        (load_timm, "dinov2", "timm/vit_small_patch14_dinov2.lvd142m"),
        (load_clip, "clip", "timm/vit_base_patch32_clip_224.openai"),
    ],
)
def test_offline_it_says_what_to_download(home, monkeypatch, caplog, load, alias, repository):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(home))
    with pytest.raises(IngestError, match=f'"hf download {repository} --force-download"'):
        load(ALIASES[alias])
    assert not caplog.records


HARMS = {
    "cut": lambda content: content[:5],
    "emptied": lambda _: b"",
    "deleted": lambda _: b"",
    "changed but loadable": lambda content: content.replace(b"model", b"m0del"),
}


@pytest.mark.parametrize(
    ("suffix", "harm"),
    [*product([".onnx"], HARMS), *product([".json"], list(HARMS)[:3])],
)
def test_a_damaged_export_is_made_again(home, monkeypatch, suffix, harm):
    exports = []

    def export(name, patches, model):  # a real one takes many seconds
        ends = ([helper.make_tensor_value_info(end, TensorProto.FLOAT, [1])] for end in "xy")
        graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], name, *ends)
        opsets = [helper.make_opsetid("", 20)]
        save(helper.make_model(graph, ir_version=9, opset_imports=opsets), model)
        cache.record(model, CARD)
        exports.append(model)

    monkeypatch.setenv("STEER_CACHE", str(home))
    monkeypatch.setattr(cache, "_export", export)
    for _ in range(2):
        encoder.OnnxRuntime("model", 176)
    [file] = (model.with_suffix(suffix) for model in exports)
    file.write_bytes(HARMS[harm](file.read_bytes()))
    if harm == "deleted":
        file.unlink()
    assert (encoder.OnnxRuntime("model", 176).card, len(exports)) == (CARD, 2)


def test_garbled_weights_are_refused(home):
    save_file(timm.create_model("test_vit").state_dict(), file := home / "model.safetensors")
    (home / "config.json").write_text(
        json.dumps({"architecture": "test_vit", "pretrained_cfg": {}})
    )
    assert load_timm(f"timm:local-dir:{home}")
    file.write_bytes(file.read_bytes()[:-4096] + b"\xff" * 4096)
    with pytest.raises(IngestError, match="weights are garbled"):
        load_timm(f"timm:local-dir:{home}")
