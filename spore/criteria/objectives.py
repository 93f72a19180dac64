"""Putting a criterion into the form that the grower takes: an array of statistics, and a batched gain."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from spore import _forest
from spore.criteria.base import Criterion, Node, Side, Targets
from spore.criteria.built_in import GaussianEntropy, OnClasses, Variance
from spore.criteria.native_gains import address_of
from spore.stored import require


@dataclass(frozen=True)
class Gain:
    """A criterion's gain. It can travel to another process, where a native function has another address."""

    criterion: Criterion

    @property
    def relabels(self) -> bool:
        return type(self.criterion).relabel is not Criterion.relabel

    def resolve(self) -> Any:
        """The address of the native gain, or else a function of the engine's arrays."""
        kind, function = type(self.criterion), None if self._native_owner() is None else self.criterion.native_gain
        if function is None and self.relabels and (kind.gain, kind.impurity) == (Criterion.gain, Criterion.impurity):
            function = Variance.native_gain
        return self if function is None else address_of(function)

    def make_objective(self, statistics: np.ndarray, n_responses: int) -> _forest.Objective:
        """For one thread, which needs labels of its own to write into."""
        if not self.relabels:
            return _forest.Objective(statistics, self.resolve(), n_responses)
        labels = np.zeros((len(statistics), n_responses))
        return _forest.Objective(labels, self.resolve(), n_responses, partial(self.relabel, statistics, n_responses))

    def relabel(
        self, statistics: np.ndarray, width: int | None, sizes: np.ndarray, rows: np.ndarray, weights: Any
    ) -> np.ndarray:
        """(len(rows), width): the labels of nodes that hold runs of `sizes` of the `rows`."""
        node = Node(self.criterion, _forest.leaf_means(sizes, rows, weights, statistics), sizes)
        with np.errstate(divide="ignore", invalid="ignore"):
            labels = np.asarray(self.criterion.relabel(statistics.take(rows, 0), node), np.float64)
        labels = labels[:, None] if labels.ndim == 1 else labels
        if labels.ndim != 2 or labels.shape != (len(rows), width or max(1, labels.shape[1])):
            raise ValueError(
                f"{type(self.criterion).__name__}.relabel returned the wrong shape: {labels.shape}, "
                f"where it must be ({len(rows)}, {width or 'r'})"
            )
        if np.isfinite(labels).all():
            return labels
        require(width, f"{type(self.criterion).__name__}.relabel returned NaN or infinity for a node of all rows")
        # Equal labels make a node pure, and so a leaf.
        is_defined = np.logical_and.reduceat(np.isfinite(labels).all(1), np.cumsum(sizes) - sizes)
        return np.where(is_defined.repeat(sizes)[:, None], labels, 0)

    def root_labels(self, statistics: np.ndarray) -> np.ndarray:
        """What the gain sees of each row in a node that holds them all."""
        if not self.relabels:
            return statistics
        rows = np.arange(len(statistics), dtype=np.int32)
        return self.relabel(statistics, None, np.array([len(rows)], np.int32), rows, np.ones(len(rows)))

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
        impurities = np.repeat(self._impurity((parents[1:] / parents[0]).T), lengths)
        gains = impurities - children / np.repeat(parents[0], lengths)
        # A gain that is below 0 only by rounding counts as 0.
        return np.where(gains < -1e-14 * np.abs(impurities), gains, np.maximum(gains, 0))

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


class Prepared(NamedTuple):
    """A criterion on one training set."""

    statistics: np.ndarray  # (rows, k), or each row's class
    gain: Gain
    root_labels: np.ndarray  # the same, unless the criterion relabels
    n_responses: int  # how many of the first labels oblique splits regress


def prepare_objective(criterion: Criterion, targets: Targets) -> Prepared:
    gain = Gain(criterion)
    # The engine counts class numbers directly. A user's subclass may change the statistics, so it gets one-hot rows.
    is_built_in = type(criterion).__module__ == OnClasses.__module__
    if isinstance(criterion, OnClasses) and is_built_in and criterion.labels(targets).ndim == 1:
        classes = np.ascontiguousarray(criterion.labels(targets))
        return Prepared(classes, gain, classes, int(classes.max()) + 1)
    statistics = checked_statistics(criterion, targets)
    labels = gain.root_labels(statistics)
    is_gaussian = isinstance(criterion, GaussianEntropy) and not gain.relabels
    return Prepared(statistics, gain, labels, (targets.y if is_gaussian else labels).shape[1])
