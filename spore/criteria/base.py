"""What a split criterion is."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import cached_property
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
        Each row's class, as an index into `classes_`. In a classifier of several outputs, (rows, outputs).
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


class Node:
    """For each of n rows, the node that holds it. The rows come from many nodes.

    Attributes
    ----------
    mean : (n, k)
        The weighted mean of the statistics in the row's node.
    estimate : (n,) or (n, d)
        The criterion's `estimate` of that. It is computed once for each node.
    sizes : (nodes,)
        The rows of each node follow one another, in runs of these lengths.
    """

    def __init__(self, criterion: Criterion, means: np.ndarray, sizes: np.ndarray) -> None:
        self._criterion, self._means, self.sizes = criterion, means, sizes

    @cached_property
    def mean(self) -> np.ndarray:
        return self._means.repeat(self.sizes, 0)

    @cached_property
    def estimate(self) -> np.ndarray:
        return checked_estimate(self._criterion, self._means).repeat(self.sizes, 0)


class Criterion:
    """The base class of split criteria.

    A criterion has no state. It says which numbers to average in a node, and how good such averages are. Define
    `statistics`, and one of these:

    - `impurity(mean)`. A split then gains its parent's impurity less the weighted impurities of its children.
    - `gain(left, right)`, for a criterion that is not an impurity.
    - `native_gain`, a compiled function of the type `spore.criteria.NATIVE_GAIN`.

    A node takes its split of highest gain. It becomes a leaf if that gain is below 0, or if it is 0 and parting a
    single row from the others would gain nothing either. A subclass's own `impurity` or `gain` replaces a
    `native_gain` that it inherits.

    Two more methods are optional. `estimate` turns mean statistics into a `GeneralizedForest`'s prediction, and
    `relabel` replaces the rows' statistics anew in each node.

    Examples
    --------
    The variance is the mean square less the square of the mean.

    >>> import numpy as np, spore
    >>> class MyVariance(spore.criteria.Criterion):
    ...     def statistics(self, targets):
    ...         return np.hstack([targets.y, targets.y**2])
    ...
    ...     def impurity(self, mean):
    ...         return mean[:, 1] - mean[:, 0] ** 2
    >>> stump = spore.ForestRegressor(1, criterion=MyVariance(), max_depth=1, bootstrap=False)
    >>> stump.fit([[0], [1], [2], [3]], [1, 3, 10, 12]).predict([[0], [3]]).tolist()
    [2.0, 11.0]
    """

    native_gain: Any = None

    def statistics(self, targets: Targets) -> np.ndarray:
        """Return the k numbers of each row that a node averages, (rows, k). By default they are the targets."""
        return targets.y

    def impurity(self, mean: np.ndarray) -> np.ndarray:
        """Return the impurities of m nodes, (m,), given their mean statistics, (m, k)."""
        raise NotImplementedError(f"{type(self).__name__} must define impurity, gain or native_gain")

    def gain(self, left: Side, right: Side) -> np.ndarray:
        """Return the gains of m candidate splits, (m,). A gain of `-np.inf` forbids a split."""
        if self.native_gain is not None and type(self).impurity is Criterion.impurity:
            sums = (np.vstack([side.weight, side.weight * side.mean.T]) for side in (left, right))
            return call_native(address_of(self.native_gain), *sums)
        share = left.weight / (left.weight + right.weight)
        parent = right.mean + share[:, None] * (left.mean - right.mean)
        return self.impurity(parent) - share * self.impurity(left.mean) - (1 - share) * self.impurity(right.mean)

    def estimate(self, mean: np.ndarray) -> np.ndarray:
        """Return the predictions, (m,) or (m, d), for m mean statistics, (m, k). By default they are the means."""
        return mean[:, 0] if mean.shape[1] == 1 else mean

    def relabel(self, statistics: np.ndarray, node: Node) -> np.ndarray:
        """Return the values to split n rows on, (n,) or (n, r), given their statistics, (n, k), and their nodes.

        The gain then sees the means of these labels, and is by default the fall in their variance. A node with a label
        that is not finite becomes a leaf.
        """
        return statistics

    def periods(self, targets: Targets) -> np.ndarray:
        """Return each target's period, (d,), or 0 if it is not circular. Leaves and densities wrap accordingly."""
        return np.zeros(targets.y.shape[1])

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Clones share a criterion's attributes: it has no state, and a native function cannot be copied."""
        return copy.copy(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def checked_estimate(criterion: Criterion, mean: np.ndarray) -> np.ndarray:
    estimate = np.asarray(criterion.estimate(mean), np.float64)
    if estimate.ndim not in (1, 2) or len(estimate) != len(mean):
        raise ValueError(
            f"{type(criterion).__name__}.estimate returned the wrong shape: {estimate.shape}, "
            f"where it must be ({len(mean)},) or ({len(mean)}, d)"
        )
    return estimate
