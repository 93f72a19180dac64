"""Putting a criterion into the form that the grower takes: an array of statistics, and a batched gain."""

from __future__ import annotations

import ctypes
from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.criteria.base import Criterion, Side, Targets
from spore.criteria.built_in import GaussianEntropy, OnClasses
from spore.stored import require

_DOUBLES = ctypes.POINTER(ctypes.c_double)

NATIVE_GAIN = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 3, *[_DOUBLES] * 3, ctypes.POINTER(ctypes.c_int32))
"""The ctypes prototype of a native gain: (count, n_statistics, stride, left, right, gains, ok)."""

NUMBA_SIGNATURE = "void(int64, int64, int64, CPointer(float64), CPointer(float64), CPointer(float64), CPointer(int32))"
"""The same for `numba.cfunc`."""


@dataclass(frozen=True)
class Gain:
    """A criterion's gain. It can travel to another process, where a native function has another address."""

    criterion: Criterion

    def resolve(self) -> Any:
        """The address of the native gain, or else a function of the engine's arrays."""
        native = self.criterion.native_gain
        if native is None:
            return self
        address = getattr(native, "address", native)  # numba
        address = address if isinstance(address, int) else ctypes.cast(address, ctypes.c_void_p).value
        require(address, "native_gain is a null pointer")
        return address

    def __call__(self, left: np.ndarray, right: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Gains of m candidates, whose sides are (1 + k, m) sums, in runs of `lengths` that share a parent."""
        criterion = self.criterion
        sides = [Side(sums[0].copy(), (sums[1:] / sums[0]).T) for sums in (left, right)]
        if type(criterion).gain is not Criterion.gain:
            return self._checked(criterion.gain(*sides), len(left[0]), "gain")
        # This is Criterion.gain, with each parent's impurity computed once.
        starts = np.cumsum(lengths) - lengths
        parents = left[:, starts] + right[:, starts]
        children = sum(side.weight * self._impurity(side.mean) for side in sides)
        return np.repeat(self._impurity((parents[1:] / parents[0]).T), lengths) - children / np.repeat(
            parents[0], lengths
        )

    def _impurity(self, mean: np.ndarray) -> np.ndarray:
        return self._checked(self.criterion.impurity(mean), len(mean), "impurity")

    def _checked(self, values: Any, count: int, method: str) -> np.ndarray:
        if np.shape(values) != (count,):
            raise ValueError(
                f"{type(self.criterion).__name__}.{method} returned the wrong shape: {np.shape(values)} "
                f"for {count} candidates, where it must be ({count},)"
            )
        return np.ascontiguousarray(values, np.float64)


def checked_statistics(criterion: Criterion, targets: Targets) -> np.ndarray:
    statistics = np.asarray(criterion.statistics(targets))
    name, n_rows = type(criterion).__name__, len(targets.y)
    require(
        statistics.ndim == 2 and statistics.shape[0] == n_rows and statistics.shape[1],
        f"{name}.statistics returned the wrong shape: {statistics.shape}, where it must be ({n_rows}, k)",
    )
    statistics = np.ascontiguousarray(statistics, np.float64)
    require(np.isfinite(statistics).all(), f"{name}.statistics returned NaN or infinity")
    return statistics


def prepare_objective(criterion: Criterion, targets: Targets) -> tuple[np.ndarray, Gain, int]:
    """The statistics or labels; the gain; and how many of the first statistics oblique splits should regress."""
    if isinstance(criterion, OnClasses) and type(criterion).__module__ == OnClasses.__module__:
        labels = np.ascontiguousarray(criterion.labels(targets))
        return labels, Gain(criterion), int(labels.max()) + 1
    statistics = checked_statistics(criterion, targets)
    return statistics, Gain(criterion), (targets.y if isinstance(criterion, GaussianEntropy) else statistics).shape[1]
