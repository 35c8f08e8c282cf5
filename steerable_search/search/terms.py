"""Read terms such as "color=blue@2", knowing nothing of any catalog."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from steerable_search.errors import UsageError
from steerable_search.model.request import Terms, check_strength, listed

MAX_LENGTH = 500
_WITH_STRENGTH = re.compile(
    r"(.*)@\s*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?)\s*", re.S
)


class Term(NamedTuple):
    attribute: str
    value: str | None
    strength: float


def parse_terms(terms: Terms | None) -> list[Term]:
    if not terms:
        return []
    pairs = terms.items() if isinstance(terms, Mapping) else [(text, 1) for text in listed(terms)]
    return [_parse(text, strength) for text, strength in pairs]


def _parse(text: str, strength: float) -> Term:
    if len(text) > MAX_LENGTH:
        raise UsageError(f'a term is text such as "color=red", of up to {MAX_LENGTH} characters.')
    strength = check_strength(f'the strength of "{text}"', strength)
    if "@" in text and (found := _WITH_STRENGTH.fullmatch(text)):
        strength *= check_strength(f'the strength of "{text}"', float(found[2]))
        text = found[1]
    attribute, equals, value = (part.strip() for part in text.partition("="))
    if not attribute or (equals and not value):
        raise UsageError(
            f'cannot read the term "{text}". Write it as color, color=red or color=red@2.'
        )
    if equals and attribute[-1] in "!<>":
        raise UsageError(f'"{text}" is a condition, not a term. Use away for "not", or where.')
    return Term(attribute, value or None, strength)
