"""A causal language model and its tokenizer. torch is imported only once there is one."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import pairwise
from math import exp
from pathlib import Path
from typing import Any, NamedTuple, Self

from steerable_probes.activation.vector import Residuals, SteeringVector, largest_alpha
from steerable_search.errors import SteerError, UsageError

TEMPERATURE = 0.7
TOP_K = 50
BATCH = 32
# What a chat model is taken to have been asked, when an example is its reply.
REQUEST = "Write a sentence."
# Held while a model runs or is steered: its hooks, and torch's seed, apply to every thread.
RUNNING = threading.RLock()

MAX_PERPLEXITY = 1.6  # times that of unsteered text
# Perplexity alone would pass a loop, since a model finds its own repetition very likely.
MAX_ADDED_REPETITION = 0.08
CALIBRATION_TOKENS = 20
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


class Completion(NamedTuple):
    text: str
    prompt_ids: list[int]
    ids: list[int]  # with the token that ended it, if one did


class LanguageModel:
    """Wraps a model that is already loaded. Threads take turns in it."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        from steerable_probes.activation.stream import ResidualStream

        self.model, self.tokenizer = model.eval(), tokenizer
        self.name: str = model.name_or_path
        self.chat = bool(tokenizer.chat_template)
        self.stream = ResidualStream(model.base_model)

    @classmethod
    def load(cls, name: str | Path) -> Self:
        """Load a model from the Hugging Face Hub or a folder, never running code from either."""
        try:
            from transformers import AutoModelForCausalLM, AutoTokenizer
        except ImportError as error:
            raise SteerError(
                "language models need transformers. Install it: pip install 'steerable-search[lm]'"
            ) from error
        import torch

        source = str(Path(name).resolve() if Path(name).is_dir() else name)
        device, dtype = ("cuda", "auto") if torch.cuda.is_available() else ("cpu", "float32")
        try:
            tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
            model: Any = AutoModelForCausalLM.from_pretrained(
                source, trust_remote_code=False, dtype=dtype
            )
        except Exception as error:  # the hub, the network and each file format have their own
            cause = str(error).partition("\n")[0][:200]
            raise SteerError(
                f"cannot load the model {name} ({cause}). Give --model the name or folder of a"
                " causal language model that needs no code of its own. To work offline, first run"
                f' "hf download {name}" with access to huggingface.co.'
            ) from error
        return cls(model.to(device), tokenizer)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of a sample of each weight, rounded so that bfloat16 and float32 agree."""
        digest = hashlib.sha256()
        for weights in self.model.parameters():
            sample = weights.detach().flatten()[:: max(1, weights.numel() // 1021)]
            digest.update(sample.bfloat16().float().cpu().numpy().tobytes())
        return digest.hexdigest()[:32]

    def read(self, examples: Sequence[str]) -> Residuals:
        """Return the residual stream at the end of each example, as if the model wrote it."""
        rows = [self._encode(REQUEST if self.chat else "", example) for example in examples]
        with RUNNING:
            return self.stream.last_tokens(*self._padded(rows, "right"))

    def complete(
        self, prompts: Sequence[str], tokens: int, temperature: float = TEMPERATURE, seed: int = 0
    ) -> list[Completion]:
        """Continue each prompt, or with a chat template reply to it, in up to `tokens` tokens."""
        import torch

        rows = [self._encode(prompt, room=tokens) for prompt in prompts]
        sampling = {"temperature": float(temperature), "top_k": TOP_K} if temperature else {}
        completions: list[Completion] = []
        with RUNNING, torch.random.fork_rng():
            torch.manual_seed(seed)
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH]
                ids, mask = self._padded(batch, "left")
                written = self.model.generate(
                    input_ids=ids,
                    attention_mask=mask,
                    max_new_tokens=tokens,
                    pad_token_id=self.tokenizer.eos_token_id,
                    do_sample=bool(temperature),
                    **sampling,
                )
                completions += map(self._completion, batch, written[:, ids.shape[1] :].tolist())
        return completions

    def perplexity(self, completions: Sequence[Completion]) -> float:
        """Return the perplexity of all the completions' tokens, given their prompts."""
        import torch

        loss = 0.0
        for _, prompt_ids, ids in completions:
            row = torch.tensor(prompt_ids + ids, device=self.model.device)
            with RUNNING, torch.no_grad():
                logits = self.model(row[None]).logits[0, -len(ids) - 1 : -1].float()
            loss += len(ids) * torch.nn.functional.cross_entropy(logits, row[-len(ids) :]).item()
        return exp(loss / sum(len(each.ids) for each in completions))

    def _encode(self, prompt: str, reply: str = "", room: int = 0) -> list[int]:
        tokenizer, text = self.tokenizer, prompt + reply
        if marker := next((t for t in tokenizer.all_special_tokens if t in text), None):
            raise UsageError(f"the model would read {marker} as a control token. Remove it.")
        if self.chat:
            turns = [{"role": "user", "content": prompt}]
            text = tokenizer.apply_chat_template(turns, tokenize=False, add_generation_prompt=True)
            text += reply
        ids: list[int] = tokenizer.encode(text, add_special_tokens=not self.chat, verbose=False)
        if not (prompt or self.chat) and not (ids and ids[0] in tokenizer.all_special_ids):
            # The first token's residual is unlike any other's, so it must not be an example's own.
            ids.insert(0, tokenizer.eos_token_id)
        limit = getattr(self.model.config, "max_position_embeddings", None)
        if limit and len(ids) + room > limit:
            raise UsageError(
                f'"{(reply or prompt)[:30]}" needs {len(ids) + room:,} tokens, and the model holds'
                f" {limit:,}. Shorten it{', or ask for fewer tokens' if room else ''}."
            )
        return ids

    def _padded(self, rows: Sequence[list[int]], side: str) -> tuple[Any, Any]:
        import torch

        tensors = [torch.tensor(row, device=self.model.device) for row in rows]
        ids = torch.nn.utils.rnn.pad_sequence(tensors, True, -1, side)
        return ids.clamp(min=0), (ids >= 0).long()

    def _completion(self, prompt_ids: list[int], ids: list[int]) -> Completion:
        ends = self.model.generation_config.eos_token_id
        ends = ends if isinstance(ends, list) else [ends]
        ids = ids[: next((at + 1 for at, id in enumerate(ids) if id in ends), None)]
        # Decoded after the prompt, since some tokenizers drop a text's leading space.
        before, whole = self.tokenizer.batch_decode(
            [prompt_ids, prompt_ids + ids],
            skip_special_tokens=True,
            clean_up_tokenization_spaces=False,
        )
        return Completion(whole[len(before) :], prompt_ids, ids)


def repetition(completions: Sequence[Completion]) -> float:
    """Return the share of token pairs that came earlier in the same completion."""
    pairs = [list(pairwise(each.ids)) for each in completions]
    return sum(len(each) - len(set(each)) for each in pairs) / max(1, sum(map(len, pairs)))


def calibrate(
    model: LanguageModel, vector: SteeringVector, on_step: Callable[[str], None]
) -> tuple[float, float]:
    """Return the largest sound α toward the positives, and the (negative) one away from them."""
    prompts = [f'Write a story that begins "{text}".' if model.chat else text for text in OPENINGS]
    plain = model.complete(prompts, CALIBRATION_TOKENS)
    usual_perplexity, usual_repetition = model.perplexity(plain), repetition(plain)

    def is_sound(sign: int, alpha: float) -> bool:
        with RUNNING, model.stream.steer((vector, sign * alpha)):
            steered = model.complete(prompts, CALIBRATION_TOKENS)
        ratio, repeats = model.perplexity(steered) / usual_perplexity, repetition(steered)
        on_step(f"α = {sign * alpha:+.2f}: {ratio:.2f} times the perplexity, {repeats:.0%} repeats")
        return ratio <= MAX_PERPLEXITY and repeats <= usual_repetition + MAX_ADDED_REPETITION

    return largest_alpha(partial(is_sound, 1)), -largest_alpha(partial(is_sound, -1))
