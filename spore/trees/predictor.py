"""Taking rows through trees, by the fastest of the engine's walks."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from spore import _forest
from spore.trees.binning import refuse_infinite
from spore.trees.layout import MIN_BATCH, compile_byte_layout
from spore.trees.structure import Trees


class Predictor:
    """The walks that are compiled from `trees`. The byte walk's tables are made when a batch first needs them."""

    def __init__(self, trees: Trees) -> None:
        self.trees, self._walker = trees, _forest.Walker(trees)

    @cached_property
    def _layout(self) -> _forest.ByteLayout | None:
        return compile_byte_layout(self.trees, knows_missing=False)

    @cached_property
    def _layout_for_missing(self) -> _forest.ByteLayout | None:
        return compile_byte_layout(self.trees, knows_missing=True)

    def walk(self, X: np.ndarray, values: np.ndarray | None = None) -> np.ndarray:
        """The mean over the trees of `values[leaf]`, or without `values` the leaves' numbers, (rows, trees)."""
        is_batch = len(X) >= MIN_BATCH
        result = self._walker.walk(X, values, self._layout if is_batch else None)
        if result is None and is_batch:
            result = self._walker.walk(X, values, self._layout_for_missing)
        if result is None:
            refuse_infinite(X, self.trees.offsets, self.trees.factors, self.trees.columns)
        return result

    def describe_kernel(self, n_rows: int) -> str:
        """How a batch of this many rows is walked."""
        if n_rows < MIN_BATCH or self._layout is None:
            return "interleaved walks"
        if self._layout.depth == self.trees.depth:
            return f"byte walk, {_forest.VECTOR_BYTES} rows a vector"
        return f"byte walk for {self._layout.depth} levels, then interleaved walks"
