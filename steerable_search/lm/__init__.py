"""Steer a Hugging Face causal language model. See docs/activation.md."""

from steerable_search.lm.model import LanguageModel
from steerable_search.lm.vectors import Generation, TrainedVector, Vectors

__all__ = ["Generation", "LanguageModel", "TrainedVector", "Vectors"]
