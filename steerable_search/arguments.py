"""Checks on the text that callers pass."""

from collections.abc import Iterable

from steerable_search.errors import UsageError


def checked_text(what: str, value: object) -> str:
    """`what` is a plural, such as "ids"."""
    if not isinstance(value, str):
        raise UsageError(f'{what} are text: pass "{value!s:.100}", in quotes.')
    try:
        value.encode()
    except UnicodeEncodeError:
        raise UsageError(
            f"{what} must be UTF-8, and {value[:100]!a} is not. Check the encoding of its source."
        ) from None
    return value


def checked_texts(what: str, values: object) -> list[str]:
    """Take one text, or several."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [checked_text(what, values)]
    return [checked_text(what, value) for value in values]
