"""The one tree format, which every estimator grows, saves and walks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.forest.checks import MAX_FEATURES, all_within, is_array, refuse_infinite
from spore.forest.layout import MIN_BATCH, compile_byte_layout
from spore.stored import Stored, require

SUBSET = 64


@dataclass(frozen=True, eq=False)
class Oblique(Stored):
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
class Trees(Stored):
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
        A row goes right if `float32(value - offset) > threshold`.
    missing_right : (splits,) bool
        Where a row goes whose value is NaN.
    offsets : (features,) float64
    oblique : Oblique or None
    names : (features,) str objects, or None
    """

    sizes: np.ndarray
    is_split: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    missing_right: np.ndarray
    offsets: np.ndarray
    oblique: Oblique | None = None
    names: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(is_array(self.sizes, np.int32, None) and len(self) and self.sizes.min() >= 0, "bad tree sizes")
        n_splits = int(self.sizes.sum(dtype=np.int64))
        require(n_splits + len(self) < 2**31, "a forest has at most 2**31 - 1 leaves")
        require(is_array(self.offsets, np.float64, None) and np.isfinite(self.offsets).all(), "bad feature offsets")
        n_features = len(self.offsets)
        require(0 < n_features <= MAX_FEATURES, f"a forest has from 1 to {MAX_FEATURES:,} features")
        require(self.names is None or len(self.names) == n_features, "bad feature names")
        require(is_array(self.threshold, np.float32, n_splits) and not np.isnan(self.threshold).any(), "bad thresholds")
        require(is_array(self.missing_right, bool, n_splits), "bad sides for missing values")
        require(is_array(self.feature, np.int32, n_splits), "bad split features")
        require(all_within(self.feature, -(self.oblique is not None), n_features), "a split's feature is out of range")
        require(is_array(self.is_split, bool, 2 * n_splits + len(self)), "bad number of nodes")
        # Every split must lie in its own tree, before its children. Then there is no cycle, and no stray index.
        places, tree = np.flatnonzero(self.is_split), self.tree_of_split
        require(
            len(places) == n_splits
            and (places >= self._first_node[tree]).all()
            and (places <= 2 * np.arange(n_splits) + tree).all(),
            "the nodes do not form trees",
        )
        if self.oblique is not None:
            require(
                is_array(self.oblique.directions, np.int8, int((self.feature < 0).sum()), SUBSET)
                and len(self.oblique.directions)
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
    def tree_of_split(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.sizes)

    @property
    def _first_node(self) -> np.ndarray:
        return 2 * (np.cumsum(self.sizes, dtype=np.int64) - self.sizes) + np.arange(len(self))

    @cached_property
    def _links(self) -> tuple[np.ndarray, np.ndarray]:
        links = np.cumsum(self.is_split, dtype=np.int32) - 1
        links[~self.is_split] = ~np.arange(self.n_leaves, dtype=np.int32)
        return links[self._first_node], np.delete(links, self._first_node).reshape(-1, 2)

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
        depth, nodes = 0, self.roots
        while len(nodes := nodes[nodes >= 0]):
            depth, nodes = depth + 1, self.children[nodes].ravel()
        return depth

    @cached_property
    def _walker(self) -> _forest.Walker:
        return _forest.Walker(self)

    @cached_property
    def _layout(self) -> _forest.ByteLayout | None:
        return compile_byte_layout(self, knows_missing=False)

    @cached_property
    def _layout_for_missing(self) -> _forest.ByteLayout | None:
        return compile_byte_layout(self, knows_missing=True)

    def walk(self, X: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The mean over the trees of `values[leaf]`, or without `values` the leaves' numbers, (rows, trees)."""
        is_batch = len(X) >= MIN_BATCH
        result = self._walker.walk(X, values, self._layout if is_batch else None)
        if result is None and is_batch:
            result = self._walker.walk(X, values, self._layout_for_missing)
        return refuse_infinite(X, self.offsets, self.names) if result is None else result

    def describe_kernel(self, n_rows: int) -> str:
        """How a batch of this many rows is walked."""
        if n_rows < MIN_BATCH or self._layout is None:
            return "interleaved walks"
        if self._layout.depth == self.depth:
            return f"byte walk, {_forest.VECTOR_BYTES} rows a vector"
        return f"byte walk for {self._layout.depth} levels, then interleaved walks"

    def dump(self, tree: int, describe_leaf: Callable[[int], str]) -> str:
        """One tree as indented text."""
        names = [f"x[{j}]" for j in range(len(self.offsets))] if self.names is None else self.names
        lines, waiting = [], [(int(self.roots[tree]), 0, "")]
        while waiting:
            node, depth, prefix = waiting.pop()
            if node < 0:
                text = describe_leaf(~node)
            else:
                text = self._describe_split(node, tree, names)
                left, right = self.children[node].tolist()
                waiting += [(right, depth + 1, "no:  "), (left, depth + 1, "yes: ")]
            lines.append("    " * depth + prefix + text)
        return "\n".join(lines)

    def _describe_split(self, split: int, tree: int, names: Sequence[str] | np.ndarray) -> str:
        feature, threshold = self.feature[split], self.threshold[split]
        if self.oblique is None or feature >= 0:
            shown = threshold + self.offsets[feature] if self.offsets[feature] else threshold
            return f"{names[feature]} <= {shown!s}{'' if self.missing_right[split] else ' or missing'}?"
        direction = self.oblique.directions[np.count_nonzero(self.feature[:split] < 0)]
        features = self.oblique.subsets[tree][direction != 0]
        weights = direction[direction != 0] * self.oblique.scales[features].astype(float) / 32
        limit = threshold + weights @ (self.oblique.centres[features] + self.offsets[features])
        size = np.abs(weights).max()
        terms = (f"{weight / size:+.3g} {names[j]}" for weight, j in zip(weights, features, strict=True))
        return f"{' '.join(terms)} <= {limit / size:.4g}?"
