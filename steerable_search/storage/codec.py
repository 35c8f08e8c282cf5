"""Frozen values to and from JSON. Arrays are base64 floats, and nothing is pickled."""

import base64
import hashlib
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
import numpy as np

from steerable_search.errors import damaged

T = TypeVar("T")


@lru_cache(maxsize=8192)  # a write asks for each id several times
def point_id(*parts: str) -> str:
    """Return the UUID that these names always have."""
    digits = hashlib.blake2b("\0".join(parts).encode(errors="replace"), digest_size=16).hexdigest()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def to_text(value: object) -> str:
    return _ENCODER.encode(value).decode()


def from_text(text: str | bytes, kind: type[T]) -> T:
    """Raises msgspec.DecodeError for text that is not a `kind`."""
    return msgspec.json.decode(text, type=kind, dec_hook=_array_from_json)


def reader(kind: type[T]) -> Callable[[str | msgspec.Raw], T]:
    """Return a `from_text` for what the store holds, where other text can only be damage."""
    decode = msgspec.json.Decoder(kind, dec_hook=_array_from_json).decode

    def read(text: str | msgspec.Raw) -> T:
        try:
            return decode(text)
        except msgspec.DecodeError as error:
            raise damaged("The store", error) from error

    return read


def _array_to_json(array: Any) -> object:
    if isinstance(array, np.generic):
        return array.item()
    return {"shape": array.shape, "float32": array.astype("<f4").tobytes()}


def _array_from_json(_: type, stored: Any) -> object:
    if not isinstance(stored, dict) or stored.keys() != {"shape", "float32"}:
        raise TypeError("expected an array")
    array = np.frombuffer(base64.b64decode(stored["float32"]), "<f4").reshape(stored["shape"])
    if not np.isfinite(array).all():
        raise ValueError("an array holds NaN or infinity")
    return array


_ENCODER = msgspec.json.Encoder(enc_hook=_array_to_json)
