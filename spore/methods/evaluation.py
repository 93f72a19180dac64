"""How a mixture of experts does on its training rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from spore.forests import Forest, Grid
from spore.forests.calibration import Calibration, measure_coverage, sample_rows
from spore.methods.experts import TrainingSet, training_posteriors
from spore.methods.marginalization import marginalization_weights, marginalize
from spore.parallel import count_threads, run_each

_BLOCK_CELLS = 1 << 19  # posteriors are streamed: all at once they would take gigabytes
_LEVELS = (np.arange(10) + 0.5) / 10  # whose pinball losses stand for the CRPS


@dataclass(frozen=True)
class Evaluation:
    """A mixture's answers for the training rows. They are NaN where no tree may vote.

    Attributes
    ----------
    weights : (rows, experts) or (rows, 2 * experts)
        Those of the density, then those of the labels.
    points, proba : (rows, d) and (rows, classes)
        With no columns where the task has no targets, or no labels.
    errors : (rows,)
        The Euclidean distance of the point from the target, in tolerances.
    is_wrong : (rows,)
        1 where the label is wrong, else 0.
    scores : (rows,)
        Of the whole posterior, and lower where it is better: its CRPS in tolerances, plus the labels' Brier score.
    """

    weights: np.ndarray
    points: np.ndarray
    proba: np.ndarray
    errors: np.ndarray
    is_wrong: np.ndarray
    scores: np.ndarray

    @property
    def losses(self) -> np.ndarray:
        """(rows,): a wrong label counts as an error of one tolerance."""
        return self.errors + self.is_wrong


@dataclass(frozen=True)
class Evaluator:
    """Evaluates mixtures on one training set.

    Attributes
    ----------
    grid : Grid, or None in classification alone
    tolerance, prior_width : a number, or one for each target
        The error that makes a row hard, and the standard deviation of the Gaussian that a mixture should match.
    """

    data: TrainingSet
    grid: Any
    point: str
    n_jobs: int | None
    tolerance: Any = 1.0
    prior_width: Any = 1.0

    def evaluate(self, experts: list[Any], out_of_bag: bool, weights: np.ndarray | None = None) -> Evaluation:
        """Mix the experts by `weights`, or else by those that bring each row's posterior nearest to its truth."""
        data, n_experts = self.data, len(experts)
        n_rows, n_axes = len(data.X), 0 if self.grid is None else len(self.grid.shape)
        n_classes = 0 if data.classes is None else len(data.classes)
        result = Evaluation(
            np.ones((n_rows, n_experts * (bool(n_axes) + bool(n_classes)))) if weights is None else weights,
            np.empty((n_rows, n_axes)),
            np.empty((n_rows, n_classes)),
            *np.zeros((3, n_rows)),
        )
        optimizes = weights is None and n_experts > 1
        size = 1 + _BLOCK_CELLS // (self.grid.size if n_axes else 64 * n_classes)

        def evaluate_block(start: int) -> None:
            rows = np.arange(start, min(start + size, n_rows))
            densities, probabilities = self._posteriors(experts, rows, out_of_bag)
            if data.y is not None:
                self._evaluate_targets(result, rows, densities, data.y[rows].reshape(len(rows), -1), optimizes)
            if data.codes is not None:
                self._evaluate_labels(result, rows, probabilities, data.codes[rows], optimizes)

        n_threads = count_threads(self.n_jobs) if isinstance(experts[0], Forest) else 1
        run_each(evaluate_block, range(0, n_rows, size), n_threads)
        return result

    def calibrate(self, experts: list[Any], weights: np.ndarray) -> Calibration | None:
        """The intervals of the experts mixed by `weights`, out of bag."""
        rows = sample_rows(len(weights), self.grid.size * len(experts))
        density = _mix(self._posteriors(experts, rows, True)[0], weights[rows, : len(experts)])
        y, quantiles = np.asarray(self.data.y)[rows].reshape(len(rows), -1), partial(self.grid.quantiles, density)
        return Calibration.from_coverage(measure_coverage(quantiles, y, self.data.weights[rows], self.grid))

    def _posteriors(self, experts: list[Any], rows: np.ndarray, out_of_bag: bool) -> list[np.ndarray]:
        """The experts' densities and their labels' probabilities, each (experts, rows, ...)."""
        posteriors = (training_posteriors(expert, self.data, rows, self.grid, out_of_bag) for expert in experts)
        return [np.array(part) for part in zip(*posteriors, strict=True)]

    def _evaluate_targets(
        self, result: Evaluation, rows: np.ndarray, densities: np.ndarray, y: np.ndarray, optimizes: bool
    ) -> None:
        grid: Grid = self.grid
        block = np.s_[rows, : len(densities)]
        if optimizes:
            result.weights[block] = marginalization_weights(densities, grid.gaussian(y, self.prior_width))
        density = _mix(densities, result.weights[block])
        result.points[rows] = grid.point(density, self.point)
        result.errors[rows] = np.linalg.norm(grid.difference(result.points[rows], y) / self.tolerance, axis=1)
        # Twice the mean pinball loss over evenly spaced levels approximates the CRPS.
        above = grid.difference(y, np.moveaxis(grid.quantiles(density, _LEVELS), 2, 0)) / self.tolerance
        result.scores[rows] += 2 * (above * (_LEVELS[:, None, None] - (above < 0))).mean(0).sum(1)

    def _evaluate_labels(
        self, result: Evaluation, rows: np.ndarray, probabilities: np.ndarray, codes: np.ndarray, optimizes: bool
    ) -> None:
        block, truth = np.s_[rows, -len(probabilities) :], codes[:, None] == np.arange(result.proba.shape[1])
        if optimizes:
            result.weights[block] = marginalization_weights(probabilities, truth)
        result.proba[rows] = proba = _mix(probabilities, result.weights[block])
        result.is_wrong[rows] = np.where(np.isnan(proba[:, 0]), np.nan, proba.argmax(1) != codes)
        result.scores[rows] += ((proba - truth) ** 2).sum(1)


def _mix(posteriors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Marginalize over the experts that did not abstain. NaN if all did."""
    mixed = marginalize(posteriors, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        return mixed / mixed.sum(tuple(range(1, mixed.ndim)), keepdims=True)
