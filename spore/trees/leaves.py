"""What leaves hold: numbers that add up to a prediction, or a distribution as a list of items and weights."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.stored import Stored, require
from spore.trees.circles import Circles
from spore.trees.structure import Trees

_WIDEST_PURE = 32  # items; with more, adding a vector for one of them is slower than following its list


@dataclass(frozen=True)
class Link(Stored, kind="link"):
    """A function of a boosted model's sums, by its `name`. With x for a sum times `scale`:

    ============= =========================================================
    identity      x
    sigmoid       1 / (1 + exp(-x)), for each output
    softmax       exp(x) over its total for all outputs
    exp           exp(x)
    softplus      log(1 + exp(x))
    signed_square x * abs(x)
    step          1 where x > 0, and else 0
    isolation     -2**-x
    ============= =========================================================

    If it `is_binary`, one output p becomes the two classes' 1 - p and p.
    """

    name: str
    scale: float = 1.0
    is_binary: bool = False

    def __post_init__(self) -> None:
        require(self.name in _forest.LINKS, f"the link {self.name!r} is unknown")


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
    link : Link, Circles or None
    """

    values: np.ndarray
    aggregate: str = "mean"
    base: np.ndarray | None = None
    outputs: np.ndarray | None = None
    link: Link | Circles | None = None

    def __post_init__(self) -> None:
        is_table = is_array(self.values, np.float64, None) or is_array(self.values, np.float64, None, None)
        require(is_table and self.values.size and np.isfinite(self.values).all(), "bad leaf values")
        require(self.aggregate in ("mean", "sum") and isinstance(self.link, Link | Circles | None), "bad link or sum")
        width = self.values[0].size if self.outputs is None else None
        require(self.base is None or is_array(self.base, np.float64, width), "bad base values")
        if self.outputs is not None:
            fits = self.base is not None and all_within(self.outputs, 0, len(self.base)) and self.values.ndim == 1
            require(fits and is_array(self.outputs, np.int32, None), "bad outputs of the trees")

    @cached_property
    def scores(self) -> _forest.DenseLeaves:
        """What a walk adds up, before any link."""
        return self._compile(Link("identity"))

    @cached_property
    def answers(self) -> _forest.DenseLeaves:
        """What a walk adds up, through a `Link`. `Circles` are left to the caller."""
        return self._compile(self.link) if isinstance(self.link, Link) else self.scores

    def check_fits(self, trees: Trees) -> None:
        fits = len(self.values) == trees.n_leaves and (self.outputs is None or len(self.outputs) == len(trees))
        require(fits, "bad leaf values")

    def _compile(self, link: Link) -> _forest.DenseLeaves:
        is_mean = self.aggregate == "mean"
        return _forest.DenseLeaves(self.values, is_mean, self.base, self.outputs, link.name, link.scale, link.is_binary)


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

    @classmethod
    def from_table(cls, weights: np.ndarray) -> LeafLists:
        """From (leaves, width), without its zeros."""
        leaf, item = np.nonzero(weights)
        return cls(np.bincount(leaf).astype(np.int32), item.astype(np.int32), weights[leaf, item], weights.shape[1])

    def __len__(self) -> int:
        return len(self.sizes)

    def regroup(self, new_items: np.ndarray, width: int) -> LeafLists:
        """The distributions of `new_items[item]`."""
        items = new_items.astype(np.int32, copy=False)[self.items]
        return LeafLists(*_forest.merge_lists(self.sizes, items, self.weights, width), width)

    @cached_property
    def compiled(self) -> _forest.SparseLeaves:
        return _forest.SparseLeaves(self.sizes, self.items, self.weights, self.width)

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
    def sums(self) -> _forest.DenseLeaves | None:
        """The lists as vectors, where those are full enough that adding them is faster than following lists.

        Where most leaves are pure, as in a deep classifier, those of one item share a vector.
        """
        is_mixed = self.sizes > 1
        n_mixed = np.count_nonzero(is_mixed)
        if 2 * n_mixed > len(self) or self.width > _WIDEST_PURE:
            return _forest.DenseLeaves(self.table()) if len(self) * self.width <= 8 * len(self.items) else None
        in_mixed = np.repeat(is_mixed, self.sizes) if n_mixed else is_mixed
        rows = np.empty(len(self), np.int32)
        rows[~is_mixed], rows[is_mixed] = self.items[~in_mixed], self.width + np.arange(n_mixed)
        sizes = np.append(np.ones(self.width, np.int32), self.sizes[is_mixed])
        items = np.append(np.arange(self.width, dtype=np.int32), self.items[in_mixed])
        weights = np.append(np.ones(self.width), self.weights[in_mixed])
        return _forest.DenseLeaves(LeafLists(sizes, items, weights, self.width).table(), rows=rows)
