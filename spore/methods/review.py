"""How a mixture of experts does on its training rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.forests import Forest, Grid
from spore.methods.experts import TrainingSet, training_posteriors
from spore.methods.marginalization import marginalization_weights, marginalize
from spore.parallel import count_threads, run_each

_BLOCK_CELLS = 1 << 19  # posteriors are streamed: all at once they would take gigabytes


@dataclass(frozen=True)
class Review:
    """A mixture's answers for the training rows. They are NaN where no tree may vote.

    Attributes
    ----------
    weights : (rows, experts) or (rows, 2 * experts)
        Those of the density, then those of the labels.
    points, proba : (rows, d) and (rows, classes)
        With no columns where the task has no targets, or no labels.
    errors : (rows,)
        The Euclidean distance of the point from the target.
    is_wrong : (rows,)
        1 where the label is wrong, else 0.
    """

    weights: np.ndarray
    points: np.ndarray
    proba: np.ndarray
    errors: np.ndarray
    is_wrong: np.ndarray

    @property
    def is_judged(self) -> np.ndarray:
        return ~np.isnan(self.errors + self.is_wrong)


@dataclass(frozen=True)
class Reviewer:
    """Reviews mixtures on one training set."""

    data: TrainingSet
    grid: Any  # None in classification alone
    prior_width: float
    point: str
    n_jobs: int | None

    def review(self, experts: list[Any], out_of_bag: bool, weights: np.ndarray | None = None) -> Review:
        """Mix the experts by `weights`, or else by each row's divergence-optimal weights."""
        data, n_experts = self.data, len(experts)
        n_rows, n_axes = len(data.X), 0 if self.grid is None else len(self.grid.shape)
        n_classes = 0 if data.classes is None else len(data.classes)
        review = Review(
            weights=np.empty((n_rows, n_experts * (bool(n_axes) + bool(n_classes)))) if weights is None else weights,
            points=np.empty((n_rows, n_axes)),
            proba=np.empty((n_rows, n_classes)),
            errors=np.zeros(n_rows),
            is_wrong=np.zeros(n_rows),
        )
        size = 1 + _BLOCK_CELLS // (self.grid.size if n_axes else 64 * n_classes)

        def review_block(start: int) -> None:
            rows = np.arange(start, min(start + size, n_rows))
            posteriors = (training_posteriors(expert, data, rows, self.grid, out_of_bag) for expert in experts)
            densities, probabilities = zip(*posteriors, strict=True)
            if data.y is not None:
                y = data.y[rows].reshape(len(rows), -1)
                self._judge_points(review, rows, np.array(densities), y, weights is None)
            if data.codes is not None:
                self._judge_labels(review, rows, np.array(probabilities), data.codes[rows], weights is None)

        n_threads = count_threads(self.n_jobs) if isinstance(experts[0], Forest) else 1
        run_each(review_block, range(0, n_rows, size), n_threads)
        return review

    def _judge_points(
        self, review: Review, rows: np.ndarray, densities: np.ndarray, y: np.ndarray, optimize: bool
    ) -> None:
        grid: Grid = self.grid
        own = np.s_[rows, : len(densities)]
        if optimize:
            review.weights[own] = marginalization_weights(densities, grid.gaussian(y, self.prior_width))
        review.points[rows] = grid.point(_mix(densities, review.weights[own]), self.point)
        review.errors[rows] = np.linalg.norm(grid.difference(review.points[rows], y), axis=1)

    def _judge_labels(
        self, review: Review, rows: np.ndarray, probabilities: np.ndarray, codes: np.ndarray, optimize: bool
    ) -> None:
        own = np.s_[rows, -len(probabilities) :]
        if optimize:
            truth = codes[:, None] == np.arange(review.proba.shape[1])
            review.weights[own] = marginalization_weights(probabilities, truth)
        review.proba[rows] = proba = _mix(probabilities, review.weights[own])
        review.is_wrong[rows] = np.where(np.isnan(proba[:, 0]), np.nan, proba.argmax(1) != codes)


def _mix(posteriors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Marginalize over the experts that did not abstain. NaN if all did."""
    mixed = marginalize(posteriors, weights)
    with np.errstate(invalid="ignore", divide="ignore"):
        return mixed / mixed.sum(tuple(range(1, mixed.ndim)), keepdims=True)
