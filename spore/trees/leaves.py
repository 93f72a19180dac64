"""What leaves hold: numbers that add up to a prediction, or a distribution as a list of items and weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.stored import Stored, require
from spore.trees.circles import Circles
from spore.trees.predictor import Predictor
from spore.trees.structure import Trees


@dataclass(frozen=True, eq=False, repr=False)
class LeafValues(Stored, kind="leaf_values"):
    """Numbers in each leaf, and how those of a row's leaves add up: `link(base + their mean or sum)`.

    Attributes
    ----------
    values : (leaves,) or (leaves, outputs) float64
    aggregate : "mean" or "sum"
    base : (outputs,) float64 or None
    outputs : (trees,) int32 or None
        The one output that each tree adds to, where a leaf holds one number.
    link : Circles or None
    """

    values: np.ndarray
    aggregate: str = "mean"
    base: np.ndarray | None = None
    outputs: np.ndarray | None = None
    link: Circles | None = None

    def __post_init__(self) -> None:
        is_table = is_array(self.values, np.float64, None) or is_array(self.values, np.float64, None, None)
        require(is_table and self.values.size and np.isfinite(self.values).all(), "bad leaf values")
        require(self.aggregate in ("mean", "sum") and isinstance(self.link, Circles | None), "bad way to add leaves")
        require(self.base is None or is_array(self.base, np.float64, None), "bad base values")
        if self.outputs is not None:
            fits = self.base is not None and all_within(self.outputs, 0, len(self.base)) and self.values.ndim == 1
            require(fits and is_array(self.outputs, np.int32, None), "bad outputs of the trees")

    def averaged(self, trees: Trees) -> np.ndarray:
        """The table whose mean over a row's leaves goes into the link."""
        table = self.values * len(trees) if self.aggregate == "sum" else self.values
        if self.base is None:
            return table
        if self.outputs is not None:
            table = table[:, None] * (np.repeat(self.outputs, trees.sizes + 1)[:, None] == np.arange(len(self.base)))
        return table + self.base


@dataclass(frozen=True, eq=False, repr=False)
class LeafLists(Stored, kind="leaf_lists"):
    """For each leaf, a distribution over `width` items: classes, grid cells or training rows.

    Attributes
    ----------
    sizes : (leaves,) int32
        The length of each leaf's list. The lists follow one another.
    items : (entries,) int32
    weights : (entries,) float64
        Positive, and in any unit: only their shares within a leaf count.
    width : int
    """

    sizes: np.ndarray
    items: np.ndarray
    weights: np.ndarray
    width: int

    def __post_init__(self) -> None:
        require(is_array(self.sizes, np.int32, None) and len(self.sizes) and self.sizes.min() > 0, "bad leaf sizes")
        n_entries = int(self.sizes.sum(dtype=np.int64))
        require(is_array(self.items, np.int32, n_entries) and all_within(self.items, 0, self.width), "bad leaf items")
        require(
            is_array(self.weights, np.float64, n_entries) and all_within(self.weights, 5e-324, 1e300),
            "bad leaf weights",
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def regroup(self, new_items: np.ndarray, width: int) -> LeafLists:
        """The distributions of `new_items[item]`."""
        items = new_items.astype(np.int32, copy=False)[self.items]
        return LeafLists(*_forest.merge_lists(self.sizes, items, self.weights, width), width)

    @cached_property
    def compiled(self) -> _forest.Lists:
        return _forest.Lists(self.sizes, self.items, self.weights, self.width)

    def average(self, leaves: np.ndarray) -> np.ndarray:
        """(rows, width): the mean distribution of each row's `leaves`, where -1 casts no vote."""
        out = np.zeros((len(leaves), self.width))
        self.compiled.add(leaves, out)
        return out

    def table(self) -> np.ndarray:
        """(leaves, width): every leaf's distribution, written out."""
        cells = np.repeat(np.arange(len(self)) * self.width, self.sizes) + self.items
        table = np.bincount(cells, self.weights, len(self) * self.width).reshape(len(self), self.width)
        return table / table.sum(1, keepdims=True)

    @cached_property
    def _dense(self) -> np.ndarray | None:
        """The table, where it is full enough that adding whole vectors beats following lists."""
        return self.table() if len(self) * self.width <= 8 * len(self.items) else None

    def predict(self, predictor: Predictor, X: np.ndarray) -> np.ndarray:
        """(rows, width): the mean distribution of the leaves that X reaches."""
        return self.average(predictor.walk(X)) if self._dense is None else predictor.walk(X, self._dense)
