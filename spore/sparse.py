"""A sparse matrix as rows that a forest reads."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.checks import as_numbers
from spore.stored import require

_MAX_WRITTEN_CELLS = 2**29


@dataclass(frozen=True, eq=False)
class SparseRows:
    """A sparse matrix with a length and rows by index, as an array has. Only binning and the walk tell them apart.

    Attributes
    ----------
    matrix : scipy.sparse.csr_array of floats, with each row's columns ascending and distinct
    """

    matrix: Any

    @classmethod
    def of(cls, X: Any) -> SparseRows:
        """From any of SciPy's formats, which is left as it was."""
        from scipy import sparse

        require(X.ndim == 2, f"X must be 2D, (rows, features), but its shape is {X.shape}")
        matrix = sparse.csr_array(X)
        matrix.check_format()
        dtype = np.result_type(as_numbers(matrix.data, "X").dtype, np.float32)
        if matrix.dtype != dtype or not matrix.has_canonical_format:
            matrix = matrix.copy().astype(dtype, copy=False)  # even `astype` would sum duplicates in the user's arrays
            matrix.sum_duplicates()
        too_large = matrix.indices[np.abs(matrix.data) > np.finfo(np.float32).max]
        if len(too_large):
            raise infinity_error(str(too_large[0]))
        return cls(matrix)

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape

    @property
    def dtype(self) -> np.dtype:
        return self.matrix.dtype

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> SparseRows:
        return SparseRows(self.matrix[rows])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        require(
            math.prod(self.shape) <= _MAX_WRITTEN_CELLS,
            f"this needs X written out in full, and its shape {self.shape} is over the limit of "
            f"{_MAX_WRITTEN_CELLS:,} cells: keep fewer columns, or give fewer rows at a time",
        )
        return np.asarray(self.matrix.toarray(), dtype)

    def with_shuffled(self, column: int, rows: np.ndarray) -> SparseRows:
        """A copy in which one column has the values of these `rows`."""
        from scipy import sparse

        parts = self.matrix[:, :column], self.matrix[:, column : column + 1][rows], self.matrix[:, column + 1 :]
        return SparseRows(sparse.hstack(parts, "csr"))


def infinity_error(column: str) -> ValueError:
    return ValueError(
        f"X has infinity, or a value too large for float32, in column {column}. Use NaN for a missing value"
    )
