"""Reading Universal Binary JSON, in which XGBoost saves by default."""

from __future__ import annotations

import io
from typing import Any

import numpy as np

from spore.stored import require

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def parse(content: bytes) -> Any:
    """The document, as `json.loads` would give it, but with typed arrays as NumPy's."""
    stream = io.BytesIO(content)

    def take(count: int) -> bytes:
        require(0 <= count <= len(content) - stream.tell(), "the file is cut short")
        return stream.read(count)

    def numbers(marker: bytes, count: int) -> np.ndarray:
        require(marker in _NUMBERS, f"it has {marker!r} where a number should begin")
        dtype = np.dtype(_NUMBERS[marker])
        return np.frombuffer(take(count * dtype.itemsize), dtype)

    def text(marker: bytes) -> str:
        return take(numbers(marker, 1).item()).decode()

    def array(marker: bytes) -> Any:
        if marker == b"$":
            kind, _ = take(1), take(1)
            return numbers(kind, value(take(1)))
        if marker == b"#":
            return [value(take(1)) for _ in range(value(take(1)))]
        items = []
        while marker != b"]":
            items.append(value(marker))
            marker = take(1)
        return items

    def value(marker: bytes) -> Any:
        if marker == b"{":
            return {text(length): value(take(1)) for length in iter(lambda: take(1), b"}")}
        if marker == b"[":
            return array(take(1))
        if marker == b"S":
            return text(take(1))
        return _CONSTANTS[marker] if marker in _CONSTANTS else numbers(marker, 1).item()

    return value(take(1))
