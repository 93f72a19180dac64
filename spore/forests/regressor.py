"""A forest whose leaves hold the mean of their targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_forest_targets
from spore.columns import read_table
from spore.criteria import Criterion, as_criterion
from spore.estimator import derived
from spore.forests.base import Forest, weights_of_voted
from spore.forests.scores import r_squared
from spore.trees.circles import Circles
from spore.trees.growing import ForestGrower, leaf_means
from spore.trees.leaves import LeafValues
from spore.trees.model import RegressionModel
from spore.trees.training import Training


@dataclass(eq=False, repr=False)
class ForestRegressor(Forest, kind="forest_regressor"):
    """A random forest for one target or several. `spore.forests.Forest` lists the parameters.

    Attributes
    ----------
    values_ : (leaves,) or (leaves, d) float64
        Each leaf's mean. For a circular target it is the mean cosine, and the mean sines follow all targets.
    oob_prediction_, oob_score_
        With `oob_score`: each training row's out-of-bag prediction, and their R squared.
    """

    _: KW_ONLY
    criterion: str | Criterion = "variance"

    oob_prediction_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    _task = "regressor"
    _model_kind = RegressionModel
    values_ = derived("model_.leaves.values")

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
        table = read_table(X)
        y, criterion = check_forest_targets(y, len(table.values)), as_criterion(self.criterion)
        grower = ForestGrower(self, table, sample_weight, groups)
        targets = grower.targets(y, extras=extras)
        periods = criterion.periods(targets)
        link = Circles.covering(targets.y, periods) if periods.any() else None
        averaged = np.ascontiguousarray(targets.y if link is None else link.embed(targets.y))
        trees, means = grower.grow(criterion, targets, leaf_means, averaged)
        values = np.concatenate(means)
        leaves = LeafValues(values[:, 0] if y.ndim == 1 and link is None else values, link=link)
        model = RegressionModel(trees, leaves, y.shape[1:], bags=grower.sampling.bags if self.oob_score else None)
        fitted: dict[str, Any] = {"model_": model, "feature_importances_": trees.importances()}
        if self.oob_score:
            predicted = model.map_oob(model.combine, table.values, self.n_jobs, values.shape[1])
            score = r_squared(y, predicted, weights_of_voted(predicted, sample_weight), periods)
            fitted |= {"oob_prediction_": predicted, "oob_score_": score}
        return self._set_fitted(**fitted, _training=Training(model, table.values, grower.sampling))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, d), as `y` was: the mean of the trees' leaves."""
        model = self._fitted_model()  # without `_read`, since one more call shows in the time for a single row
        return model.predict(model.trees.columns.encode(X, self), self.n_jobs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared."""
        model, X = self._read(X)
        return r_squared(y, model.predict(X, self.n_jobs), sample_weight, model.periods)
