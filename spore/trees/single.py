"""One tree of a forest, by itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spore.trees.categories import Categories
from spore.trees.leaves import LeafLists
from spore.trees.model import ClassModel, Model, RegressionModel
from spore.trees.structure import Trees
from spore.trees.training import TrainingData


def take_tree(model: Any, tree: int) -> Any:
    """A regression, class or multi-output model with only that tree, whose leaves are named by their nodes."""
    trees = model.trees
    first = trees.first_split[tree] + tree
    leaves = slice(first, first + trees.sizes[tree] + 1)
    if isinstance(model, RegressionModel):
        held: dict[str, Any] = {"leaves": replace(model.leaves, values=model.leaves.values[leaves])}
    elif isinstance(model, ClassModel):
        held = {"shares": _take_lists(model.shares, leaves)}
    else:
        held = {"shares": [_take_lists(each, leaves) for each in model.shares]}
    taken = _take_splits(trees, tree)
    return replace(model, trees=taken, leaf_ids=np.flatnonzero(~taken.is_split).astype(np.int32), bags=None, **held)


def _take_splits(trees: Trees, tree: int) -> Trees:
    start, size = trees.first_split[tree], trees.sizes[tree]
    splits, nodes = slice(start, start + size), slice(2 * start + tree, 2 * (start + size) + tree + 1)
    oblique, categories = trees.oblique, trees.categories
    if oblique is not None:
        directions = oblique.directions[(trees.feature[:start] < 0).sum() :][: (trees.feature[splits] < 0).sum()]
        oblique = replace(oblique, directions=directions, subsets=oblique.subsets[[tree]]) if len(directions) else None
    if categories is not None:
        low, high = np.searchsorted(categories.splits, [start, start + size])
        members = categories.members[categories.sizes[:low].sum() : categories.sizes[:high].sum()]
        with_sets = (categories.splits[low:high] - start).astype(np.int32)
        categories = Categories(with_sets, categories.sizes[low:high], members) if high > low else None
    return replace(
        trees,
        sizes=trees.sizes[[tree]],
        is_split=trees.is_split[nodes],
        feature=trees.feature[splits],
        threshold=trees.threshold[splits],
        missing_right=trees.missing_right[splits],
        weight=None if trees.weight is None else trees.weight[nodes],
        gain=None if trees.gain is None else trees.gain[splits],
        oblique=oblique,
        categories=categories,
    )


def _take_lists(lists: LeafLists, leaves: slice) -> LeafLists:
    entries = slice(lists.sizes[: leaves.start].sum(), lists.sizes[: leaves.stop].sum())
    return LeafLists(lists.sizes[leaves], lists.items[entries], lists.weights[entries], lists.width)


@dataclass(frozen=True, eq=False, repr=False)
class TreeView:
    """A model of one tree, under the names of scikit-learn's `tree_`. Its nodes are numbered breadth first."""

    model: Model
    training: Callable[[], TrainingData]

    @property
    def node_count(self) -> int:
        return len(self.model.trees.is_split)

    @property
    def n_leaves(self) -> int:
        return self.model.trees.n_leaves

    @property
    def max_depth(self) -> int:
        return self.model.trees.depth

    @cached_property
    def children_left(self) -> np.ndarray:
        """(nodes,), with -1 at a leaf."""
        return self._by_node(2 * np.arange(self.n_leaves - 1) + 1, -1)

    @cached_property
    def children_right(self) -> np.ndarray:
        """(nodes,), with -1 at a leaf."""
        return self._by_node(2 * np.arange(self.n_leaves - 1) + 2, -1)

    @cached_property
    def feature(self) -> np.ndarray:
        """(nodes,), with -2 at a leaf and -1 at an oblique split."""
        return self._by_node(self.model.trees.feature, -2)

    @cached_property
    def threshold(self) -> np.ndarray:
        """(nodes,), with -2 at a leaf, and NaN at a split that is oblique or has a set of categories."""
        trees = self.model.trees
        thresholds = np.where(trees.feature < 0, np.nan, trees.plain_thresholds())
        thresholds[trees.categories.splits if trees.categories else []] = np.nan
        return self._by_node(thresholds, -2)

    @cached_property
    def n_node_samples(self) -> np.ndarray:
        """(nodes,): the distinct training rows that reached each. A loaded forest does not know them."""
        counts = self._by_node(np.zeros(self.n_leaves - 1, int), np.diff(self.training().members(None).indptr))
        for nodes, children in reversed(self.model.trees.levels()):
            counts[nodes] = counts[children].sum(1)
        return counts

    @cached_property
    def weighted_n_node_samples(self) -> np.ndarray:
        """(nodes,): the weight of the training rows that reached each."""
        return self.model.trees.node_weights().astype(np.float64)

    @cached_property
    def value(self) -> np.ndarray:
        """The weighted mean of each node's leaves: (nodes, targets, 1), or (nodes, 1, classes) of class shares."""
        trees, leaves = self.model.trees, self.model.explained().values
        means = trees.node_means(leaves.reshape(len(leaves), -1))
        return means[:, :, None] if isinstance(self.model, RegressionModel) else means[:, None]

    def apply(self, X: Any) -> np.ndarray:
        """(rows,): the node that each row ends in."""
        trees = self.model.trees
        return np.flatnonzero(~trees.is_split)[self.model.predictor.walk(trees.columns.encode(X, self))[:, 0]]

    def _by_node(self, of_splits: np.ndarray, at_leaves: int | np.ndarray) -> np.ndarray:
        values, is_split = np.empty(self.node_count, np.result_type(of_splits, np.intp)), self.model.trees.is_split
        values[is_split], values[~is_split] = of_splits, at_leaves
        return values
