"""Predicting with a mixture of experts whose weights a regressor supplies (Asad and Slabaugh, algorithm 2)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.forest import DensityForest, Estimator, ForestRegressor, Grid, Posterior
from spore.forest.checks import check_new_features
from spore.forest.estimator import needs_labels
from spore.forest.grid import POINTS
from spore.forest.scores import accuracy, r_squared
from spore.forest.threads import in_blocks, map_rows
from spore.methods.experts import density_of, proba_of
from spore.methods.marginalization import marginalize
from spore.stored import require


class Mixture(Estimator):
    """The predicting half of an estimator whose `fit` sets the attributes below.

    The weights regressor gives a weight for each expert's density, and then one for each expert's labels.
    Forests among the experts share one grid and one bandwidth.
    """

    n_jobs: int | None
    experts_: list[Any]
    weights_regressor_: ForestRegressor | None
    grid_: Any  # None in a classifier
    point_: str
    classes_: np.ndarray
    target_shape_: tuple[int, ...]
    n_features_in_: int

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The posterior's `point`, shaped as `y` was. In a classifier, the most probable class."""
        X = check_new_features(self, X)
        if self.grid_ is None:
            return self.predict_label(X)
        points = self._map(lambda block: self.grid_.point(self._density(block), self.point_), X)
        return points.reshape(len(X), *self.target_shape_)

    def predict_density(self, X: ArrayLike) -> np.ndarray:
        """(rows, *grid_.shape) float32: the experts' densities, mixed by the predicted weights."""
        X = check_new_features(self, X)
        self._regression_grid().check_room(len(X))
        return self._map(self._density, X)

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> np.ndarray:
        """Each target's quantiles at the levels `q`: the shape of `predict`, then the shape of `q`."""
        X, grid = check_new_features(self, X), self._regression_grid()
        quantiles = self._map(lambda block: grid.quantiles(self._density(block), q), X)
        return quantiles.reshape(len(X), *self.target_shape_, *np.shape(q))

    @needs_labels
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): the experts' label probabilities, mixed by weights of their own."""
        X = check_new_features(self, X)
        return self._map(self._proba, X)

    def predict_label(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable label."""
        self._check_labelled()
        return self.classes_[self._map(lambda block: self._proba(block).argmax(1), check_new_features(self, X))]

    def predict_posterior(self, X: ArrayLike) -> Posterior:
        """Densities and label probabilities together, for credible regions, likelihoods and samples."""
        density = self.predict_density(X)
        return Posterior(self.grid_, density, self.predict_proba(X) if hasattr(self, "classes_") else None)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared, or in a classifier accuracy."""
        predicted = self.predict(X)
        if self.grid_ is None:
            return accuracy(y, predicted, sample_weight)
        return r_squared(y, predicted, sample_weight, self.grid_.periods)

    def _regression_grid(self) -> Grid:
        require(self.grid_ is not None, "this model is a classifier: its expert has no predict_density")
        return self.grid_

    def _map(self, function: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
        if not hasattr(self.experts_[0], "trees_"):  # another library's learner may not like threads or empty blocks
            return in_blocks(function, X, 1024 if self.grid_ is None else 1 + 2**22 // self.grid_.size)
        width = len(self.classes_) * len(self.experts_) if self.grid_ is None else self.grid_.size
        return map_rows(function, X, self.n_jobs, 500 * len(self.experts_) + width, 16 * width)

    def _weights(self, X: np.ndarray) -> np.ndarray:
        regressor = self.weights_regressor_
        return np.ones((len(X), 1)) if regressor is None else regressor.trees_.walk(X, regressor.values_)

    def _density(self, X: np.ndarray) -> np.ndarray:
        weights, first = self._weights(X), self.experts_[0]
        if not isinstance(first, DensityForest):
            densities = [density_of(expert, X, self.grid_) for expert in self.experts_]
            return marginalize(densities, weights[:, : len(densities)])
        # Smoothing is linear, so the leaves of all experts are added up first and smoothed once.
        histograms = np.zeros((len(X), self.grid_.size))
        for stage, expert in enumerate(self.experts_):
            expert.leaves_.cells.compiled.add(expert.trees_.walk(X), histograms, weights, stage)
        return self.grid_.smooth(histograms, first.bandwidth_)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        probabilities = [proba_of(expert, X, self.classes_) for expert in self.experts_]
        return marginalize(probabilities, self._weights(X)[:, -len(probabilities) :])

    def _check_loaded(self) -> None:
        n_weights = len(self.experts_) * ((self.grid_ is not None) + hasattr(self, "classes_"))
        regressor = self.weights_regressor_
        fits = len(self.experts_) == 1 if regressor is None else regressor.values_.shape[1:] == (n_weights,)
        require(fits, "bad weights")
        require(all(expert.n_features_in_ == self.n_features_in_ for expert in self.experts_), "bad experts")
        require(self.grid_ is None or all(expert.grid_ == self.grid_ for expert in self.experts_), "bad grids")
        require(self.point_ in POINTS, "bad point estimate")
        classes = getattr(self, "classes_", [])
        for expert in self.experts_:
            require(np.array_equal(getattr(expert, "classes_", []), classes), "bad classes")
        self.predict(np.zeros((1, self.n_features_in_)))
