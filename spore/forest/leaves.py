"""Leaves that hold a distribution, as a short list of items and their weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.forest.checks import all_within, is_array
from spore.forest.trees import Trees
from spore.stored import Stored, require


@dataclass(frozen=True, eq=False, repr=False)
class LeafLists(Stored):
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

    @classmethod
    def join(cls, parts: list[LeafLists]) -> LeafLists:
        sizes, items, weights = zip(*((part.sizes, part.items, part.weights) for part in parts), strict=True)
        return cls(np.concatenate(sizes), np.concatenate(items), np.concatenate(weights), parts[0].width)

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

    def predict(self, trees: Trees, X: np.ndarray) -> np.ndarray:
        """(rows, width): the mean distribution of the leaves that X reaches."""
        return self.average(trees.walk(X)) if self._dense is None else trees.walk(X, self._dense)
