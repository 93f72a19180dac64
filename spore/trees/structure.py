"""The one tree format, which every estimator grows, saves and walks."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.columns import Columns
from spore.stored import Stored, require
from spore.trees.categories import Categories
from spore.trees.steps import Steps

SUBSET = 64


@dataclass(frozen=True, eq=False)
class Oblique(Stored, kind="oblique"):
    """What oblique splits test: `sum(direction * scores[subset]) >> 5`.

    Attributes
    ----------
    directions : (oblique splits, 64) int8
    subsets : (trees, 64) int32
        The features that each tree's directions weigh.
    centres, scales : (features,) float32
        A feature's score is `(value - centre) * scale` as an int16, and 0 where the value is missing.
    """

    directions: np.ndarray
    subsets: np.ndarray
    centres: np.ndarray
    scales: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Trees(Stored, kind="trees"):
    """The splits of a forest. What its leaves hold is up to the estimator.

    Trees follow one another. A tree's nodes are in breadth-first order, so the children of its k-th split are its
    nodes 2k + 1 and 2k + 2. Splits are numbered in that order through the whole forest, and so are leaves.

    Attributes
    ----------
    sizes : (trees,) int32
        Each tree's number of splits.
    is_split : (nodes,) bool
    feature : (splits,) int32
        The column that a split tests, or -1 if it is oblique.
    threshold : (splits,) float32
        A row goes right if `float32((value - offset) * factor) > threshold`.
    missing_right : (splits,) bool
        Where a row goes whose value is NaN.
    columns : Columns
    offsets, factors : (features,) float64
        They bring a column to where float32 tells its values apart. No factors are factors of 1.
    steps : Steps or None
        Another encoding, in place of offsets and factors.
    takes_infinity : bool
        Whether an infinite value is compared like any other, and not refused.
    oblique : Oblique or None
    categories : Categories or None
    weight : (nodes,) float32, or None in a model from format 1
        The weight of the tree's training rows that reached each node.
    gain : (splits,) float32, or None likewise
        What the criterion said that each split was worth, for each unit of that weight.
    """

    sizes: np.ndarray
    is_split: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_right: np.ndarray
    columns: Columns
    offsets: np.ndarray
    factors: np.ndarray = None  # type: ignore[assignment]
    oblique: Oblique | None = None
    weight: np.ndarray | None = None
    gain: np.ndarray | None = None
    categories: Categories | None = None
    steps: Steps | None = None
    takes_infinity: bool = False

    def __post_init__(self) -> None:
        require(is_array(self.sizes, np.int32, None) and len(self) and self.sizes.min() >= 0, "bad tree sizes")
        n_splits = int(self.sizes.sum(dtype=np.int64))
        require(n_splits + len(self) < 2**31, "a forest has at most 2**31 - 1 leaves")
        require(self.sizes.max() < 2**29, "a tree has at most 2**29 leaves")
        require(isinstance(self.columns, Columns), "bad columns")
        n_features = self.columns.count
        require(is_array(self.offsets, np.float64, n_features) and np.isfinite(self.offsets).all(), "bad offsets")
        if self.factors is None:
            object.__setattr__(self, "factors", np.ones(n_features))
        require(
            is_array(self.factors, np.float64, n_features) and all_within(self.factors, 1e-300, np.inf), "bad factors"
        )
        require(is_array(self.threshold, np.float32, n_splits) and not np.isnan(self.threshold).any(), "bad thresholds")
        require(is_array(self.missing_right, bool, n_splits), "bad sides for missing values")
        require(is_array(self.feature, np.int32, n_splits), "bad split features")
        require(all_within(self.feature, -(self.oblique is not None), n_features), "a split's feature is out of range")
        require(is_array(self.is_split, bool, 2 * n_splits + len(self)), "bad number of nodes")
        require(self.weight is None or is_array(self.weight, np.float32, len(self.is_split)), "bad node weights")
        require(self.gain is None if self.weight is None else is_array(self.gain, np.float32, n_splits), "bad gains")
        require(_forest.forms_trees(self.sizes, self.is_split.view(np.uint8)), "the nodes do not form trees")
        if self.categories is not None:
            splits = self.categories.splits
            require(
                isinstance(self.categories, Categories)
                and all_within(splits, 0, n_splits)
                and (self.feature[splits] >= 0).all()
                and not self.threshold[splits].any(),
                "bad categorical splits",
            )
        if self.steps is not None:
            fits = isinstance(self.steps, Steps) and len(self.steps.sizes) == n_features
            require(fits and not self.is_shifted, "bad steps")
        if self.oblique is not None:
            require(
                is_array(self.oblique.directions, np.int8, int((self.feature < 0).sum()), SUBSET)
                and len(self.oblique.directions)
                and self.oblique.directions.any(axis=1).all()
                and is_array(self.oblique.subsets, np.int32, len(self), SUBSET)
                and all_within(self.oblique.subsets, 0, n_features)
                and is_array(self.oblique.centres, np.float32, n_features)
                and is_array(self.oblique.scales, np.float32, n_features),
                "bad oblique splits",
            )

    def __len__(self) -> int:
        return len(self.sizes)

    def __repr__(self) -> str:
        return f"<{len(self)} trees with {self.n_leaves:,} leaves>"

    @property
    def n_leaves(self) -> int:
        return len(self.feature) + len(self)

    @property
    def is_shifted(self) -> bool:
        """Whether any column has an offset or a factor."""
        return bool(self.offsets.any() or (self.factors != 1).any())

    @property
    def tree_of_split(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @property
    def first_split(self) -> np.ndarray:
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    @property
    def first_node(self) -> np.ndarray:
        return 2 * self.first_split + np.arange(len(self))

    def plain_thresholds(self) -> np.ndarray:
        """(splits,) float64: the highest value that goes left, in its column's own unit."""
        if self.steps is None:
            return self.threshold / self.factors[self.feature] + self.offsets[self.feature]
        plain = np.empty(len(self.feature))
        for feature in np.unique(self.feature):
            (edges, codes), uses = self.steps.function(feature), self.feature == feature
            ends = np.concatenate([[-np.inf], np.append(edges, np.inf)[~np.isnan(codes)]])
            plain[uses] = ends[np.searchsorted(codes[~np.isnan(codes)], self.threshold[uses], "right")]
        return plain

    @cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        links = np.cumsum(self.is_split, dtype=np.int32) - 1
        links[~self.is_split] = ~np.arange(self.n_leaves, dtype=np.int32)
        return links[self.first_node], np.delete(links, self.first_node).reshape(-1, 2)

    @property
    def roots(self) -> np.ndarray:
        """(trees,) int32: each root, as a split's number or as `~leaf`."""
        return self._links[0]

    @property
    def children(self) -> np.ndarray:
        """(splits, 2) int32: each split's left and right child, named as in `roots`."""
        return self._links[1]

    @cached_property
    def depth(self) -> int:
        """The most splits on the way to any leaf."""
        return int(_forest.tree_depths(self.sizes, self.is_split.view(np.uint8)).max())

    def node_weights(self) -> np.ndarray:
        """`weight`, for what cannot do without it."""
        if self.weight is None:
            raise ValueError("these trees are from model format 1, which has no node weights: fit the model again")
        return self.weight

    def levels(self, first_tree: int = 0) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each depth, the nodes that split there, and their children as (nodes, 2); from `first_tree` on."""
        children = np.delete(np.arange(len(self.is_split)), self.first_node).reshape(-1, 2)
        split_of = np.cumsum(self.is_split) - 1
        levels, nodes = [], self.first_node[first_tree:]
        while len(nodes := nodes[self.is_split[nodes]]):
            levels.append((nodes, children[split_of[nodes]]))
            nodes = levels[-1][1].ravel()
        return levels

    def node_means(self, values: np.ndarray) -> np.ndarray:
        """(nodes, k): the weighted mean of the `values`, (leaves, k), of the leaves below each node."""
        weights, means = (
            self.node_weights().astype(np.float64)[:, None],
            np.zeros((len(self.is_split), values.shape[1])),
        )
        means[~self.is_split] = values
        for nodes, sides in reversed(self.levels()):
            means[nodes] = (means[sides] * weights[sides]).sum(1) / weights[sides].sum(1)
        return means

    def importances(self) -> np.ndarray:
        """(features,): each feature's share of a tree's gain, averaged over the trees. A direction shares by weight."""
        weights = self.node_weights()
        assert self.gain is not None
        tree, is_oblique = self.tree_of_split, self.feature < 0
        gains = np.multiply(self.gain, weights[self.is_split], dtype=np.float64)
        gains /= np.maximum(np.bincount(tree, gains), 1e-300)[tree]
        totals = np.bincount(self.feature + 1, gains, 1 + self.columns.count)[1:].astype(np.float64)
        if self.oblique is not None:
            sizes = np.abs(self.oblique.directions)
            shares = gains[is_oblique] / sizes.sum(1)
            for place in range(SUBSET):
                features = self.oblique.subsets[tree[is_oblique], place]
                totals += np.bincount(features, shares * sizes[:, place], len(totals))
        return totals / (totals.sum() or 1)
