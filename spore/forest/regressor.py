"""A forest whose leaves hold the mean of their targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.criteria import Criterion, as_criterion
from spore.forest.base import Forest, weights_of_voted
from spore.forest.checks import check_new_features, check_targets, check_training_features, is_array
from spore.forest.grid import wrap
from spore.forest.growing import Nursery, leaf_means
from spore.forest.scores import r_squared
from spore.forest.threads import SMALL_WORK, map_rows
from spore.stored import require


@dataclass(eq=False, repr=False)
class ForestRegressor(Forest):
    """A random forest for one target or several. `spore.forest.Forest` lists the parameters.

    Attributes
    ----------
    values_ : (leaves,) or (leaves, d) float64
        Each leaf's mean. For a circular target it is the mean cosine, and the mean sines follow all targets.
    circles_ : (2, d) or None
        Where each circular target's range starts, and its period, which is 0 for other targets.
    oob_prediction_, oob_score_
        With `oob_score`: each training row's out-of-bag prediction, and their R squared.
    """

    _: KW_ONLY
    criterion: str | Criterion = "variance"

    values_: np.ndarray = field(init=False)
    circles_: np.ndarray | None = field(init=False)
    target_shape_: tuple[int, ...] = field(init=False)

    _task = "regressor"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : (rows, features)
            NaN is a missing value.
        y : (rows,) or (rows, d)
        sample_weight : (rows,), optional
        groups : (rows,), optional
            Rows of one group go in or out of a tree's bag together.
        extras : array of (rows, ...) or a dict of them, optional
            Passed to the criterion.
        """
        X, described = check_training_features(X)
        y, criterion = check_targets(y, len(X)), as_criterion(self.criterion)
        nursery = Nursery(self, X, sample_weight, groups, described.get("feature_names_in_"))
        targets = nursery.targets(y, extras=extras)
        averaged, circles = targets.y, None
        if (periods := criterion.periods(targets)).any():
            circles = np.array([-periods / 2 * (averaged.min(0) < 0), periods])
            angles = 2 * np.pi * averaged / np.where(periods, periods, 1)
            averaged = np.hstack([np.where(periods, np.cos(angles), averaged), np.sin(angles[:, periods > 0])])
        trees, means, importances = nursery.grow(criterion, targets, leaf_means, np.ascontiguousarray(averaged))
        values = np.concatenate(means)
        self._set_fitted(
            **described,
            trees_=trees,
            feature_importances_=importances,
            values_=values[:, 0] if y.ndim == 1 and circles is None else values,
            circles_=circles,
            target_shape_=y.shape[1:],
            _bags=nursery.bags if self.oob_score else None,
        )
        if self.oob_score:
            oob_means = self._map_oob(lambda leaves: _forest.average_vectors(leaves, values), X, values.shape[1])
            self.oob_prediction_ = self._from_means(oob_means)
            weights = weights_of_voted(self.oob_prediction_, sample_weight)
            self.oob_score_ = r_squared(y, self.oob_prediction_, weights, periods)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, d), as `y` was: the mean of the trees' leaves."""
        X = check_new_features(self, X)
        trees, values = self.trees_, self.values_
        if len(X) * len(trees.sizes) <= SMALL_WORK:
            means = trees.walk(X, values)
        else:
            means = map_rows(lambda block: trees.walk(block, values), X, self.n_jobs, len(trees), values[0].nbytes)
        return means if self.circles_ is None else self._from_means(means)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared."""
        return r_squared(y, self.predict(X), sample_weight, 0 if self.circles_ is None else self.circles_[1])

    def _from_means(self, means: np.ndarray) -> np.ndarray:
        if self.circles_ is not None:
            low, periods = self.circles_
            means, sines = means[:, : len(periods)].copy(), means[:, len(periods) :]
            means[:, periods > 0] = np.arctan2(sines, means[:, periods > 0]) * periods[periods > 0] / (2 * np.pi)
            means = wrap(means, low, periods)
        return means.reshape(len(means), *self.target_shape_)

    def _describe_leaf(self, leaf: int) -> str:
        return ", ".join(f"{value:.6g}" for value in self._from_means(self.values_[[leaf]]).ravel())

    def _check_loaded(self) -> None:
        super()._check_loaded()
        width = self.target_shape_ if self.circles_ is None else (None,)
        require(is_array(self.values_, np.float64, self.trees_.n_leaves, *width), "bad leaf values")
        require(np.isfinite(self.values_).all() and self.values_.size, "bad leaf values")
        self._describe_leaf(0)
