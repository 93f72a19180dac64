"""A batch of predicted distributions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.forests.grid import Grid


@dataclass(frozen=True, eq=False)
class Posterior:
    """What a model believes about some rows. The methods are those of `Grid`, which describes them.

    Attributes
    ----------
    grid : Grid
    density : (rows, *grid.shape) float32
        Each cell's probability.
    proba : (rows, classes) or None
        Each label's probability, if the model was fitted with labels.
    """

    grid: Grid
    density: np.ndarray
    proba: np.ndarray | None = None

    def mode(self) -> np.ndarray:
        return self.grid.mode(self.density)

    def median(self) -> np.ndarray:
        return self.grid.median(self.density)

    def mean(self) -> np.ndarray:
        return self.grid.mean(self.density)

    def quantiles(self, q: ArrayLike) -> np.ndarray:
        return self.grid.quantiles(self.density, q)

    def credible_region(self, level: float = 0.9) -> np.ndarray:
        return self.grid.credible_region(self.density, level)

    def log_likelihood(self, y: ArrayLike) -> np.ndarray:
        return self.grid.log_likelihood(self.density, y)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        return self.grid.sample(self.density, n_samples, random_state)
