"""Binning the columns of a sparse matrix that are mostly zeros, in memory that follows their non-zeros."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

_DENSE_SHARE = 1 / 8  # of the rows. A column with that many non-zeros is scanned faster, and costs little, in full.


class SparseBins(NamedTuple):
    """The arguments of the engine's `SparseColumns`. An *entry* is a non-zero.

    Attributes
    ----------
    starts : (columns + 1,) int64
        Of each column's entries. The first is an extra one, which stands for all of the column's zeros.
    rows, bins, values : int32, uint16 and float32 for each entry
    first_bin : (columns,) int64
        Where each column's `bounds` start.
    bounds : (bins of all columns, 2) float32
    row_starts, row_columns, row_bins
        The same entries by row, without the extra ones.
    """

    starts: np.ndarray
    rows: np.ndarray
    bins: np.ndarray
    values: np.ndarray
    first_bin: np.ndarray
    bounds: np.ndarray
    row_starts: np.ndarray
    row_columns: np.ndarray
    row_bins: np.ndarray


def find_dense_columns(matrix: Any) -> np.ndarray:
    """(columns,) bool: those that are better written out. The fullest always is."""
    counts = np.bincount(matrix.indices, minlength=matrix.shape[1])
    is_dense = counts >= _DENSE_SHARE * matrix.shape[0]
    is_dense[counts.argmax()] = True
    return is_dense


def choose_offsets(matrix: Any) -> np.ndarray:
    """(columns,): 0, except where non-zeros are so large and so close that float32 would blur them, as timestamps."""
    low, high = np.full(matrix.shape[1], np.inf), np.full(matrix.shape[1], -np.inf)
    is_large = np.abs(matrix.data) > 2**16
    np.minimum.at(low, matrix.indices[is_large], matrix.data[is_large])
    np.maximum.at(high, matrix.indices[is_large], matrix.data[is_large])
    has_small = np.bincount(matrix.indices[~is_large], np.abs(matrix.data[~is_large]) > 0, matrix.shape[1]) > 0
    return np.where((low < high) & (high - low < np.abs(low) / 2**12) & ~has_small, low, 0)


def bin_sparse(matrix: Any, offsets: np.ndarray, factors: np.ndarray, max_bins: int, missing_bin: int) -> SparseBins:
    """Each value gets a bin of its own if `max_bins` allows. Else neighbours share one, counted out from zero."""
    by_column = matrix.tocsc()
    starts = by_column.indptr + np.arange(matrix.shape[1] + 1)
    column = np.arange(matrix.shape[1], dtype=np.int32).repeat(np.diff(starts))
    values = np.insert(by_column.data, by_column.indptr[:-1], 0)
    values = ((values - offsets[column]) * factors[column]).astype(np.float32)
    is_missing = np.isnan(values)
    distinct, n_distinct, which = _number_values(np.where(is_missing, values[starts[column]], values), column)

    # From here on, arrays have an item for each distinct value, and `owner` is its column.
    owner, first = np.arange(len(n_distinct)).repeat(n_distinct), np.cumsum(n_distinct) - n_distinct
    from_zero = np.arange(len(distinct)) - which[starts[:-1]][owner]
    # Zero takes a bin, and the last bin on each side of it may be part full.
    per_bin = np.where(n_distinct <= max_bins, 1, -(-n_distinct // max(max_bins - 2, 1)))[owner]
    # Round each value's rank, counted from zero's, away from zero. Then number each column's bins from 0.
    bins = np.sign(from_zero) * -(-np.abs(from_zero) // per_bin)
    bins = np.minimum(bins - bins[first][owner], max_bins - 1)
    opens_bin = np.flatnonzero(np.diff(bins, prepend=-1) | np.diff(owner, prepend=-1))
    bounds = np.column_stack([distinct[opens_bin], distinct[np.append(opens_bin[1:], len(distinct)) - 1]])
    bins = np.where(is_missing, missing_bin, bins.astype(np.uint16)[which]).astype(np.uint16)

    by_column.data = np.delete(bins, starts[:-1])
    by_row = by_column.tocsr()
    return SparseBins(
        starts=starts.astype(np.int64),
        rows=np.insert(by_column.indices.astype(np.int32), by_column.indptr[:-1], -1),
        bins=bins,
        values=values,
        first_bin=np.searchsorted(opens_bin, first).astype(np.int64),
        bounds=bounds,
        row_starts=by_row.indptr.astype(np.int64),
        row_columns=by_row.indices.astype(np.int32),
        row_bins=by_row.data,
    )


def _number_values(values: np.ndarray, column: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's distinct float32 values in ascending order, how many it has, and each entry's place among all."""
    # One sort does all columns, on a key that has the column above and the value's signed magnitude below.
    magnitudes = np.abs(values).view(np.int32)
    keys = (column.astype(np.int64) << 32) + np.where(values < 0, -magnitudes, magnitudes)
    keys, which = np.unique(keys, return_inverse=True)
    distinct = np.empty(len(keys), np.float32)
    distinct[which] = values
    columns = (keys + 2**31) >> 32  # a negative magnitude has borrowed one from its column
    return distinct, np.bincount(columns), which
