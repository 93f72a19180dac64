"""Mixing experts' posteriors, and the weights that do it best (Asad and Slabaugh, sections 5.3 and 5.5)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from spore import _forest
from spore.stored import require


def marginalize(posteriors: Sequence[np.ndarray] | np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weighted sum of the experts' posteriors: equations 10 and 21.

    Parameters
    ----------
    posteriors : (experts, rows, ...)
    weights : (rows, experts)
    """
    stacked = np.asarray(posteriors)
    return np.einsum("en...,ne->n...", stacked, weights.astype(stacked.dtype))


def marginalization_weights(
    posteriors: Sequence[np.ndarray] | np.ndarray, prior: np.ndarray, max_steps: int = 200, tolerance: float = 1e-3
) -> np.ndarray:
    """For each row, the weights whose mixture has the least Kullback-Leibler divergence from `prior`.

    The paper's gradient step leaves the simplex. This minimizes the same divergence with no step size, by
    `w_n <- w_n * sum(prior * p_n / sum_m(w_m * p_m))`, until it is within `tolerance` nats of its least.

    Parameters
    ----------
    posteriors : (experts, rows, ...)
        Probabilities of cells or classes. They are floored at 1e-12.
    prior : (rows, ...)
        The truth, as probabilities of the same cells.

    Returns
    -------
    weights : (rows, experts)
        Each row sums to 1.
    """
    stacked, prior = np.ascontiguousarray(posteriors, np.float32), np.ascontiguousarray(prior, np.float32)
    require(stacked.shape[1:] == prior.shape, f"posteriors {stacked.shape} do not match the prior {prior.shape}")
    n_cells = int(np.prod(prior.shape[1:]))
    flat = stacked.reshape(len(stacked), -1, n_cells)
    return _forest.mixture_weights(flat, prior.reshape(-1, n_cells), max_steps, tolerance)
