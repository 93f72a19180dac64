"""An encoding that keeps every distinction that a model's splits make, however fine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spore.checks import is_array
from spore.stored import Stored, require


@dataclass(frozen=True, eq=False)
class Steps(Stored, kind="steps"):
    """A step function for each feature. Splits read `codes[the number of edges below the value]` in the value's place.

    So a model can compare in float64, take infinities, or read a special value as missing. NaN stays NaN.

    Attributes
    ----------
    sizes : (features,) int32
        Each feature's number of edges.
    edges : float64
        Those of each feature in turn, ascending.
    codes : float32
        For each feature, one more than it has edges. NaN is a missing value.
    """

    sizes: np.ndarray
    edges: np.ndarray
    codes: np.ndarray

    def __post_init__(self) -> None:
        require(is_array(self.sizes, np.int32, None) and len(self.sizes) and self.sizes.min() >= 0, "bad steps")
        n_edges = int(self.sizes.sum(dtype=np.int64))
        require(is_array(self.edges, np.float64, n_edges) and not np.isnan(self.edges).any(), "bad edges of steps")
        require(
            is_array(self.codes, np.float32, n_edges + len(self.sizes)) and not np.isinf(self.codes).any(),
            "bad codes of steps",
        )

    @classmethod
    def of(cls, functions: Sequence[tuple[np.ndarray, np.ndarray]]) -> Steps:
        """From each feature's edges and codes."""
        edges, codes = zip(*functions, strict=True)
        sizes = np.array(list(map(len, edges)), np.int32)
        return cls(sizes, np.concatenate(edges, dtype=np.float64), np.concatenate(codes).astype(np.float32))

    def function(self, feature: int) -> tuple[np.ndarray, np.ndarray]:
        """One feature's edges and codes."""
        first, size = self.sizes[:feature].sum(), self.sizes[feature]
        return self.edges[first:][:size], self.codes[first + feature :][: size + 1]
