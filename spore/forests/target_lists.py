"""The leaves of a density forest: lists of training targets, or of the cells that they fall in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.forests.grid import Grid
from spore.stored import Stored, require
from spore.trees.leaves import LeafLists


@dataclass(frozen=True, eq=False, repr=False)
class TargetLists(Stored, kind="target_lists"):
    """The distribution of the targets in each leaf.

    Attributes
    ----------
    lists : LeafLists
        Over the rows of `targets`, or over the grid's cells if that is None.
    targets : (training rows, d) float64 or None
    grid : Grid
    """

    lists: LeafLists
    targets: np.ndarray | None
    grid: Grid

    def __post_init__(self) -> None:
        require(isinstance(self.lists, LeafLists) and isinstance(self.grid, Grid), "bad leaves")
        if self.targets is None:
            require(self.lists.width == self.grid.size, "the leaves do not fit the grid")
        else:
            require(is_array(self.targets, np.float64, self.lists.width, len(self.grid.shape)), "bad targets")
            require(all_within(abs(self.targets), 0, np.inf), "bad targets")

    @cached_property
    def cells(self) -> LeafLists:
        if self.targets is None:
            return self.lists
        return self.lists.regroup(self.grid.cell_of(self.targets), self.grid.size)

    @cached_property
    def is_exact(self) -> bool:
        """Whether means and quantiles can come from the training targets themselves, without the grid."""
        return self.targets is not None and not any(self.grid.circular)

    @cached_property
    def means(self) -> np.ndarray:
        entries = np.arange(len(self.lists.items), dtype=np.int32)
        return _forest.leaf_means(self.lists.sizes, entries, self.lists.weights, self._points[self.lists.items])

    @cached_property
    def _ranked(self) -> list[tuple[np.ndarray, _forest.RankedLists]]:
        sizes, items, weights = self.lists.sizes, self.lists.items, self.lists.weights
        columns = (np.unique(column, return_inverse=True) for column in self._points.T)
        return [
            (values, _forest.RankedLists(sizes, ranks.astype(np.int32)[items], weights, len(values)))
            for values, ranks in columns
        ]

    @property
    def _points(self) -> np.ndarray:
        return self.grid.points if self.targets is None else self.targets

    def quantiles(self, leaves: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(rows, d, levels): the least training targets at which the leaves' weight reaches each level."""
        found = ((values, lists.quantiles(leaves, levels)) for values, lists in self._ranked)
        return np.stack([np.where(ranks >= 0, values[ranks], np.nan) for values, ranks in found], 1)
