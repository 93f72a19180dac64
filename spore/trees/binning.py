"""Turning a training table into bins: a byte a value."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from spore import _forest
from spore.columns import Columns, Table
from spore.frames import MAX_LABELS
from spore.parallel import SMALL_WORK, run_each
from spore.sparse import SparseRows, infinity_error
from spore.trees.sparse_binning import SparseBins, bin_sparse, choose_offsets, find_dense_columns
from spore.trees.structure import Trees

_FIRST_BINS = 224  # the byte walk's tables hold 255 thresholds, and this leaves room for some that lie within a bin
_DETAIL_SAMPLE = 1 << 17  # rows
_LEAST_DETAIL, _MUCH_DETAIL = 0.01, 0.25  # of the response's variance
_SAMPLE = 2048
_BLOCK_WIDTH = 8  # columns that are encoded together
_CACHED_VALUES = 8 << 20
SCORE_UNIT = 2048  # a standard deviation, in the 16-bit scores that oblique splits read


@dataclass(frozen=True)
class Binned:
    """A training table as the grower reads it. Its *features* are the user's columns, with the dense ones first.

    Attributes
    ----------
    order : (features,) int32
        Each feature's column.
    by_column : (dense features, rows) uint8 or uint16
        Each value's bin. Missing values have one of their own, the last.
    by_row : (rows, dense features) or None
        The same in the order that suits small nodes, if the table is too large for the processor's cache.
    bounds : (dense features, bins, 2) float32
        The least and the largest value in each bin, as `(value - offset) * factor`.
    X : (rows, dense features) floats or None
        The table itself, where a node may bin its own values anew, or other rows are to fill the leaves.
    sparse : SparseBins or None
        The other features.
    is_coarse : (features,) bool
        Those whose bins mix values that a node may tell apart.
    snap_tolerance : (features,) float64
        How far a threshold may move, so that it falls on an edge between bins.
    n_categories : (features,) int32
        Of those whose sets of categories are tried, and else 0.
    offsets, factors : (columns,) float64
    scores, centres, scales
        For oblique splits: (dense features, rows) int16 of `(value - centre) * scale` or else None, and (columns,).
    """

    order: np.ndarray
    by_column: np.ndarray
    by_row: np.ndarray | None
    bounds: np.ndarray
    X: np.ndarray | None
    sparse: SparseBins | None
    is_coarse: np.ndarray
    snap_tolerance: np.ndarray
    n_categories: np.ndarray
    offsets: np.ndarray
    factors: np.ndarray
    scores: np.ndarray | None
    centres: np.ndarray
    scales: np.ndarray

    @property
    def arrays(self) -> tuple[Any, ...]:
        """The arguments of `_forest.BinnedTable`, but for the first."""
        dense = self.order[: len(self.by_column)]
        table = self.by_column, self.by_row, self.bounds, self.X, self.offsets[dense], self.factors[dense]
        return self.order, *table, self.is_coarse, self.snap_tolerance, self.n_categories, *(self.sparse or ())

    @property
    def n_projected(self) -> int:
        """The features that a tree draws its subset for oblique splits from."""
        return len(self.order if self.scores is None else self.scores)

    def find_detail(self, statistics: np.ndarray, max_features: int, n_threads: int) -> np.ndarray:
        """(features,) bool: those within whose bins the `statistics`, (rows, k) or classes, still follow the feature.

        Weekends in years of timestamps are such detail. Bins average it away, so that no split on them would find it.
        """
        n_features, n_rows = len(self.order), self.by_column.shape[1]
        has_detail, shares = np.zeros(n_features, bool), np.zeros(n_features)
        if not self.is_coarse.any():
            return has_detail
        # A feature that few nodes try is measured on fewer rows, so that this stays a small part of the fit.
        n_sampled = min(n_rows * min(1, 8 * max_features / n_features), _DETAIL_SAMPLE)
        rows = np.arange(0, n_rows, round(n_rows / n_sampled), dtype=np.int32)
        response = _blend(statistics[rows])
        coarse = np.flatnonzero(self.is_coarse).astype(np.int32)

        def measure(features: np.ndarray) -> None:
            covariance, error = _forest.BinnedTable(has_detail, *self.arrays).measure_detail(features, rows, response).T
            shares[features] = covariance * (covariance > 4 * error) / (response.var() or 1)

        run_each(measure, np.array_split(coarse, n_threads), n_threads if len(rows) * len(coarse) > SMALL_WORK else 1)
        # Where detail is much of the signal, all features get exact splits. A node that drew only useless features must
        # still split, and an exact split on noise cuts off few rows, which leaves the signal to the nodes below.
        return (shares > _LEAST_DETAIL) | (shares.max() > _MUCH_DETAIL and max_features < n_features)


def bin_table(
    table: Table,
    rows: np.ndarray | slice,
    max_bins: int | None,
    oblique: bool,
    keeps_values: bool,
    n_threads: int,
    earlier: Trees | None = None,
) -> Binned:
    """Bin some rows of a table. Without `max_bins`, these bins are only the first guess.

    Values are encoded as the `earlier` trees read them, if there are any.
    """
    X, rows, order, mostly_zeros = _split_dense_sparse(table.values, rows)
    indices, n_dense, dense = np.arange(len(X))[rows], X.shape[1], order[: X.shape[1]]
    n_rows, is_final = len(indices), max_bins is not None
    max_bins = min(max_bins or 255, max(255, n_rows))
    n_merged, n_slots = max_bins if is_final else _FIRST_BINS, max(255, max_bins)
    if earlier is None:
        offsets, factors = np.zeros(len(order)), np.ones(len(order))
        sample = indices[:: -(-n_rows // max(_SAMPLE, 8 * max_bins))]  # enough to show values that bins must part
        step = 1 + 256 * _SAMPLE // len(sample)
        encodings = [_choose_encoding(X[sample, j : j + step]) for j in range(0, n_dense, step)]
        offsets[dense], factors[dense] = np.hstack(encodings)
        if mostly_zeros is not None:
            offsets[order[n_dense:]] = choose_offsets(mostly_zeros)
    else:
        offsets, factors = earlier.offsets, earlier.factors
    scaled = earlier and earlier.oblique
    centres, scales = (scaled.centres, scaled.scales) if scaled else np.zeros((2, len(order)), np.float32)
    by_column = np.empty((n_dense, n_rows), np.uint8 if max_bins <= 255 else np.uint16)
    bounds = np.empty((n_dense, n_slots, 2), np.float32)
    scores = np.empty((n_dense, n_rows), np.int16) if oblique else None

    def bin_columns(first: int) -> None:
        block = slice(first, first + _BLOCK_WIDTH)
        encoded = _forest.encode_columns(X[rows, block], offsets[dense[block]], factors[dense[block]])
        for j, (column, values) in enumerate(zip(dense[block], encoded, strict=True), first):
            if np.isinf(values).any():
                raise infinity_error(table.columns.describe(column))
            _forest.bin_column(values, max_bins, n_merged, bounds[j], by_column[j])
            if scores is not None:
                if not scaled:
                    centres[column], scales[column] = _choose_scale(values)
                _forest.standard_scores(values, centres[column], scales[column], scores[j])

    run_each(bin_columns, range(0, n_dense, _BLOCK_WIDTH), n_threads if by_column.size > SMALL_WORK else 1)
    is_coarse = np.zeros(len(order), bool)
    is_coarse[:n_dense] = (bounds[..., 0] < bounds[..., 1]).any(1) & (not is_final)
    lows, n_used = bounds[..., 0].ravel(), (bounds[..., 0] < np.finfo(np.float32).max).sum(1)
    sparse, snap_tolerance = None, _choose_tolerance(lows, np.arange(n_dense) * n_slots, n_used)
    if mostly_zeros is not None:
        sparse = bin_sparse(mostly_zeros, offsets[order[n_dense:]], factors[order[n_dense:]], max_bins, n_slots)
        n_used = np.diff(sparse.first_bin, append=len(sparse.bounds))
        snap_tolerance = np.append(snap_tolerance, _choose_tolerance(sparse.bounds[:, 0], sparse.first_bin, n_used))
    n_categories = table.columns.n_unordered[order]
    # A threshold parts two categories. The engine takes a category's code for its bin, so it must be unshifted.
    n_categories *= (n_categories > 2) & (n_categories <= MAX_LABELS) & ((offsets == 0) & (factors == 1))[order]
    kept = None
    if keeps_values or is_coarse.any() or n_categories.any():
        kept = np.require(X[rows], np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, "A")
    by_row = _transpose(by_column, n_threads) if by_column.size > _CACHED_VALUES else None
    return Binned(
        order, by_column, by_row, bounds, kept, sparse, is_coarse, snap_tolerance, n_categories, offsets, factors,
        scores, centres, scales,
    )  # fmt: skip


def _split_dense_sparse(X: Any, rows: np.ndarray | slice) -> tuple[np.ndarray, np.ndarray | slice, np.ndarray, Any]:
    """The dense columns and which of their rows count, the order of all columns, and a matrix of the others or None."""
    if not isinstance(X, SparseRows):
        return X, rows, np.arange(X.shape[1], dtype=np.int32), None
    matrix = X.matrix if isinstance(rows, slice) else X.matrix[rows]
    is_dense = find_dense_columns(matrix)
    order = np.argsort(~is_dense, kind="stable").astype(np.int32)
    return matrix[:, is_dense].toarray(), slice(None), order, None if is_dense.all() else matrix[:, ~is_dense]


def _choose_tolerance(lows: np.ndarray, first: np.ndarray, n_bins: np.ndarray) -> np.ndarray:
    """A 64th of each feature's spread, without the outer sixteenths of its bins, whose `lows` start at `first`."""
    return (lows[first + np.maximum(n_bins - 1 - n_bins // 16, 0)].astype(np.float64) - lows[first + n_bins // 16]) / 64


def refuse_infinite(X: np.ndarray, offsets: np.ndarray, factors: np.ndarray, columns: Columns) -> NoReturn:
    """Name the first column of X that the engine cannot represent."""
    encoded = (_forest.encode_columns(X[:, [j]], offsets[[j]], factors[[j]]) for j in range(X.shape[1]))
    name = columns.describe(next(j for j, column in enumerate(encoded) if np.isinf(column).any()))
    raise infinity_error(name)


def _blend(statistics: np.ndarray) -> np.ndarray:
    """One number a row that changes with any of its statistics, or with its class."""
    # Multiples of the golden ratio spread evenly, so no two weights are alike.
    weights = np.arange(1, 2 + (statistics.max() if statistics.ndim == 1 else statistics.shape[1])) * 0.618 % 1 + 0.5
    return weights[statistics] if statistics.ndim == 1 else (statistics * weights[1:]).sum(1)


def _transpose(table: np.ndarray, n_threads: int) -> np.ndarray:
    out = np.empty(table.shape[::-1], table.dtype)

    def copy_tiles(first: int) -> None:
        for j in range(0, len(table), 256):
            out[first : first + 4096, j : j + 256] = table[j : j + 256, first : first + 4096].T

    run_each(copy_tiles, range(0, len(out), 4096), n_threads)
    return out


def _choose_encoding(sample: np.ndarray) -> np.ndarray:
    """(2, features): offsets and factors. They are 0 and 1, except for columns that float32 would blur.

    Timestamps, for one, are told apart only near their median, and values below 1e-38 not at all.
    """
    offsets, factors = np.zeros(sample.shape[1]), np.ones(sample.shape[1])
    if np.can_cast(sample.dtype, np.float32):
        return np.array([offsets, factors])
    ordered = np.sort(sample.T.astype(np.float64, order="C"))
    # The median of the distinct values, since a stand-in such as 0 for "never" may fill most rows.
    ranks = np.cumsum(ordered > np.roll(ordered, 1, axis=1), axis=1)
    middles = (2 * ranks >= ranks[:, -1:]).argmax(1)
    medians = np.nan_to_num(ordered[np.arange(len(ordered)), middles], posinf=0, neginf=0)
    sizes = np.nan_to_num(np.fmax.reduce(np.abs(ordered), axis=1))
    factors = np.ldexp(1.0, np.where(sizes < 1e-20, np.minimum(-np.frexp(sizes)[1], 1000), 0))

    def count_distinct(shift: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):
            values = ((ordered - shift[:, None]) * factors[:, None]).astype(np.float32)
        return (values[:, 1:] > values[:, :-1]).sum(1)

    # A shift makes prediction slower, so it must save more than one value in 200.
    return np.array([np.where(count_distinct(medians) > 1.005 * count_distinct(offsets), medians, offsets), factors])


def _choose_scale(column: np.ndarray) -> tuple[float, float]:
    """A centre, and the factor that makes a standard deviation `SCORE_UNIT`. Outliers sway neither."""
    present = np.sort(column[~np.isnan(column)]).astype(np.float64)
    if len(present) == 0:
        return 0.0, 0.0
    trim = len(present) // 100
    spread = present[trim : len(present) - trim].std() or present.std()
    return present[len(present) // 2], min(SCORE_UNIT / spread, 1e38) if spread else 0.0
