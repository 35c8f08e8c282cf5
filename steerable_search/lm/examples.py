"""Example sentences, from a list or a file."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from steerable_probes.activation.vector import FOLDS
from steerable_search.errors import UsageError

MAX_EXAMPLES = 1000
Examples = str | os.PathLike[str] | Iterable[str]


def read_examples(source: Examples, label: str) -> list[str]:
    """Return the lines that are not empty. Text in place of a list is a file's path."""
    if isinstance(source, str | os.PathLike):
        try:
            with Path(source).open(encoding="utf-8-sig") as lines:
                return read_examples(lines, str(source))
        except UnicodeDecodeError as error:
            raise UsageError(f"{source} is not UTF-8 text. Save it as UTF-8.") from error
        except OSError as error:
            raise UsageError(f"cannot read {source}: {error.strerror}.") from error
    examples = list(islice(filter(None, map(str.strip, source)), MAX_EXAMPLES + 1))
    if not FOLDS <= len(examples) <= MAX_EXAMPLES:
        amount = "few" if len(examples) < FOLDS else "many"
        raise UsageError(
            f"{label} has too {amount} examples. Give {FOLDS} to {MAX_EXAMPLES:,}, one to a line."
        )
    return examples
