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
from spore.forests.little_bags import BAG_SIZE, estimate_with_variance
from spore.stored import require
from spore.trees.growing import ForestGrower, leaf_means
from spore.trees.leaves import LeafValues
from spore.trees.model import RegressionModel
from spore.trees.training import Training


@dataclass(frozen=True, eq=False, repr=False)
class GeneralizedModel(RegressionModel, kind="generalized_model"):
    """Trees whose leaves hold mean statistics. Each run of `bag_size` trees drew from the same half of the rows."""

    bag_size: int

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.leaves.values.shape[1:] == self.target_shape != () and self.leaves.link is None, "bad statistics")
        check_count(self.bag_size, "bag_size", 1)


@dataclass(eq=False, repr=False)
class GeneralizedForest(Forest, kind="generalized_forest"):
    """A forest for any quantity that is a function of local means (Athey, Tibshirani and Wager, 2019).

    The `criterion` gives each row's `statistics`, and its `estimate` turns their mean over a row's leaves into the
    answer. With a built-in criterion, leaves hold the targets themselves. docs/guide/criteria.md builds an example.

    `spore.forests.Forest` lists the parameters. By default there are 1,000 honest trees, each on half of the rows,
    drawn without replacement, with at least 5 rows a leaf where it chooses its splits.

    Attributes
    ----------
    values_ : (leaves, k) float64
        Each leaf's mean statistics.
    oob_prediction_
        With `oob_score`: each training row's estimate out of bag.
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
        """Grow the forest. The arguments are those of `ForestRegressor.fit`."""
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
        return self._set_fitted(**fitted, _training=Training(model, table.values, sampling))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, d): the criterion's `estimate` of `predict_statistics`."""
        return checked_estimate(as_criterion(self.criterion), self.predict_statistics(X))

    def predict_statistics(self, X: ArrayLike) -> np.ndarray:
        """(rows, k): the mean of the leaves' statistics. It needs none of the criterion's code."""
        model, X = self._read(X)
        return model.predict(X, self.n_jobs)

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """A confidence interval for the estimate: (rows, 2), or (rows, d, 2).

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
