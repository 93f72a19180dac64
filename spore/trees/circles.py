"""Targets that wrap round, such as angles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spore.stored import Stored


@dataclass(frozen=True, eq=False)
class Circles(Stored, kind="circles"):
    """The link of a regressor with circular targets, whose leaves hold cosines in their place, and then the sines.

    Attributes
    ----------
    ranges : (2, d)
        Where each circular target's range starts, and its period, which is 0 for other targets.
    """

    ranges: np.ndarray

    @classmethod
    def covering(cls, y: np.ndarray, periods: np.ndarray) -> Circles:
        """A range is centred on 0 if any of its targets is negative."""
        return cls(np.array([-periods / 2 * (y.min(0) < 0), periods]))

    @property
    def periods(self) -> np.ndarray:
        return self.ranges[1]

    def embed(self, y: np.ndarray) -> np.ndarray:
        """The numbers to average for the targets `y`, (rows, d)."""
        angles = 2 * np.pi * y / np.where(self.periods, self.periods, 1)
        return np.hstack([np.where(self.periods, np.cos(angles), y), np.sin(angles[:, self.periods > 0])])

    def __call__(self, means: np.ndarray) -> np.ndarray:
        """The targets, (rows, d), that such averages stand for."""
        low, periods = self.ranges
        y, sines = means[:, : len(periods)].copy(), means[:, len(periods) :]
        y[:, periods > 0] = np.arctan2(sines, y[:, periods > 0]) * periods[periods > 0] / (2 * np.pi)
        return wrap(y, low, periods)


def wrap(values: np.ndarray, low: ArrayLike, periods: ArrayLike) -> np.ndarray:
    """Bring values into [low, low + period), where the period is not 0."""
    turns = np.floor(np.subtract(values, low) / np.where(periods, periods, np.inf))
    return values - turns * periods
