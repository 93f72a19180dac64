"""Prediction intervals that hold new targets as often as they say."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from spore.checks import all_within, check_level, is_array
from spore.forests.grid import Grid
from spore.stored import Stored, require

_MAX_ROWS = 4096
_MAX_CELLS = 1 << 23  # of all the densities that are computed for it
_TAILS = np.array(
    [-4, -1, -0.4, -0.15, -0.05, 0, 0.01, 0.025, 0.045, 0.07, 0.1, 0.15, 0.22, 0.3, 0.36, 0.42, 0.46, 0.5]
)

Quantiles = Callable[[np.ndarray], np.ndarray]  # from levels to (rows, d, levels)


@dataclass(frozen=True, eq=False, repr=False)
class Calibration(Stored, kind="calibration"):
    """How often intervals of each width held the training targets, out of bag.

    An interval runs from the quantile at a tail t to that at 1 - t. For t below 0, it reaches past the least and the
    largest quantile by -t times their distance. This is distributional conformal prediction.

    Attributes
    ----------
    tails : (m,) float64, rising
    coverage : (d, m) float64, falling
    """

    tails: np.ndarray
    coverage: np.ndarray

    def __post_init__(self) -> None:
        require(is_array(self.tails, np.float64, None) and all_within(self.tails, -1e3, 0.501), "bad tails")
        require(is_array(self.coverage, np.float64, None, len(self.tails)) and self.coverage.size, "bad coverage")
        require(all_within(self.coverage, 0, 1.001), "bad coverage")

    @classmethod
    def from_coverage(cls, coverage: np.ndarray) -> Calibration | None:
        """From `measure_coverage`, or None if no row could be measured."""
        if np.isnan(coverage).any():
            return None
        return cls(_TAILS, np.ascontiguousarray(np.minimum.accumulate(np.clip(coverage, 0, 1), axis=1)))

    def intervals(self, quantiles: Quantiles, level: float, grid: Grid) -> np.ndarray:
        """(rows, d, 2)"""
        tails = np.array([np.interp(level, coverage[::-1], self.tails[::-1]) for coverage in self.coverage])
        ends = np.stack(_find_ends(quantiles, tails, grid), -1)
        return ends[:, np.arange(len(tails)), np.arange(len(tails))]


def check_interval(calibration: Calibration | None, level: float) -> Calibration:
    check_level(level)
    if calibration is None:
        raise ValueError(
            "intervals are calibrated out of bag, which this model was not: fit it again with trees that leave rows"
            " out, or use predict_quantiles"
        )
    return calibration


def sample_rows(n_rows: int, row_cells: int, most: int = _MAX_ROWS) -> np.ndarray:
    """Some of the rows, evenly spread, and fewer if each needs many cells."""
    count = min(n_rows, most, max(32, _MAX_CELLS * most // _MAX_ROWS // row_cells))
    return np.arange(count) * n_rows // count


def measure_coverage(quantiles: Quantiles, y: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    """(d, tails): the share of the targets `y`, (rows, d), within each interval. Rows of NaN quantiles do not count."""
    low, high = _find_ends(quantiles, _TAILS, grid)
    is_above, is_below = low <= y[..., None], y[..., None] <= high
    is_held = np.where(low <= high, is_above & is_below, is_above | is_below)  # it may cross a circle's seam
    weights = weights * ~np.isnan(low[:, 0, 0])
    with np.errstate(invalid="ignore"):
        return (is_held * weights[:, None, None]).sum(0) / weights.sum()


def _find_ends(quantiles: Quantiles, tails: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each (rows, d, tails). What reaches past the quantiles stays on the grid, and so within the targets' bounds."""
    levels, places = np.unique([np.maximum(tails, 0), 1 - np.maximum(tails, 0)], return_inverse=True)
    low, high = np.split(quantiles(levels)[..., places.ravel()], 2, axis=-1)
    outer = tails < 0
    if outer.any():
        reach = tails[outer] * (high - low)[..., outer] * (grid.periods == 0)[:, None]
        for end, sign, outermost in ((low, 1, np.minimum), (high, -1, np.maximum)):
            moved = grid.nearest((end[..., outer] + sign * reach).swapaxes(1, 2)).swapaxes(1, 2)
            end[..., outer] = outermost(end[..., outer], moved)
    return low, high
