"""Putting a criterion into the form that the grower takes: an array of statistics, and a batched gain."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.criteria.base import Criterion, Side, Targets
from spore.criteria.built_in import GaussianEntropy, OnClasses
from spore.criteria.native_gains import address_of
from spore.stored import require


@dataclass(frozen=True)
class Gain:
    """A criterion's gain. It can travel to another process, where a native function has another address."""

    criterion: Criterion

    def resolve(self) -> Any:
        """The address of the native gain, or else a function of the engine's arrays."""
        function = None if self._native_owner() is None else self.criterion.native_gain
        return self if function is None else address_of(function)

    def _native_owner(self) -> Any:
        """The instance or class that sets `native_gain`, or None if a nearer one has a gain in Python."""
        for owner in (self.criterion, *type(self.criterion).__mro__):
            if vars(owner).get("native_gain") is not None:
                return owner
            if vars(owner).keys() & {"gain", "impurity"}:
                break
        return None

    def __getstate__(self) -> dict[str, Any]:
        """A bare address must not travel by value: in another process it would point anywhere."""
        owner = self._native_owner()
        if owner is not None and isinstance(vars(owner)["native_gain"], int):
            require(
                isinstance(owner, type) and owner.__module__ != "__main__" and "<locals>" not in owner.__qualname__,
                "to reach another process, native_gain must be set in a class that it can import",
            )
        return vars(self)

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
        impurities = self._impurity((parents[1:] / parents[0]).T)
        return np.repeat(impurities, lengths) - children / np.repeat(parents[0], lengths)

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
