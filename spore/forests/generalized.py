"""A forest whose leaves hold a criterion's statistics, and whose answer is that criterion's estimate."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from statistics import NormalDist
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_count, check_forest_targets, check_level
from spore.columns import read_table
from spore.criteria import Criterion, Mixed, Targets, as_criterion
from spore.criteria.base import checked_estimate
from spore.criteria.objectives import checked_statistics
from spore.estimator import derived
from spore.forests.base import Forest, weights_of_voted
from spore.forests.docstrings import lists_inherited
from spore.forests.little_bags import BAG_SIZE, estimate_with_variance
from spore.stored import require
from spore.trees.growing import ForestGrower, leaf_means
from spore.trees.leaves import LeafValues
from spore.trees.model import RegressionModel
from spore.trees.training import TrainingData


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedModel(RegressionModel, kind="generalized_model"):
    """Trees whose leaves hold mean statistics. Each run of `bag_size` trees drew from the same half of the rows."""

    bag_size: int

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.leaves.values.shape[1:] == self.target_shape != () and self.leaves.link is None, "bad statistics")
        check_count(self.bag_size, "bag_size", 1)


@lists_inherited
@dataclass(eq=False, repr=False)
class GeneralizedForest(Forest, kind="generalized_forest"):
    """A forest for any quantity that is a function of local means (Athey, Tibshirani and Wager, 2019).

    Parameters
    ----------
    n_estimators : int, default=1000
        The number of trees.
    criterion : str or spore.criteria.Criterion, default="variance"
        It gives each row's `statistics`, and its `estimate` turns their mean over a row's leaves into the answer.
        With a built-in criterion, leaves hold the targets themselves.
    min_samples_leaf : int or float, default=5
        The fewest rows in a leaf, among those that choose the splits. A float is a share of all rows.
    bootstrap : bool, default=False
        Whether each tree draws its rows, or its `groups`, with replacement.
    max_samples : int, float or None, default=0.5
        The number of rows or groups that a tree draws, or their share.
    honest : bool, default=True
        Whether each tree chooses its splits on one half of its rows or groups, and fills its leaves from the other.
    oob_score : bool, default=False
        Whether to estimate each training row with the trees that saw neither it nor its group.

    Attributes
    ----------
    values_ : ndarray of shape (leaves, statistics)
        Each leaf's mean statistics.
    oob_prediction_ : ndarray
        With `oob_score`: each training row's estimate by the trees that did not see it.

    Examples
    --------
    >>> import numpy as np, spore
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(1000, 2))
    >>> forest = spore.GeneralizedForest(200, random_state=0).fit(X, rng.normal(3 * (X[:, 0] > 0.5)))
    >>> low, high = forest.predict_interval([[0.9, 0.5]], 0.99).ravel()
    >>> bool(low < 3 < high)
    True
    """

    n_estimators: int = 1000
    _: KW_ONLY
    criterion: str | Criterion = "variance"
    min_samples_leaf: int | float = 5
    bootstrap: bool = False
    max_samples: int | float | None = 0.5
    honest: bool = True

    oob_prediction_: np.ndarray = field(init=False)

    _model_kind = GeneralizedModel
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
        table = read_table(X)
        y, criterion = check_forest_targets(y, len(table.values)), as_criterion(self.criterion)
        grower = ForestGrower(self, table, sample_weight, groups, bag_size=BAG_SIZE)
        sampling, targets = grower.sampling, grower.targets(y, extras=extras)
        statistics = _leaf_statistics(criterion, targets)
        checked_estimate(criterion, statistics.mean(0, keepdims=True))  # a mistake should not wait for the trees
        trees, means = grower.grow(criterion, targets, leaf_means, statistics)
        leaves, bags = LeafValues(np.concatenate(means)), sampling.bags if self.oob_score else None
        model = GeneralizedModel(trees, leaves, statistics.shape[1:], sampling.bag_size, bags=bags)
        fitted: dict[str, Any] = {"model_": model, "feature_importances_": trees.importances()}
        if self.oob_score:
            mean = model.map_oob(model.combine, table.values, self.n_jobs, statistics.shape[1])
            voted = weights_of_voted(mean, None) > 0
            estimate = checked_estimate(criterion, np.where(voted[:, None], mean, statistics.mean(0)))
            fitted["oob_prediction_"] = np.where(voted, estimate.T, np.nan).T
        return self._set_fitted(**fitted, _training=TrainingData(model, table.values, sampling))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        as_criterion(self.criterion)  # which `predict` needs

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the quantity.

        Returns
        -------
        estimate : ndarray of shape (rows,) or (rows, outputs)
            The criterion's `estimate` of `predict_statistics`.
        """
        return checked_estimate(as_criterion(self.criterion), self.predict_statistics(X))

    def predict_statistics(self, X: ArrayLike) -> np.ndarray:
        """Average the leaves' statistics. This needs none of the criterion's code.

        Returns
        -------
        mean : ndarray of shape (rows, statistics)
            Their mean over the trees.
        """
        model, X = self._read(X)
        return model.predict(X, self.n_jobs)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Give a confidence interval for the estimate, at this `level`.

        Returns
        -------
        ends : ndarray of shape (rows, 2) or (rows, outputs, 2)
            It covers the error from the sample of rows, and from the number of trees, but not the forest's bias.
        """
        (model, X), z = self._read(X), NormalDist().inv_cdf((1 + check_level(level)) / 2)
        require(
            model.bag_size > 1 and len(model.trees) >= 2 * model.bag_size,
            f"intervals need at least {2 * BAG_SIZE} trees, fitted with bootstrap=False and max_samples of 0.5 or less",
        )
        estimate, values = partial(checked_estimate, as_criterion(self.criterion)), model.leaves.values

        def find_ends(leaves: np.ndarray) -> np.ndarray:
            if not len(leaves):  # a user's estimate need not take no rows
                return np.empty((0, *estimate(values[:4096].mean(0, keepdims=True)).shape[1:], 2))
            middle, variance = estimate_with_variance(estimate, values.take(leaves, 0), model.bag_size)
            return middle[..., None] + np.sqrt(variance)[..., None] * [-z, z]

        return model.map_leaves(find_ends, X, self.n_jobs, 4 * len(model.trees) * values.shape[1])


def _leaf_statistics(criterion: Criterion, targets: Targets) -> np.ndarray:
    require(not isinstance(criterion, Mixed), "a GeneralizedForest takes one criterion, and not a Mixed")
    require(not criterion.periods(targets).any(), "for circular targets, use a ForestRegressor or a DensityForest")
    if type(criterion).statistics.__module__ == Mixed.__module__:  # built-in statistics are centred and scaled
        return np.ascontiguousarray(targets.y)
    return checked_statistics(criterion, targets)
