"""A batch of predicted distributions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.forests.grid import Grid


@dataclass(frozen=True, eq=False)
class Posterior:
    """What a model believes about some rows. `predict_posterior` gives it.

    Attributes
    ----------
    grid : Grid
        The cells, with an axis for each target.
    density : float32 ndarray of shape (rows, *grid.shape)
        Each cell's probability.
    proba : ndarray of shape (rows, classes), or None
        Each label's probability, if the model was fitted with labels.
    """

    grid: Grid
    density: np.ndarray
    proba: np.ndarray | None = None

    def mode(self) -> np.ndarray:
        """Find each density's highest point.

        Returns
        -------
        points : ndarray of shape (rows, targets)
            Refined within the highest cell.
        """
        return self.grid.mode(self.density)

    def median(self) -> np.ndarray:
        """Find each target's own median.

        Returns
        -------
        points : ndarray of shape (rows, targets)
            In the targets' units.
        """
        return self.grid.median(self.density)

    def mean(self) -> np.ndarray:
        """Find each density's mean.

        Returns
        -------
        points : ndarray of shape (rows, targets)
            On a circular axis, the mean direction.
        """
        return self.grid.mean(self.density)

    def quantiles(self, q: ArrayLike) -> np.ndarray:
        """Find each target's quantiles at the levels `q`, from 0 to 1.

        Returns
        -------
        quantiles : ndarray of shape (rows, targets, len(q)), or (rows, targets) for a single level
            A circular axis is cut opposite to its mean.
        """
        return self.grid.quantiles(self.density, q)

    def credible_region(self, level: float = 0.9) -> np.ndarray:
        """Find the smallest region, in whole cells, that holds `level` of the probability.

        Returns
        -------
        region : bool ndarray of shape (rows, *grid.shape)
            Whether each cell is in it.
        """
        return self.grid.credible_region(self.density, level)

    def log_likelihood(self, y: ArrayLike) -> np.ndarray:
        """Evaluate each row's density at its own targets `y`.

        Returns
        -------
        log_density : ndarray of shape (rows,)
            Per unit of the targets. A cell holds a probability of at least 1e-12.
        """
        return self.grid.log_likelihood(self.density, y)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Draw targets at random from each density.

        Returns
        -------
        samples : ndarray of shape (rows, n_samples, targets)
            Independent draws.
        """
        return self.grid.sample(self.density, n_samples, random_state)
