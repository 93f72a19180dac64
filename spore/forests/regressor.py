"""A forest whose leaves hold the mean of their targets."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_forest_targets
from spore.criteria import AbsoluteError, Criterion, as_criterion
from spore.estimator import derived
from spore.forests.base import PointForest, weights_of_voted
from spore.forests.docstrings import lists_inherited
from spore.forests.scores import r_squared
from spore.stored import require
from spore.trees.circles import Circles, wrap
from spore.trees.growing import ForestGrower, leaf_means, leaf_medians
from spore.trees.leaves import LeafValues
from spore.trees.model import RegressionModel


@lists_inherited
@dataclass(eq=False, repr=False)
class ForestRegressor(PointForest, kind="forest_regressor"):
    """A random forest for one target or several. It can take the place of scikit-learn's `RandomForestRegressor`.

    Parameters
    ----------
    criterion : str or spore.criteria.Criterion, default="variance"
        What a split is worth: "variance" (also "squared_error" and "friedman_mse"), "absolute_error", "poisson",
        "gaussian", or an object of your own.

    Attributes
    ----------
    values_ : ndarray of shape (leaves,) or (leaves, targets)
        Each leaf's mean, or under the absolute error its median. For a circular target it is the mean cosine, and the
        mean sines follow all targets.
    oob_prediction_ : ndarray of the shape of y
        With `oob_score`: each training row's prediction by the trees that did not see it.
    oob_score_ : float
        With `oob_score`: their R squared.

    Examples
    --------
    >>> import numpy as np, spore
    >>> X = np.random.default_rng(0).uniform(size=(1000, 3))
    >>> forest = spore.ForestRegressor(random_state=0).fit(X, 10 * X[:, 0])
    >>> forest.predict([[0.3, 0.5, 0.5]]).round(1)
    array([3.])
    """

    _: KW_ONLY
    criterion: str | Criterion = "variance"

    oob_prediction_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    _task = "regressor"
    _model_kind = RegressionModel
    values_ = derived("model_.leaves.values")

    @property
    def n_outputs_(self) -> int:
        """The number of targets."""
        return math.prod(self._fitted_model().target_shape)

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
        X : array, data frame or sparse matrix of shape (rows, features)
            NaN is a missing value. A frame may have columns of text, categories and dates.
        y : array of shape (rows,) or (rows, targets)
            The targets.
        sample_weight : array of shape (rows,), optional
            Under a bootstrap, each row's chance of being drawn. Otherwise its weight within the trees.
        groups : array of shape (rows,), optional
            Rows of one group go in or out of a tree's bag together.
        extras : array of shape (rows, ...) or a dict of them, optional
            Passed to the criterion.

        Returns
        -------
        self : the forest
            It is fitted.
        """
        earlier, table, kept = self._start(X)
        y, criterion = check_forest_targets(y, len(table.values)), as_criterion(self.criterion)
        grower = ForestGrower(self, table, sample_weight, groups, **kept)
        targets = grower.targets(y, extras=extras)
        periods = criterion.periods(targets)
        link = Circles.covering(targets.y, periods) if periods.any() else None
        averaged = np.ascontiguousarray(targets.y if link is None else link.embed(targets.y))
        summarize = leaf_medians if isinstance(criterion, AbsoluteError) else leaf_means
        values: Any = []
        if earlier is not None:
            values = [earlier.leaves.values.reshape(earlier.trees.n_leaves, -1)]
            fits = values[0].shape[1] == averaged.shape[1] and np.all(earlier.periods == periods)
            require(fits, "with warm_start, y must have the same targets as before")
        trees, summaries = grower.grow(criterion, targets, summarize, averaged)
        values = np.concatenate(values + summaries)
        if grower.settings["monotonic_cst"] is not None:
            values = grower.clip(trees, values[:, 0])[:, None]
        leaves = LeafValues(values[:, 0] if y.ndim == 1 and link is None else values, link=link)
        model = RegressionModel(trees, leaves, y.shape[1:], bags=grower.sampling.bags if self.oob_score else None)
        fitted: dict[str, Any] = {"model_": model, "feature_importances_": trees.importances()}
        fitted["_training"] = self._remember(model, table, grower, y)
        if self.oob_score:
            predicted = model.map_oob(model.combine, table.values, self.n_jobs, values.shape[1])
            score = self._score_oob(
                y, predicted, weights_of_voted(predicted, sample_weight), partial(r_squared, periods=periods)
            )
            fitted |= {"oob_prediction_": predicted, "oob_score_": score}
        return self._set_fitted(**fitted)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the targets.

        Returns
        -------
        y : ndarray of shape (rows,) or (rows, targets), as in `fit`
            The mean of the trees' leaves.
        """
        if (answer := self._fitted_model().shortcut(X)) is not None:
            return answer
        model, X = self._read(X)
        return model.predict(X, self.n_jobs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for X against `y`.

        Returns
        -------
        score : float
            R squared.
        """
        model, X = self._read(X)
        return r_squared(y, model.predict(X, self.n_jobs), sample_weight, model.periods)

    def _oob_losses(self, y: np.ndarray, model: Any, X: np.ndarray) -> np.ndarray:
        errors = (model.map_oob(model.combine, X, self.n_jobs, y[0].size) - y).reshape(len(y), -1)
        return (wrap(errors, -model.periods / 2, model.periods) ** 2).mean(1)
