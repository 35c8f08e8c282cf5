"""Categories and titles as short vectors, whose dot product says how alike two are.

Each name has a fixed code of random signs (Weinberger et al. 2009, "Feature Hashing"), so one that
first appears after a training needs none.
"""

import hashlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from steerable_probes.arrays import Matrix, Vector, normalize, softmax

CATEGORY_SIZE, TITLE_SIZE, LOOK_SIZE = 32, 64, 32
PATCHY_FROM = 0.05  # the share of items that state no category


def name_codes(names: Collection[str], size: int) -> Matrix:
    digests = b"".join(hashlib.shake_128(name.encode()).digest(size // 8) for name in names)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8)).reshape(len(names), size)
    return normalize(2 * bits.astype(np.float32) - 1)


@dataclass(frozen=True)
class Categories:
    """A linear model of the category in the raw embedding. With no names, it predicts none."""

    names: tuple[str, ...] = ()
    known_codes: Matrix | None = None  # of `names`, where like categories lie nearest
    weights: Matrix | None = None
    bias: Vector | None = None
    is_patchy: bool = False  # whether many items state none

    def codes(self, raw: Matrix, stated: Sequence[str | None]) -> Matrix:
        """Return the sum of √P(category) times its code, where a stated category is certain."""
        codes = name_codes([name or "" for name in stated], CATEGORY_SIZE)
        unknown = [row for row, name in enumerate(stated) if name is None]
        codes[unknown] = 0
        if self.known_codes is None or self.weights is None or self.bias is None:
            return codes
        row_of = {name: row for row, name in enumerate(self.names)}
        for code, name in zip(codes, stated, strict=True):
            if name in row_of:
                code[:] = self.known_codes[row_of[name]]
        chances = softmax(raw[unknown] @ self.weights + self.bias)
        codes[unknown] = normalize(np.sqrt(chances) @ self.known_codes)
        return codes


@dataclass(frozen=True)
class Titles:
    """TF-IDF of a title's words."""

    left_out: frozenset[str]  # words that name a variant and not its product
    idf: dict[str, float] = field(default_factory=dict)  # of the words in several titles
    rare_idf: float = 1.0
    weight: float = 0.0  # of the titles' likeness, beside the photos'

    def words(self, title: str) -> tuple[str, ...]:
        return tuple(sorted(set(words_of(title)) - self.left_out))

    def codes(self, titles: Sequence[str]) -> Matrix:
        codes = np.zeros((len(titles), TITLE_SIZE), np.float32)
        for code, words in zip(codes, map(self.words, titles), strict=True):
            idfs = np.array([self.idf.get(word, self.rare_idf) for word in words], np.float32)
            code[:] = idfs @ name_codes(words, TITLE_SIZE)
        return normalize(codes)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text[:500].casefold())
