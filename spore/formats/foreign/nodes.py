"""Trees as other libraries keep them, with child indexes, brought into spore's order."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from spore.checks import all_within
from spore.columns import MAX_FEATURES, Columns
from spore.stored import require
from spore.trees.categories import Categories
from spore.trees.steps import Steps
from spore.trees.structure import Trees

StepFunction = tuple[np.ndarray, np.ndarray]  # a feature's edges and codes


class Nodes(NamedTuple):
    """One tree, with an item of each array for each node. The root is node 0."""

    left: np.ndarray  # negative at a leaf
    right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # the highest value that goes left
    missing_right: np.ndarray
    value: np.ndarray
    weight: np.ndarray
    gain: np.ndarray | None = None  # for all of the node's weight
    ids: np.ndarray | None = None  # what the library calls a leaf, if not its place here
    sets: Mapping[int, np.ndarray] = {}  # for some nodes, the categories that go right

    def mirrored(self, where: np.ndarray) -> Nodes:
        """The same tree, with the sides of some nodes swapped."""
        left, right = np.where(where, self.right, self.left), np.where(where, self.left, self.right)
        return self._replace(left=left, right=right, missing_right=self.missing_right ^ where)


class Ensemble:
    """Several trees' nodes, in the order of `Trees`.

    Attributes
    ----------
    values : (leaves, ...) float64
    leaf_ids : (leaves,) int32
    """

    def __init__(self, trees: Iterable[Nodes]) -> None:
        self._sets: dict[int, np.ndarray] = {}
        parts, n_splits = [], 0
        for nodes in trees:
            _check_fields(nodes)
            order = _breadth_first(nodes)
            is_split = nodes.left[order] >= 0
            splits, leaves = order[is_split], order[~is_split]
            require(all_within(nodes.feature[splits], 0, MAX_FEATURES), "a split's feature is out of range")
            if nodes.sets:
                numbered = enumerate(splits.tolist(), n_splits)
                self._sets |= {number: nodes.sets[node] for number, node in numbered if node in nodes.sets}
            n_splits += len(splits)
            gain = 0 if nodes.gain is None else nodes.gain[splits]
            parts.append({
                "sizes": np.array([len(splits)], np.int32),
                "is_split": is_split,
                "feature": nodes.feature[splits].astype(np.int32),
                "threshold": nodes.threshold[splits].astype(np.float64),
                "missing_right": nodes.missing_right[splits].astype(bool),
                "weight": _as_float32(nodes.weight[order]),
                "gain": _as_float32(gain / np.maximum(nodes.weight[splits], 1e-30)),
                "values": nodes.value[leaves].astype(np.float64),
                "leaf_ids": (leaves if nodes.ids is None else nodes.ids[leaves]).astype(np.int32),
            })  # fmt: skip
        require(parts, "the model has no trees")
        self._fields: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        self.values, self.leaf_ids, self._threshold = map(self._fields.pop, ("values", "leaf_ids", "threshold"))
        self._threshold[list(self._sets)] = 0

    def in_float32(self, columns: Columns, takes_infinity: bool = False) -> Trees:
        """For a library that rounds values to float32 before it compares them."""
        with np.errstate(over="ignore"):
            rounded = self._threshold.astype(np.float32)
            thresholds = np.where(rounded > self._threshold, np.nextafter(rounded, np.float32(-np.inf)), rounded)
        return self._trees(columns, thresholds, takes_infinity=takes_infinity)

    def in_float64(
        self, columns: Columns, categorical: Mapping[int, StepFunction], missing: Mapping[int, tuple[float, float]]
    ) -> Trees:
        """For one that compares in float64: a value is read as its rank among its feature's thresholds.

        `categorical` gives some features other steps, and `missing` the lowest and highest value that count as NaN.
        """
        feature, ranks = self._fields["feature"], np.zeros(len(self._threshold), np.float32)
        require(feature.max(initial=0) < columns.count, "a split's feature is out of range")
        has_set = np.isin(np.arange(len(feature)), list(self._sets))
        require((has_set == np.isin(feature, list(categorical))).all(), "a feature is both a number and a category")
        uses = np.split(np.argsort(feature), np.cumsum(np.bincount(feature, minlength=columns.count))[:-1])
        functions = []
        for j, splits in enumerate(uses):
            if j in categorical:
                functions.append(categorical[j])
                continue
            gap = [np.nextafter(missing[j][0], -np.inf), missing[j][1]] if j in missing else []
            edges = np.union1d(self._threshold[splits], gap)
            require(len(edges) < 2**24, "a feature has more thresholds than float32 can count")
            ranks[splits], codes = np.searchsorted(edges, self._threshold[splits]), np.arange(len(edges) + 1.0)
            if gap:
                codes[:-1][(gap[0] < edges) & (edges <= gap[1])] = np.nan
            functions.append((edges, codes))
        return self._trees(columns, ranks, steps=Steps.of(functions), takes_infinity=True)

    def _trees(self, columns: Columns, threshold: np.ndarray, **encoding: Any) -> Trees:
        categories = Categories.of(np.array(list(self._sets)), list(self._sets.values())) if self._sets else None
        offsets = np.zeros(columns.count)
        return Trees(
            **self._fields, threshold=threshold, columns=columns, offsets=offsets, categories=categories, **encoding
        )


def code_ranges(lowest: np.ndarray, highest: np.ndarray, codes: np.ndarray, otherwise: float) -> StepFunction:
    """The steps that give the values in each of some ascending ranges its code."""
    edges = np.column_stack([np.nextafter(lowest, -np.inf), highest]).ravel()
    return edges, np.append(np.column_stack([np.full(len(codes), otherwise), codes]), otherwise)


def set_bits(words: np.ndarray) -> np.ndarray:
    """The members of a set that is held as 32-bit words."""
    return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))


def refuse_unknown(found: Iterable[str], known: Iterable[str], owner: str) -> None:
    """A field from a newer release may change what the others mean."""
    unknown = sorted(set(found) - set(known))
    require(not unknown, f"{owner} has fields that spore does not know: {', '.join(unknown)}")


def _as_float32(values: np.ndarray) -> np.ndarray:
    return np.clip(values, 0, np.finfo(np.float32).max).astype(np.float32)


def _check_fields(nodes: Nodes) -> None:
    lengths = {len(field) for field in nodes if isinstance(field, np.ndarray)}
    require(len(lengths) == 1 and len(nodes.left), "a tree is empty, or its fields differ in length")
    require(nodes.left.dtype.kind in "iu" and nodes.right.dtype.kind in "iu", "a tree's children are not whole numbers")


def _breadth_first(nodes: Nodes) -> np.ndarray:
    """The nodes that the root leads to. XGBoost leaves pruned ones in place."""
    children, levels, count = np.column_stack([nodes.left, nodes.right]), [np.zeros(1, np.intp)], 0
    require(all_within(children[nodes.left >= 0], 0, len(children)), "a node's child is out of range")
    while len(level := levels[-1]):
        count += len(level)
        require(count <= len(children), "the nodes do not form a tree")  # a cycle would never end
        levels.append(children[level[nodes.left[level] >= 0]].ravel())
    order = np.concatenate(levels)
    require(np.bincount(order).max() == 1, "the nodes do not form a tree")
    return order
