import re
from pathlib import Path
from types import SimpleNamespace

from steerable_search import Catalog
from steerable_search.activation import fit_vector
from steerable_search.lm import LanguageModel
from steerable_search.lm.model import Completion

ROOT = Path(__file__).parents[2]


def test_gpt2_prefers_praise_toward_the_vector_and_blame_away_from_it():
    model, texts = LanguageModel.load("openai-community/gpt2"), ROOT / "benchmarks/activation_texts"
    examples = [(texts / f"{n}.txt").read_text().splitlines() for n in ("positive", "negative")]
    vector = fit_vector(*map(model.read, examples))
    assert 50 < vector.norm < 300  # the first token's is about 3,000

    def odds_of_praise(alpha):
        prompt, *words = model.tokenizer(["The kettle is", " superb", " dismal"]).input_ids
        with model.stream.steer((vector, alpha)):
            praise, blame = (model.perplexity([Completion("", prompt, ids)]) for ids in words)
        return blame / praise

    assert odds_of_praise(0.4) / 10 > odds_of_praise(0) > 10 * odds_of_praise(-0.4)


def test_the_documented_image_example_moves_queries_toward_their_blue_variants(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/activation.md").read_text(encoding="utf-8")
    (code,) = (c for c in re.findall(r"```python\n(.*?)```", page, re.S) if "import timm" in c)
    names = {}
    exec(code, names)
    example = SimpleNamespace(**names)
    queries = example.queries

    def blue_first(alpha):
        vectors = example.embed(example.pixels(queries), alpha).numpy()
        with Catalog.open("shop-store") as catalog:
            best = [catalog.search(vector=vector)[0].id for vector in vectors]
        return sum(hit == example.in_blue(id) for hit, id in zip(best, queries, strict=True))

    assert blue_first(0) == blue_first(-example.alpha) == 0
    assert blue_first(example.alpha) >= len(queries) / 3
