"""Turning a training table into bins: a byte a value."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from spore import _forest
from spore.columns import Columns, Table
from spore.parallel import SMALL_WORK, run_each
from spore.trees.structure import Trees

_FIRST_BINS = 224  # the byte walk's tables hold 255 thresholds, and this leaves room for some that lie within a bin
_DETAIL_SAMPLE = 1 << 17  # rows
_LEAST_DETAIL, _MUCH_DETAIL = 0.01, 0.25  # of the response's variance
_SAMPLE = 2048
_CACHED_VALUES = 8 << 20
SCORE_UNIT = 2048  # a standard deviation, in the 16-bit scores that oblique splits read


@dataclass(frozen=True)
class Binned:
    """A training table as the grower reads it.

    Attributes
    ----------
    by_column : (features, rows) uint8 or uint16
        Each value's bin. Missing values have one of their own, the last.
    by_row : (rows, features) or None
        The same in the order that suits small nodes, if the table is too large for the processor's cache.
    bounds : (features, bins, 2) float32
        The least and the largest value in each bin, as `(value - offset) * factor`.
    X : (rows, features) floats or None
        The table itself, where a node may bin its own values anew, or other rows are to fill the leaves.
    is_coarse : (features,) bool
        Those whose bins mix values that a node may tell apart.
    offsets, factors : (features,) float64
    scores, centres, scales
        For oblique splits: (features, rows) int16 of `(value - centre) * scale`. Otherwise None.
    """

    by_column: np.ndarray
    by_row: np.ndarray | None
    bounds: np.ndarray
    X: np.ndarray | None
    is_coarse: np.ndarray
    offsets: np.ndarray
    factors: np.ndarray
    scores: np.ndarray | None
    centres: np.ndarray
    scales: np.ndarray

    @property
    def arrays(self) -> tuple[Any, Any, Any, Any, Any, Any, Any]:
        """The arguments of `_forest.BinnedTable`, but for the last."""
        return self.by_column, self.by_row, self.bounds, self.X, self.offsets, self.factors, self.is_coarse

    def find_detail(self, statistics: np.ndarray, max_features: int, n_threads: int) -> np.ndarray:
        """(features,) bool: those within whose bins the `statistics`, (rows, k) or classes, still follow the feature.

        Weekends in years of timestamps are such detail. Bins average it away, so that no split on them would find it.
        """
        n_features, n_rows = self.by_column.shape
        has_detail, shares = np.zeros(n_features, bool), np.zeros(n_features)
        if not self.is_coarse.any():
            return has_detail
        # A feature that few nodes try is measured on fewer rows, so that this stays a small part of the fit.
        n_sampled = min(n_rows * min(1, 8 * max_features / n_features), _DETAIL_SAMPLE)
        rows = np.arange(0, n_rows, round(n_rows / n_sampled), dtype=np.int32)
        response = _blend(statistics[rows])
        coarse = np.flatnonzero(self.is_coarse).astype(np.int32)

        def measure(features: np.ndarray) -> None:
            covariance, error = _forest.BinnedTable(*self.arrays, has_detail).measure_detail(features, rows, response).T
            shares[features] = covariance * (covariance > 4 * error) / (response.var() or 1)

        run_each(measure, np.array_split(coarse, n_threads), n_threads if len(rows) * len(coarse) > SMALL_WORK else 1)
        # Where detail is much of the signal, even useless features need it: their exact splits waste only a few rows.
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
    """Bin some rows of a table, a few columns at a time. Without `max_bins`, these bins are only the first guess.

    Values are encoded as the `earlier` trees read them, if there are any.
    """
    X = table.values
    indices = np.arange(len(X))[rows]
    n_rows, n_features = len(indices), X.shape[1]
    is_final = max_bins is not None
    max_bins = min(max_bins or 255, max(255, n_rows))
    n_merged = max_bins if is_final else _FIRST_BINS
    sample = indices[:: -(-n_rows // max(_SAMPLE, 8 * max_bins))]  # dense enough to show values that bins must part
    step = 1 + 256 * _SAMPLE // len(sample)
    offsets, factors = np.hstack([_choose_encoding(X[sample, j : j + step]) for j in range(0, n_features, step)])
    scaled = earlier and earlier.oblique
    if earlier is not None:
        offsets, factors = earlier.offsets, earlier.factors
    dtype = np.uint8 if max_bins <= 255 else np.uint16
    binned = Binned(
        by_column=np.empty((n_features, n_rows), dtype),
        by_row=np.empty((n_rows, n_features), dtype) if n_rows * n_features > _CACHED_VALUES else None,
        bounds=np.empty((n_features, max(255, max_bins), 2), np.float32),
        X=None,
        is_coarse=np.zeros(n_features, bool),
        offsets=offsets,
        factors=factors,
        scores=np.empty((n_features, n_rows), np.int16) if oblique else None,
        centres=scaled.centres if scaled else np.zeros(n_features, np.float32),
        scales=scaled.scales if scaled else np.zeros(n_features, np.float32),
    )
    width = 8

    def bin_columns(first: int) -> None:
        block = slice(first, first + width)
        columns = _forest.encode_columns(X[rows, block], offsets[block], factors[block])
        if np.isinf(columns).any():
            refuse_infinite(X[rows], offsets, factors, table.columns)
        for j, column in enumerate(columns, first):
            _forest.bin_column(column, max_bins, n_merged, binned.bounds[j], binned.by_column[j])
            if binned.scores is not None:
                if not scaled:
                    binned.centres[j], binned.scales[j] = _choose_scale(column)
                _forest.standard_scores(column, binned.centres[j], binned.scales[j], binned.scores[j])

    run_each(bin_columns, range(0, n_features, width), n_threads if n_rows * n_features > SMALL_WORK else 1)
    if binned.by_row is not None:
        _transpose(binned.by_column, binned.by_row, n_threads)
    if not is_final:
        binned.is_coarse[:] = (binned.bounds[..., 0] < binned.bounds[..., 1]).any(1)
    if not (keeps_values or binned.is_coarse.any()):
        return binned
    return replace(binned, X=np.require(X[rows], np.float32 if np.can_cast(X.dtype, np.float32) else np.float64, "A"))


def refuse_infinite(X: np.ndarray, offsets: np.ndarray, factors: np.ndarray, columns: Columns) -> NoReturn:
    """Name the first column of X that the engine cannot represent."""
    encoded = (_forest.encode_columns(X[:, [j]], offsets[[j]], factors[[j]]) for j in range(X.shape[1]))
    name = columns.describe(next(j for j, column in enumerate(encoded) if np.isinf(column).any()))
    raise ValueError(f"X has infinity, or a value too large for float32, in column {name}. Use NaN for a missing value")


def _blend(statistics: np.ndarray) -> np.ndarray:
    """One number a row that changes with any of its statistics, or with its class."""
    weights = np.arange(1, 2 + (statistics.max() if statistics.ndim == 1 else statistics.shape[1])) * 0.618 % 1 + 0.5
    return weights[statistics] if statistics.ndim == 1 else (statistics * weights[1:]).sum(1)


def _transpose(table: np.ndarray, out: np.ndarray, n_threads: int) -> None:
    def copy_tiles(first: int) -> None:
        for j in range(0, len(table), 256):
            out[first : first + 4096, j : j + 256] = table[j : j + 256, first : first + 4096].T

    run_each(copy_tiles, range(0, len(out), 4096), n_threads)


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

    return np.array([np.where(count_distinct(medians) > 1.005 * count_distinct(offsets), medians, offsets), factors])


def _choose_scale(column: np.ndarray) -> tuple[float, float]:
    """A centre, and the factor that makes a standard deviation `SCORE_UNIT`. Outliers sway neither."""
    present = np.sort(column[~np.isnan(column)]).astype(np.float64)
    if len(present) == 0:
        return 0.0, 0.0
    trim = len(present) // 100
    spread = present[trim : len(present) - trim].std() or present.std()
    return present[len(present) // 2], min(SCORE_UNIT / spread, 1e38) if spread else 0.0
