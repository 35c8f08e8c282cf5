"""A causal language model and its tokenizer. torch is imported only once there is one."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import exp
from pathlib import Path
from typing import Any, Self

from steerable_probes.activation.vector import Residuals
from steerable_search.errors import SteerError, UsageError

TEMPERATURE = 0.7
TOP_K = 50
WRITE_BATCH, SCORE_BATCH = 32, 8  # scoring holds logits for every position
# What a chat model is taken to have been asked, when an example is its reply.
REQUEST = "Write a sentence."
# Held while a model runs or is steered: its hooks, and torch's seed, apply to every thread.
RUNNING = threading.RLock()


@dataclass(frozen=True)
class Completion:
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
            for start in range(0, len(rows), WRITE_BATCH):
                batch = rows[start : start + WRITE_BATCH]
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
        for start in range(0, len(completions), SCORE_BATCH):
            batch = completions[start : start + SCORE_BATCH]
            ids, mask = self._padded([each.prompt_ids + each.ids for each in batch], "right")
            with RUNNING, torch.no_grad():
                outputs = self.model(input_ids=ids, attention_mask=mask, use_cache=False).logits
            for each, row, logits in zip(batch, ids, outputs, strict=True):
                first, end = len(each.prompt_ids), len(each.prompt_ids) + len(each.ids)
                loss += torch.nn.functional.cross_entropy(
                    logits[first - 1 : end - 1].float(), row[first:end], reduction="sum"
                ).item()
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
