"""How far a calibrated vector moves GPT-2's sentiment, and at what cost in perplexity.

The prompts and the classifier play no part in training or calibration. Exits with 1 if a target
is missed. Run: python benchmarks/activation.py
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from transformers import pipeline

from steerable_search.activation import ProbeError, Residuals, fit_vector
from steerable_search.lm import LanguageModel, Vectors
from steerable_search.lm.model import OPENINGS, repetition

TEXTS = Path(__file__).with_name("activation_texts")
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TOKENS = 20


def gate(model, prompts, draws=1000):
    """Print how often the gate passes a real concept, and three kinds of noise."""
    chance = np.random.default_rng(0)
    sides = [(TEXTS / f"{side}.txt").read_text().splitlines() for side in ("positive", "negative")]
    pairs = np.stack([model.read(side).states for side in sides], axis=1)
    neutral = model.read(prompts).states
    kinds = {
        "Cheerful pairs": lambda n: pairs[chance.permutation(24)[:n]],
        "The pairs, with sides swapped at random": lambda n: np.array(
            [pairs[line, chance.permutation(2)] for line in chance.permutation(24)[:n]]
        ),
        "Prompts, split at random": lambda n: neutral[
            chance.permutation(100)[: 2 * n].reshape(n, 2)
        ],
        "Gaussian noise": lambda n: chance.normal(size=(n, 2, 12, 64)),
    }
    print("\n| Examples a side | 4 | 6 | 8 | 24 |\n|---|--:|--:|--:|--:|")
    for kind, draw in kinds.items():
        passed = dict.fromkeys((4, 6, 8, 24), 0)
        for n in list(passed) * draws:
            with suppress(ProbeError):
                fit_vector(*(Residuals(side, np.ones((n, 12))) for side in draw(n).swapaxes(0, 1)))
                passed[n] += 1
        print(f"| {kind} |", *(f"{count / draws:.1%} |" for count in passed.values()))


def main() -> int:
    prompts = (TEXTS / "prompts.txt").read_text().splitlines()
    assert len(set(prompts) - set(OPENINGS)) == 100
    model = LanguageModel.load("openai-community/gpt2")
    classify = pipeline("text-classification", CLASSIFIER, batch_size=25)
    with tempfile.TemporaryDirectory() as store:
        trained = Vectors(store).train(
            "cheerful", TEXTS / "positive.txt", TEXTS / "negative.txt", model
        )
    print(f"Layer {trained.vector.layer}, held-out AUC {trained.vector.auc:.2f}\n")
    print("| α | Positive | Perplexity | Times unsteered | Repeated token pairs |")
    print("|--:|--:|--:|--:|--:|")
    positive, perplexity, repeats = {}, {}, {}
    for alpha in (-2, -1, trained.away, 0, trained.toward, 1, 2):
        with model.stream.steer((trained.vector, alpha)):
            completions = model.complete(prompts, TOKENS)
        verdicts = classify([p + c.text for p, c in zip(prompts, completions, strict=True)])
        positive[alpha] = sum(each["label"] == "POSITIVE" for each in verdicts) / len(verdicts)
        perplexity[alpha], repeats[alpha] = model.perplexity(completions), repetition(completions)
    for alpha, value in perplexity.items():
        print(
            f"| {alpha:+.2f} | {positive[alpha]:.0%} | {value:.1f} | {value / perplexity[0]:.2f}"
            f" | {repeats[alpha]:.0%} |"
        )
    gate(model, prompts)
    moved = positive[trained.toward] >= 0.85 and positive[trained.away] <= 0.25
    sound = max(perplexity[trained.toward], perplexity[trained.away]) <= 2 * perplexity[0]
    return 0 if moved and sound else 1


if __name__ == "__main__":
    sys.exit(main())
