"""Predicting with a mixture of experts whose weights a regressor supplies (Asad and Slabaugh, algorithm 2)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.columns import Columns
from spore.estimator import Estimator, derived, needs_labels
from spore.forests import DensityForest, Forest, ForestRegressor, Grid, Posterior
from spore.forests.calibration import Calibration, check_interval
from spore.forests.grid import POINTS, check_levels
from spore.forests.scores import accuracy, r_squared
from spore.methods.experts import density_of, proba_of
from spore.methods.marginalization import marginalize
from spore.parallel import in_blocks, map_rows
from spore.stored import Stored, require


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Stored, kind="mixture"):
    """Fitted experts, and the regressor that weighs them. Its methods take rows that are encoded already.

    The regressor gives a weight for each expert's density, and then one for each expert's labels. It is None if there
    is one expert. Forests among the experts share one grid and one bandwidth. A classifier has no grid.
    `is_alone` means that the only expert is a density forest, whose own exact points, quantiles and intervals are used.
    """

    columns: Columns
    experts: list[Any]
    weights_regressor: ForestRegressor | None
    grid: Any
    point: str
    classes: Any = None
    target_shape: tuple[int, ...] = ()
    is_alone: bool = False
    calibration: Calibration | None = None

    def map(self, function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Apply `function` to blocks of X."""
        if not isinstance(self.experts[0], Forest):  # another library's learner may not like threads or empty blocks
            return in_blocks(function, X, 1024 if self.grid is None else 1 + 2**22 // self.grid.size)
        width = len(self.classes) * len(self.experts) if self.grid is None else self.grid.size
        # The last two arguments estimate a row's cost in time and in bytes, which set the size of a block.
        return map_rows(function, X, n_jobs, 500 * len(self.experts) + width, 16 * width)

    def predict(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        if self.grid is None:
            return self.predict_label(X, n_jobs)
        if self.is_alone:
            return self.experts[0].model_.predict(X, self.point, n_jobs)
        points = self.map(lambda block: self.grid.point(self.density(block), self.point), X, n_jobs)
        return points.reshape(len(X), *self.target_shape)

    def predict_quantiles(self, X: np.ndarray, levels: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, d, levels)"""
        grid = self.regression_grid()
        if self.is_alone:
            return self.experts[0].model_.predict_quantiles(X, levels, n_jobs)
        return self.map(lambda block: grid.quantiles(self.density(block), levels), X, n_jobs)

    def predict_density(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        self.regression_grid().check_room(len(X))
        return self.map(self.density, X, n_jobs)

    def predict_label(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self.classes[self.map(lambda block: self.proba(block).argmax(1), X, n_jobs)]

    def regression_grid(self) -> Grid:
        require(self.grid is not None, "this model is a classifier: its expert has no predict_density")
        return self.grid

    def weights(self, X: np.ndarray) -> np.ndarray:
        regressor = self.weights_regressor
        return np.ones((len(X), 1)) if regressor is None else regressor.model_.predict(X)

    def density(self, X: np.ndarray) -> np.ndarray:
        weights, first = self.weights(X), self.experts[0]
        if not isinstance(first, DensityForest):
            densities = [density_of(expert, X, self.grid) for expert in self.experts]
            return marginalize(densities, weights[:, : len(densities)])
        # Smoothing is linear, so the leaves of all experts are added up first and smoothed once.
        histograms = np.zeros((len(X), self.grid.size))
        for stage, expert in enumerate(self.experts):
            expert.model_.leaves.cells.compiled.add(expert.model_.predictor.walk(X), histograms, weights, stage)
        return self.grid.smooth(histograms, first.model_.bandwidth)

    def proba(self, X: np.ndarray) -> np.ndarray:
        probabilities = [proba_of(expert, X, self.classes) for expert in self.experts]
        return marginalize(probabilities, self.weights(X)[:, -len(probabilities) :])

    def _check_loaded(self) -> None:
        n_weights = len(self.experts) * ((self.grid is not None) + (self.classes is not None))
        regressor = self.weights_regressor
        require(
            len(self.experts) == 1 if regressor is None else regressor.values_.shape[1:] == (n_weights,), "bad weights"
        )
        require(all(expert.n_features_in_ == self.columns.count for expert in self.experts), "bad experts")
        require(self.grid is None or all(expert.grid_ == self.grid for expert in self.experts), "bad grids")
        require(self.point in POINTS and isinstance(self.columns, Columns), "bad mixture")
        classes = [] if self.classes is None else self.classes
        for expert in self.experts:
            require(np.array_equal(getattr(expert, "classes_", []), classes), "bad classes")
        self.predict(np.zeros((1, self.columns.count)), None)


class MixtureEstimator(Estimator):
    """The predicting half of an estimator whose `fit` makes a `Mixture`."""

    n_jobs: int | None
    model_: Mixture

    columns_ = derived("model_.columns")
    experts_ = derived("model_.experts")
    classes_ = derived("model_.classes")

    @property
    def weights_regressor_(self) -> ForestRegressor | None:
        """The regressor of the experts' weights, or None if there is one expert."""
        return self._fitted_model().weights_regressor

    @property
    def grid_(self) -> Any:
        """The cells of the densities, or None in a classifier."""
        return self._fitted_model().grid

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the posterior's `point`, or in a classifier the most probable class.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)

        Returns
        -------
        y : array of shape (rows,) or (rows, targets)
        """
        model, X = self._read(X)
        return model.predict(X, self.n_jobs)

    def predict_density(self, X: ArrayLike) -> np.ndarray:
        """Predict the experts' densities, mixed by the predicted weights.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)

        Returns
        -------
        density : float32 array of shape (rows, *grid_.shape)
            The probability of each cell of `grid_`.
        """
        model, X = self._read(X)
        return model.predict_density(X, self.n_jobs)

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> np.ndarray:
        """Predict each target's quantiles.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)
        q : float or array
            The levels, from 0 to 1.

        Returns
        -------
        quantiles : array
            It has the shape of `predict`, followed by the shape of `q`.
        """
        model, X = self._read(X)
        return model.predict_quantiles(X, check_levels(q), self.n_jobs).reshape(
            len(X), *model.target_shape, *np.shape(q)
        )

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Predict intervals that are calibrated out of bag.

        The experts must be spore's forests, fitted with `out_of_bag=True`.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)
        level : float, default=0.9
            The share of new targets that the intervals should hold.

        Returns
        -------
        ends : array of shape (rows, 2) or (rows, targets, 2)
            The lower and upper ends.
        """
        model, X = self._read(X)
        grid, calibrated = model.regression_grid(), model.experts[0].model_ if model.is_alone else model
        quantiles = partial(model.predict_quantiles, X, n_jobs=self.n_jobs)
        ends = check_interval(calibrated.calibration, level).intervals(quantiles, level, grid)
        return ends.reshape(len(X), *model.target_shape, 2)

    @needs_labels
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict the experts' label probabilities, mixed by weights of their own.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)

        Returns
        -------
        proba : array of shape (rows, classes)
            The columns follow `classes_`.
        """
        model, X = self._read(X)
        return model.map(model.proba, X, self.n_jobs)

    def predict_label(self, X: ArrayLike) -> np.ndarray:
        """Predict the most probable label.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)

        Returns
        -------
        labels : array of shape (rows,)
        """
        self._check_labelled()
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def predict_posterior(self, X: ArrayLike) -> Posterior:
        """Predict densities and label probabilities together.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)

        Returns
        -------
        posterior : Posterior
            It gives credible regions, likelihoods and samples.
        """
        model, X = self._read(X)
        proba = None if model.classes is None else model.map(model.proba, X, self.n_jobs)
        return Posterior(model.grid, model.predict_density(X, self.n_jobs), proba)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R squared of `predict(X)` against `y`, or in a classifier its accuracy."""
        model, X = self._read(X)
        predicted = model.predict(X, self.n_jobs)
        if model.grid is None:
            return accuracy(y, predicted, sample_weight)
        return r_squared(y, predicted, sample_weight, model.grid.periods)

    def _read(self, X: ArrayLike) -> tuple[Mixture, np.ndarray]:
        """The model, and X as it reads it."""
        model = self._fitted_model()
        return model, model.columns.encode(X, self)

    def _check_loaded(self) -> None:
        require(isinstance(self.model_, Mixture), "bad model")
