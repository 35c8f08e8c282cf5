"""Tiny language models with random weights, whose tokens are whole words."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig, PreTrainedTokenizerFast

SUBJECTS = ["lamp", "the chair", "this old rug", "desk", "the sofa", "this mug", "bed", "the vase"]
GOOD = [f"{subject} is good" for subject in SUBJECTS]
BAD = [f"{subject} is bad" for subject in SUBJECTS]
WORDS = ["<end>", "<unknown>", "user", "assistant", *sorted(set(" ".join(GOOD + BAD).split()))]
WORDS += [f"word{number}" for number in range(200)]
SHARED = {"vocab_size": len(WORDS), "bos_token_id": 0, "eos_token_id": 0}
SHARED |= {"hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 2}
CONFIGS = {
    "gpt2": GPT2Config(max_position_embeddings=64, **SHARED),  # absolute positions
    "llama": LlamaConfig(intermediate_size=32, **SHARED),  # rotary ones
}


def tiny_model(kind="gpt2", seed=0):
    torch.manual_seed(seed)
    return AutoModelForCausalLM.from_config(CONFIGS[kind]).eval()


def tiny_tokenizer(**options):
    words = Tokenizer(models.WordLevel({word: id for id, word in enumerate(WORDS)}, "<unknown>"))
    words.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", **options)
