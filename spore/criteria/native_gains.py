"""The C signature of a gain, and calling such a function from Python."""

from __future__ import annotations

import ctypes
from typing import Any

import numpy as np

from spore.stored import require

_DOUBLES = ctypes.POINTER(ctypes.c_double)
_PADDING = 16  # the built-in gains work on whole vectors

NATIVE_GAIN = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3, *[_DOUBLES] * 3, ctypes.POINTER(ctypes.c_int32))
"""The ctypes prototype of a native gain: (count, n_statistics, stride, left, right, gains, ok)."""

NUMBA_SIGNATURE = "void(int64, int64, int64, CPointer(float64), CPointer(float64), CPointer(float64), CPointer(int32))"
"""The same for `numba.cfunc`."""


class Address(int):
    """A native function's address. It holds on to the function, whose code would otherwise be freed."""

    function: Any


def address_of(function: Any) -> Address:
    """Of a numba `cfunc`, a ctypes function, or a whole number that is the address already."""
    pointer = getattr(function, "address", function)
    require(
        isinstance(pointer, int | ctypes._CFuncPtr | ctypes.c_void_p),  # type: ignore[attr-defined]
        f"native_gain must be a numba cfunc, a ctypes function or an address, not a {type(function).__name__}",
    )
    address = Address(ctypes.cast(pointer, ctypes.c_void_p).value or 0)
    require(address, "native_gain is a null pointer")
    address.function = function
    return address


def call_native(address: int, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """(m,): the gains of m candidates, whose sides are (1 + k, m) sums."""
    width, count = left.shape
    sides = [np.pad(side, ((0, 0), (0, _PADDING)), "edge").ravel() for side in (left, right)]
    gains, ok = np.full(count + _PADDING, np.nan), np.zeros(1, np.int32)
    NATIVE_GAIN(address)(count, width - 1, count + _PADDING, *map(np.ctypeslib.as_ctypes, (*sides, gains, ok)))
    require(ok[0], "the criterion's native gain failed: it returned without setting ok[0] to 1")
    return gains[:count]
