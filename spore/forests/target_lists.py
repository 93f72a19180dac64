"""The leaves of a density forest: lists of training targets, or of the cells that they fall in."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.forests.grid import Grid
from spore.stored import Stored, require
from spore.trees.growing import ForestGrower
from spore.trees.leaves import LeafLists
from spore.trees.predictor import Predictor
from spore.trees.structure import Trees

_BANDWIDTHS = (1, 1.5, 2.2, 3.3, 5, 7.5, 11)  # in cells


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


def likeliest_bandwidth(grower: ForestGrower, trees: Trees, leaves: TargetLists, X: np.ndarray) -> np.ndarray:
    """The smoothing under which a sample of the training targets is most likely, out of bag."""
    grid, kept = leaves.grid, np.arange(len(X))[grower.rows]
    sample = np.unique(np.linspace(0, len(kept) - 1, min(512, 2**20 // grid.size)).astype(int))
    if grower.bags is None or leaves.targets is None or len(sample) < 20:
        return 1.5 * grid.step
    histograms = leaves.cells.average(grower.bags.exclude(Predictor(trees).walk(X[kept[sample]]), kept[sample]))
    truth = np.arange(len(sample)), grid.cell_of(leaves.targets[sample])

    def likelihood(cells: float) -> float:
        mass = grid.smooth(histograms, cells * grid.step).reshape(len(sample), -1)[truth]
        return np.nansum(np.log(mass + 0.002 / grid.size))  # the floor keeps outliers from deciding

    return max(_BANDWIDTHS, key=likelihood) * grid.step
