"""What the vector walks share: a table as bytes, the first nodes of each tree, and what things cost.

A *column* is a feature with up to 255 of its thresholds. A row's *rank* in it, the number of those thresholds below
its value, fits a byte, and decides every split that uses one of them exactly as the float comparison would.

Where a feature has many columns, they form *families*. A value is placed among all of a family's thresholds once: a
search finds its *bin* of 16, and one vector compare does the rest. Its rank in each column is then a count of bits.

A vector walk takes the *head* of each tree, and gives each row a *label*: its leaf among the tree's if the head is the
whole tree, and else the node where the keyed walk goes on.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from spore import _forest
from spore.trees.structure import Trees

# A row's costs, in cycles of the processors that docs/results/speed.md names. They change no result.
OPERATION = 0.55 / _forest.VECTOR_BYTES  # on a vector of bytes
RANKING = 3500 / _forest.VECTOR_BYTES**2  # in a full column
KEYED_STEP = 1.7
KEYED_WALK = 3.0  # to start and to end one
DESCENT_STEP = 6.0

_COLUMN_SIZE = 255
_BIN = 16  # thresholds. A family of as many columns has at most 255 bins.
_LEAST_FAMILY = 4 if _forest.VECTOR_BYTES == 64 else _BIN + 1  # columns; they need a permute that reads 128 bytes


class RankColumns(NamedTuple):
    first_of_feature: np.ndarray  # and the number of columns
    missing_right: np.ndarray  # whether NaN has the highest rank, and not the lowest
    sizes: np.ndarray
    thresholds: np.ndarray  # those of each column in turn, ascending

    @property
    def cost(self) -> float:
        costs = (np.frexp(self.sizes)[1] / 8) ** 2
        for first, end in self._families():
            costs[first:end] = (_LEAST_FAMILY - 1) / (end - first) + 0.15
        return RANKING * costs.sum()

    def form_families(self) -> tuple[np.ndarray, ...]:
        """What a `VectorKernel` searches: a family's first column has the edges of its bins, and the others none.

        Returns those sizes and thresholds; at each first column, its family's size, first bin and first member; the
        bins; and the members' tables.
        """
        searched = np.split(self.thresholds, np.cumsum(self.sizes)[:-1])
        families = np.zeros((len(self.sizes), 3), np.int32)
        bins, n_bins = [np.zeros(0, np.float32)], 0
        members: list[list[np.ndarray]] = []
        for first, end in self._families():
            merged = np.unique(np.concatenate(searched[first:end]))
            families[first] = end - first, n_bins, len(members)
            for column in range(first, end):
                has = np.zeros((256, _BIN), bool)
                has.flat[np.searchsorted(merged, searched[column])] = True
                counts = has.sum(1)
                members.append([np.cumsum(counts) - counts - 128, *np.packbits(has, 1, "little").T])
                searched[column] = merged[:0]
            bins.append(np.pad(merged, (0, 2 * _BIN - len(merged) % _BIN), constant_values=np.inf))
            searched[first], n_bins = bins[-1][_BIN - 1 : -_BIN : _BIN][:_COLUMN_SIZE], n_bins + len(bins[-1]) // _BIN
        sizes = np.array(list(map(len, searched)))
        return sizes, np.concatenate(searched), families, np.concatenate(bins), np.array(members).astype(np.int8)

    def _families(self) -> Iterator[tuple[int, int]]:
        """Each one's range of columns."""
        counts = np.diff(self.first_of_feature)
        for feature in np.flatnonzero(counts >= _LEAST_FAMILY):
            start, end = self.first_of_feature[feature : feature + 2]
            for first in range(start, end, _BIN):
                if min(end - first, _BIN) >= _LEAST_FAMILY:
                    yield first, min(end, first + _BIN)


class WalkPlan(NamedTuple):
    """A vector walk through the heads of all trees."""

    kernel: type[_forest.VectorKernel]
    columns: RankColumns
    tables: Any  # the kernel's own
    depths: np.ndarray  # of each head
    is_whole: np.ndarray
    saving: float  # for a row, on what the other walks would take
    least_rows: float  # for which it pays, since a call costs as much for one row as for two vectors


class FirstNodes:
    """Each tree's first `n_splits` splits and their children, in a row of a table."""

    def __init__(self, trees: Trees, n_splits: int) -> None:
        split = np.arange(min(n_splits, trees.sizes.max()))
        node = np.arange(2 * len(split) + 1)
        self.exists = split < trees.sizes[:, None]
        self.splits = np.where(self.exists, trees.first_split[:, None] + split, 0)
        is_split = trees.is_split.take(trees.first_node[:, None] + node, mode="clip")
        self.is_split = is_split & (node <= 2 * trees.sizes[:, None])
        self.splits_before = np.pad(np.cumsum(self.is_split, 1), ((0, 0), (1, 0)))


def choose_columns(
    trees: Trees, splits: np.ndarray, thresholds: np.ndarray, knows_missing: bool
) -> tuple[RankColumns, np.ndarray, np.ndarray]:
    """Share comparisons, given in tree order, out among columns. Also returns each one's column, and its *cut*.

    A cut is the highest rank that goes left, less 128. With `knows_missing`, splits that send NaN different ways use
    different columns.
    """
    sources = 2 * trees.feature[splits].astype(np.int64) + (trees.missing_right[splits] & knows_missing)
    values, value_of = np.unique(thresholds, return_inverse=True)
    pairs, pair_of = np.unique(sources * len(values) + value_of, return_inverse=True)
    n_distinct = np.bincount(pairs // len(values))
    # A feature with few thresholds is cut up by value. One with many is cut up by tree, so a tree reads few columns.
    by_value = places_in_runs(n_distinct)[pair_of]
    by_tree = np.empty(len(sources), np.int64)
    by_tree[np.argsort(sources, kind="stable")] = places_in_runs(np.bincount(sources))
    has_few = n_distinct <= np.maximum(2 * _COLUMN_SIZE, np.bincount(sources) // 4)
    part = np.where(has_few[sources], by_value, by_tree) // _COLUMN_SIZE
    n_parts = np.zeros(len(n_distinct), np.int64)
    np.maximum.at(n_parts, sources, part + 1)
    column = (np.cumsum(n_parts) - n_parts)[sources] + part

    entries, entry_of = np.unique(column * len(values) + value_of, return_inverse=True)
    sizes, column_sources = np.bincount(entries // len(values)), np.repeat(np.arange(len(n_parts)), n_parts)
    first_of_feature = np.searchsorted(column_sources // 2, np.arange(trees.columns.count + 1)).astype(np.int32)
    columns = RankColumns(first_of_feature, column_sources % 2 == 1, sizes, values[entries % len(values)])
    return columns, column, places_in_runs(sizes)[entry_of] - 128


def places_in_runs(lengths: np.ndarray) -> np.ndarray:
    """0, 1, 2 and so on, anew for each of the runs."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
