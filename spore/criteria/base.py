"""What a split criterion is."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from spore.criteria.native_gains import address_of, call_native


@dataclass(frozen=True, eq=False)
class Targets:
    """What is known about the training rows, apart from their features. Rows of weight 0 are left out.

    The arrays are read-only.

    Attributes
    ----------
    y : (rows, d) float64
        In a classifier, the labels' numbers.
    labels : (rows,) int32 or None
        Each row's class, as an index into `classes_`.
    extras : (rows, ...) array, a dict of such, or None
        As given to `fit`.
    """

    y: Any
    labels: Any = None
    extras: Any = None


@dataclass(frozen=True, eq=False)
class Side:
    """One side of m candidate splits.

    Attributes
    ----------
    weight : (m,)
        The rows' total weight. Sample weights are scaled so that the largest is 1.
    mean : (m, k)
        The weighted mean of the rows' statistics.
    """

    weight: np.ndarray
    mean: np.ndarray


class Criterion:
    """What a split is worth. It has no state: it says what to average, and how good such averages are.

    Define `statistics`, and one of these:

    - `impurity(mean)`, from (m, k) to (m,). A split gains the parent's impurity less its children's, weighted.
    - `gain(left, right)`, from two `Side`s to (m,).
    - `native_gain`, a C function. See `spore.criteria.NATIVE_GAIN`.

    A node takes its split of highest gain, and becomes a leaf if no gain is above 0.
    A subclass's own `impurity` or `gain` replaces a `native_gain` that it inherits.
    """

    native_gain: Any = None

    def statistics(self, targets: Targets) -> np.ndarray:
        """(rows, k): the numbers to average in a node. By default they are the targets."""
        return targets.y

    def impurity(self, mean: np.ndarray) -> np.ndarray:
        """(m,): how impure m nodes are, given their mean statistics (m, k)."""
        raise NotImplementedError(f"{type(self).__name__} must define impurity, gain or native_gain")

    def gain(self, left: Side, right: Side) -> np.ndarray:
        """(m,): the worth of m candidate splits."""
        if self.native_gain is not None and type(self).impurity is Criterion.impurity:
            sums = (np.vstack([side.weight, side.weight * side.mean.T]) for side in (left, right))
            return call_native(address_of(self.native_gain), *sums)
        share = left.weight / (left.weight + right.weight)
        parent = right.mean + share[:, None] * (left.mean - right.mean)
        return self.impurity(parent) - share * self.impurity(left.mean) - (1 - share) * self.impurity(right.mean)

    def periods(self, targets: Targets) -> np.ndarray:
        """(d,): the period of each circular target, and 0 for the others. Leaves and densities wrap accordingly."""
        return np.zeros(targets.y.shape[1])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Clones share a criterion's attributes: it has no state, and a native function cannot be copied."""
        return copy.copy(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"
