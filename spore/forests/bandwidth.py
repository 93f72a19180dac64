"""Choosing how far a density forest smooths its histograms."""

from __future__ import annotations

import numpy as np

from spore.forests.grid import Grid

_WIDTHS = (0.3, 0.5, 0.8, 1.3, 2, 3, 4.5, 7, 11)  # in cells
_WIDENING = 0.04  # the most that smoothing may add to the spread, for each target


def choose_bandwidth(histograms: np.ndarray, y: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    """(d,): the smoothing of out-of-bag `histograms` under which their targets are most likely.

    A few outliers can make a wide kernel the likeliest. So an axis stops short of one that would spread the densities
    noticeably, and part their quantiles from the exact ones.
    """
    voted = ~np.isnan(histograms[:, 0])
    widths = np.full(len(grid.shape), _WIDTHS[0])
    if not voted.any():
        return 1.5 * grid.typical_step
    histograms, weights, truth = histograms[voted], weights[voted], (np.arange(voted.sum()), grid.cell_of(y[voted]))
    widest = _spread(histograms, weights, grid) * (1 + _WIDENING * len(widths))
    best, best_likelihood = widths, -np.inf
    for width in _WIDTHS:
        density = grid.smooth(histograms, width * grid.typical_step)
        is_narrow = (_spread(density, weights, grid) <= widest) | (width == _WIDTHS[0])
        widths = np.where(is_narrow, width, widths)
        if not is_narrow.any():
            break
        if not is_narrow.all():
            density = grid.smooth(histograms, widths * grid.typical_step)
        mass = density.reshape(len(density), -1)[truth]
        likelihood = (weights * np.log(mass + 0.002 / grid.size)).sum()  # the floor keeps outliers from deciding
        if likelihood > best_likelihood:
            best, best_likelihood = widths, likelihood
    return best * grid.typical_step


def _spread(density: np.ndarray, weights: np.ndarray, grid: Grid) -> np.ndarray:
    """(d,): in proportion to the mean distance, in cells, between two draws from a density."""
    below = (np.cumsum(grid.marginal(density, axis), 1) for axis in range(len(grid.shape)))
    return np.array([(weights * (share * (share[:, -1:] - share)).sum(1)).sum() for share in below])
