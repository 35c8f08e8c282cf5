import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
import torch
from click.testing import CliRunner

from steerable_search import Catalog, SteerError, StoreError
from steerable_search.cli import main
from steerable_search.lm import LanguageModel, Vectors
from steerable_search.lm.model import Completion, calibrate
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import CheckedCollection
from tests.activation.tiny import BAD, GOOD, WORDS, tiny_model, tiny_tokenizer
from tests.catalogs import garments

TRAIN = ("train", "nice", "--positive", "good.txt", "--negative", "bad.txt", "--model", "model")


def steer(*arguments, status=0):
    result = CliRunner().invoke(main, ["lm", *arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def generate(*arguments):
    return json.loads(steer("generate", "this lamp", "--json", *arguments).stdout)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lm")
    for name, seed in (("model", 0), ("other", 1)):
        tiny_model(seed=seed).save_pretrained(folder / name)
        tiny_tokenizer().save_pretrained(folder / name)
    (folder / "good.txt").write_text("\r\n\r\n".join(GOOD), encoding="utf-8-sig")
    (folder / "bad.txt").write_text("\n".join(BAD))
    (folder / "latin.txt").write_bytes("café\n".encode("latin-1") * 8)
    (folder / "short.txt").write_text("good\n")
    Vectors(folder / "steer-data").train("Nice", GOOD, BAD, folder / "model")
    return folder


@pytest.fixture(autouse=True)
def in_a_copy(prepared, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(prepared, tmp_path / "copy"))
    for name in ("STEER_STORE", "STEER_CATALOG"):
        monkeypatch.delenv(name, raising=False)


def test_files_as_people_save_them_train_the_same_vector_in_a_new_store():
    summary = json.loads(steer(*TRAIN, "--store", "new", "--json").stdout)
    assert summary["toward"] > 0 > summary["away"]
    from_files, from_lists = (Vectors(store).get("NICE").vector for store in ("new", "steer-data"))
    assert from_files.shift(1) == pytest.approx(from_lists.shift(1))


def test_terms_use_each_signs_calibrated_alpha():
    nice, plain = Vectors().get("nice"), generate("--model", "model")
    toward = generate("--toward", "nice")
    assert toward["alphas"] == {"nice": nice.toward} and toward["text"] != plain["text"]
    assert generate("--away", "nice@2")["alphas"] == {"nice": 2 * nice.away}
    assert generate("--away", "nice", "--alpha", "5")["alphas"] == {"nice": -5}
    assert generate("--toward", "nice", "--strength", "0")["text"] == plain["text"]
    assert generate("--model", "model", "--seed", "1")["text"] != plain["text"]
    assert steer("generate", "this lamp", "--toward", "nice").stdout == toward["text"][1:] + "\n"


def test_two_vectors_share_the_calibrated_strength():
    nasty = Vectors().train("nasty", BAD, GOOD, "model")
    alphas = generate("--toward", "nice", "--away", "nasty")["alphas"]
    expected = {"nice": Vectors().get("nice").toward / 2, "nasty": nasty.away / 2}
    assert alphas == pytest.approx(expected)


def test_a_sweep_shows_the_prompt_at_each_alpha():
    lines = steer("sweep", "lamp", "--toward", "nice", "--alpha", "-1", "--alpha", "0").stdout
    assert [line.split()[0] for line in lines.splitlines()] == ["α", "-1.00", "+0.00"]
    rows = json.loads(steer("sweep", "this lamp", "--toward", "nice", "--json").stdout)
    assert rows[4]["text"] == generate("--model", "model", "--tokens", "20")["text"]


def test_vectors_live_beside_a_catalog_until_deleted():
    with Catalog.open("steer-data") as catalog:
        catalog.ingest(garments(2))
    assert "nice" in steer("list").stdout
    steer("delete", "Nice")
    assert json.loads(steer("list", "--json").stdout) == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (("generate", "a", "--toward", "nise"), 1, 'Did you mean "nice"'),
        (("generate", "a", "--toward", "nice", "--model", "other"), 2, "other weights"),
        (("generate", "a", "--toward", "nice", "--away", "nice"), 2, "named twice"),
        (("generate", "a", "--toward", "nice", "--alpha", "nan"), 2, "alpha is not valid"),
        (("generate", "a", "--toward", "nice", "--tokens", "64"), 2, "holds 64"),
        (("generate", "a <end>", "--toward", "nice"), 2, "control token"),
        (("generate", "a"), 2, "--model"),
        (("generate", "a", "--model", "steer-data"), 1, "cannot load the model"),
        (("list", "--store", "nowhere"), 1, "steer lm train"),
        ((*TRAIN, "--model", "other"), 2, "steer lm delete nice"),
        ((*TRAIN, "--positive", "bad.txt"), 1, "cannot tell"),
        ((*TRAIN, "--positive", "latin.txt"), 2, "UTF-8"),
        ((*TRAIN, "--positive", "short.txt"), 2, "too few"),
        ((*TRAIN, "--positive", "absent.txt"), 2, "cannot read absent.txt"),
        ((*TRAIN, "--layer", "9"), 1, "layers 0 to 3"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(arguments, status, message):
    before = steer("list").stdout
    assert message in steer(*arguments, status=status).stderr
    assert steer("list").stdout == before


def test_a_newer_format_is_refused():
    with closing(open_store("steer-data")) as store:
        (point,) = (collection := CheckedCollection(store.collection("steer.default.lm"))).scroll()
        point.payload["format"] += 1
        collection.upsert([point])
    with pytest.raises(StoreError, match="Upgrade"):
        Vectors().all()


def test_without_transformers_the_message_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert "steerable-search[lm]" in steer(*TRAIN, status=1).stderr


def test_listing_imports_no_torch():
    code = (
        "import sys, steerable_search.lm as lm; lm.Vectors().all(); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_models_own_code_is_never_run(tmp_path):
    folder = tmp_path / "copy" / "model"
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(SteerError, match="no code of its own"):
        LanguageModel.load(folder)
    assert not (tmp_path / "ran").exists()


def test_a_vector_fits_its_model_in_half_precision():
    half = LanguageModel(tiny_model().bfloat16(), tiny_tokenizer())
    assert Vectors().generate("lamp", toward="nice", model=half).text


def test_a_chat_template_frames_prompts_and_examples():
    template = "user {{ messages[0].content }}{{ ' assistant ' if add_generation_prompt }}"
    model = LanguageModel(tiny_model(), tiny_tokenizer(chat_template=template))
    (completion,) = model.complete(["this lamp"], 3)
    assert [WORDS[id] for id in completion.prompt_ids] == ["user", "this", "lamp", "assistant"]
    ids = torch.tensor([model.tokenizer.encode("user Write a sentence. assistant good")])
    expected = model.stream.last_tokens(ids, torch.ones_like(ids))
    assert model.read(["good"]).states == pytest.approx(expected.states)


def test_a_batch_writes_and_scores_as_single_prompts_do():
    model = LanguageModel(tiny_model(), tiny_tokenizer())
    batch = model.complete(GOOD, 5, temperature=0)
    assert batch == [model.complete([prompt], 5, temperature=0)[0] for prompt in GOOD]
    ids = torch.tensor([batch[0].prompt_ids + batch[0].ids])
    labels = ids.masked_fill(torch.arange(ids.shape[1]) < len(batch[0].prompt_ids), -100)
    loss = model.model(ids, labels=labels).loss
    assert model.perplexity(batch[:1]) == pytest.approx(loss.exp().item(), rel=1e-4)


def test_calibration_stops_at_surprise_one_way_and_at_loops_the_other():
    model, vector = LanguageModel(tiny_model(), tiny_tokenizer()), Vectors().get("nice").vector
    pushes = [(vector, 0)]
    steer_model = model.stream.steer
    model.stream = SimpleNamespace(steer=lambda push: pushes.append(push) or steer_model(push))
    model.perplexity = lambda _: 30 if pushes[-1][1] > 0.5 else 10
    model.complete = lambda *_: [Completion("", [], [1] * 9 if pushes[-1][1] < -0.2 else [1, 2, 3])]
    assert calibrate(model, vector, print) == pytest.approx((0.48, -0.19), rel=0.07)


def test_threads_that_share_a_model_write_what_each_would_alone():
    model, vectors = LanguageModel(tiny_model(), tiny_tokenizer()), Vectors()
    nice = vectors.get("nice")
    vectors.all = lambda: [nice]  # an embedded store is open in one place at a time
    model.model.register_forward_pre_hook(lambda *_: time.sleep(0.002))  # lets other threads run

    def write(alpha):
        return vectors.generate("lamp", toward="nice", alpha=alpha, model=model, tokens=8)

    alphas = [-2, 0, 2, 1]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(write, alphas))
    assert together == list(map(write, alphas))
