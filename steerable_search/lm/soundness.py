"""Calibrate a vector by what the unsteered model thinks of the steered one's text."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise

from steerable_probes.activation.calibration import largest_alpha
from steerable_probes.activation.vector import SteeringVector
from steerable_search.lm.model import RUNNING, Completion, LanguageModel

MAX_PERPLEXITY = 1.6  # times that of unsteered text
# Perplexity alone would pass a loop, since a model finds its own repetition very likely.
MAX_ADDED_REPETITION = 0.08
TOKENS = 20
OPENINGS = (
    *("The kettle is", "Yesterday my sister", "This chair", "The hotel pool was"),
    *("I tried the app and", "The teacher said", "Our garden", "The car drives"),
    *("That podcast is", "My uncle thinks", "The printer", "On Monday I went to"),
    *("The cake was", "The river trip", "This keyboard feels", "The new law"),
    *("Their website", "I walked into the shop and", "The poem", "The landlord"),
    *("These gloves are", "The festival", "When the game ended,", "My impression of the town is"),
    *("The dentist", "A month later, the boots", "The lecture was", "Her painting"),
    *("The bus driver", "Life on the farm is", "The tent", "We watched the documentary and"),
)


def repetition(completions: Sequence[Completion]) -> float:
    """Return the share of token pairs that came earlier in the same completion."""
    pairs = [list(pairwise(each.ids)) for each in completions]
    return sum(len(each) - len(set(each)) for each in pairs) / max(1, sum(map(len, pairs)))


def calibrate(
    model: LanguageModel, vector: SteeringVector, on_step: Callable[[str], None]
) -> tuple[float, float]:
    """Return the largest sound α toward the positives, and the (negative) one away from them."""
    prompts = [f'Write a story that begins "{text}".' if model.chat else text for text in OPENINGS]
    plain = model.complete(prompts, TOKENS)
    usual_perplexity, usual_repetition = model.perplexity(plain), repetition(plain)

    def is_sound(sign: int, alpha: float) -> bool:
        with RUNNING, model.stream.steer((vector, sign * alpha)):
            steered = model.complete(prompts, TOKENS)
        ratio, repeats = model.perplexity(steered) / usual_perplexity, repetition(steered)
        on_step(f"α = {sign * alpha:+.2f}: {ratio:.2f} times the perplexity, {repeats:.0%} repeats")
        return ratio <= MAX_PERPLEXITY and repeats <= usual_repetition + MAX_ADDED_REPETITION

    return largest_alpha(partial(is_sound, 1)), -largest_alpha(partial(is_sound, -1))
