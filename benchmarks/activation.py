"""How far a calibrated vector moves GPT-2's sentiment, and at what cost in perplexity.

The prompts and the classifier play no part in training or calibration. Exits with 1 if a target
is missed. Run: python benchmarks/activation.py
"""

import sys
import tempfile
from pathlib import Path

from transformers import pipeline

from steerable_search.lm import LanguageModel, Vectors
from steerable_search.lm.soundness import OPENINGS, repetition

TEXTS = Path(__file__).with_name("activation_texts")
CLASSIFIER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
TOKENS = 20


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
    moved = positive[trained.toward] >= 0.85 and positive[trained.away] <= 0.25
    sound = max(perplexity[trained.toward], perplexity[trained.away]) <= 2 * perplexity[0]
    return 0 if moved and sound else 1


if __name__ == "__main__":
    sys.exit(main())
