"""A forest whose leaves hold whole distributions: of one or more targets, and of a label beside them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.criteria import Entropy, GaussianEntropy, Mixed, as_criterion
from spore.forest.base import Forest, weights_of_voted
from spore.forest.checks import (
    all_within,
    check_choice,
    check_labels,
    check_new_features,
    check_targets,
    check_training_features,
)
from spore.forest.classifier import check_shares, describe_shares
from spore.forest.estimator import needs_labels
from spore.forest.grid import POINTS, Grid, check_levels
from spore.forest.growing import Nursery, leaf_lists
from spore.forest.leaves import LeafLists
from spore.forest.posterior import Posterior
from spore.forest.scores import r_squared
from spore.forest.target_lists import TargetLists, likeliest_bandwidth
from spore.stored import require


@dataclass(eq=False, repr=False)
class DensityForest(Forest):
    """A random forest that predicts a density over its targets, and a label if it is given one.

    Beside the parameters of `spore.forest.Forest`:

    Parameters
    ----------
    criterion : optional
        By default `GaussianEntropy()`, and with labels `Mixed(GaussianEntropy(), Entropy())`.
    grid : Grid, optional
        Where densities are given. By default it covers the training targets.
    cell_size : float or one for each target, optional
        Of that default grid, in the targets' units.
    bandwidth : float or one for each target, optional
        The standard deviation of the Gaussian that smooths a density. By default, the width under which
        training targets are most likely out of bag; without bootstrap, 1.5 cells.
    point : "median", "mode" or "mean"
        What `predict` returns.
    snap : bool
        Whether leaves keep grid cells in place of training targets. The model is smaller and holds no training
        data, but means and quantiles are then read from the smoothed density.

    Attributes
    ----------
    grid_ : Grid
    bandwidth_ : tuple of float
    leaves_ : TargetLists
    classes_, shares_
        With labels: the classes, and each leaf's distribution over them.
    oob_prediction_, oob_score_, oob_decision_function_
        With `oob_score`: each training row's out-of-bag point, their R squared, and its label probabilities.
    """

    _: KW_ONLY
    min_samples_leaf: int | float = 5
    max_features: int | float | str | None = 1 / 3
    grid: Grid | None = None
    cell_size: Any = None
    bandwidth: Any = None
    point: str = "median"
    snap: bool = False

    grid_: Grid = field(init=False)
    bandwidth_: tuple[float, ...] = field(init=False)
    leaves_: TargetLists = field(init=False)
    target_shape_: tuple[int, ...] = field(init=False)
    classes_: np.ndarray = field(init=False)
    shares_: LeafLists = field(init=False)

    _task = "regressor"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Grow the forest. `labels`, (rows,), are classes; the other arguments are those of `ForestRegressor.fit`."""
        X, fitted = check_training_features(X)
        y = check_targets(y, len(X))
        classes, codes = (None, None) if labels is None else check_labels(labels, len(X), "labels")
        default = GaussianEntropy() if labels is None else Mixed(GaussianEntropy(), Entropy())
        criterion = as_criterion(default if self.criterion is None else self.criterion)
        check_choice(self.point, "point", POINTS)
        nursery = Nursery(self, X, sample_weight, groups, fitted.get("feature_names_in_"))
        targets = nursery.targets(y, codes, extras)
        grid = self._choose_grid(targets.y, criterion.periods(targets))

        rows = np.arange(len(targets.y), dtype=np.int32)
        trees, parts, importances = nursery.grow(criterion, targets, partial(leaf_lists, width=len(rows)), rows)
        lists = LeafLists.join(parts)
        leaves = TargetLists(lists, targets.y.copy(), grid)
        bandwidth = likeliest_bandwidth(nursery, trees, leaves, X) if self.bandwidth is None else self.bandwidth
        if classes is not None:
            fitted |= {"classes_": classes, "shares_": lists.regroup(targets.labels, len(classes))}
        self._set_fitted(
            **fitted,
            trees_=trees,
            feature_importances_=importances,
            leaves_=TargetLists(leaves.cells, None, grid) if self.snap else leaves,
            grid_=grid,
            bandwidth_=tuple(np.broadcast_to(bandwidth, len(grid.shape)).astype(float).tolist()),
            target_shape_=y.shape[1:],
            _bags=nursery.bags if self.oob_score else None,
        )
        if self.oob_score:
            self.oob_prediction_ = self._map_oob(self._point, X, self._point_width)
            weights = weights_of_voted(self.oob_prediction_, sample_weight)
            self.oob_score_ = r_squared(y, self.oob_prediction_, weights, grid.periods)
            if classes is not None:
                self.oob_decision_function_ = self._map_oob(self.shares_.average, X, len(classes))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, d), as `y` was: the posterior's median, mode or mean, as `point` says."""
        self._check_fitted()
        return self._map(lambda block: self._point(self.trees_.walk(block)), X, self._point_width)

    def predict_density(self, X: ArrayLike) -> np.ndarray:
        """(rows, *grid_.shape) float32: each cell's probability."""
        X = check_new_features(self, X)
        self.grid_.check_room(len(X))
        return self._map(lambda block: self._density(self.trees_.walk(block)), X, self.grid_.size)

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> np.ndarray:
        """Each target's quantiles at the levels `q`, from 0 to 1: the shape of `predict`, then the shape of `q`."""
        self._check_fitted()
        levels, width = check_levels(q), 0 if self.leaves_.is_exact else self.grid_.size
        result = self._map(lambda block: self._quantiles(self.trees_.walk(block), levels), X, width + len(levels))
        return result.reshape(len(result), *self.target_shape_, *np.shape(q))

    @needs_labels
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): each label's probability."""
        return self._map(lambda block: self.shares_.predict(self.trees_, block), X, len(self.classes_))

    def predict_label(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable label."""
        self._check_labelled()
        best = self._map(lambda block: self.shares_.predict(self.trees_, block).argmax(1), X, len(self.classes_))
        return self.classes_[best]

    def predict_posterior(self, X: ArrayLike) -> Posterior:
        """Densities and label probabilities together, for credible regions, likelihoods and samples."""
        X = check_new_features(self, X)
        if len(X) <= 64:
            return self._posterior(self.trees_.walk(X))
        density = self.predict_density(X)
        return Posterior(self.grid_, density, self.predict_proba(X) if hasattr(self, "shares_") else None)

    def oob_posterior(self, X: ArrayLike, rows: Any) -> Posterior:
        """The out-of-bag posterior of the training rows numbered `rows`, whose features are X. NaN if no tree votes."""
        return self._posterior(self._oob_leaves(check_new_features(self, X), rows))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared of `predict`."""
        return r_squared(y, self.predict(X), sample_weight, self.grid_.periods)

    def _choose_grid(self, y: np.ndarray, periods: np.ndarray) -> Grid:
        margin = None if self.bandwidth is None else 2 * np.asarray(self.bandwidth, float)
        require(
            margin is None or (margin.size in (1, y.shape[1]) and all_within(margin, 0, np.inf)),
            f"bandwidth must be one number from 0, or one for each target, not {self.bandwidth!r}",
        )
        grid = Grid.covering(y, self.cell_size, margin, periods) if self.grid is None else self.grid
        require(isinstance(grid, Grid) and len(grid.shape) == y.shape[1], f"grid must be a Grid of {y.shape[1]} axes")
        require(
            np.allclose(grid.periods[periods > 0], periods[periods > 0]),
            "a circular target needs a grid axis that is one period long, with circular=True",
        )
        return grid

    @property
    def _point_width(self) -> int:
        return len(self.grid_.shape) if self.leaves_.is_exact and self.point != "mode" else self.grid_.size

    def _point(self, leaves: np.ndarray) -> np.ndarray:
        if self.point == "median":
            points = self._quantiles(leaves, np.array([0.5]))
        elif self.point == "mean" and self.leaves_.is_exact:
            points = _forest.average_vectors(leaves, self.leaves_.means)
        else:
            points = self.grid_.point(self._density(leaves), self.point)
        return points.reshape(len(leaves), *self.target_shape_)

    def _quantiles(self, leaves: np.ndarray, levels: np.ndarray) -> np.ndarray:
        if self.leaves_.is_exact:
            return self.leaves_.quantiles(leaves, levels)
        return self.grid_.quantiles(self._density(leaves), levels)

    def _density(self, leaves: np.ndarray) -> np.ndarray:
        return self.grid_.smooth(self.leaves_.cells.average(leaves), self.bandwidth_)

    def _posterior(self, leaves: np.ndarray) -> Posterior:
        self.grid_.check_room(len(leaves))
        proba = self.shares_.average(leaves) if hasattr(self, "shares_") else None
        return Posterior(self.grid_, self._density(leaves), proba)

    def _describe_leaf(self, leaf: int) -> str:
        quartiles = self._quantiles(np.array([[leaf]], np.int32), np.array([0.25, 0.5, 0.75]))[0]
        text = ", ".join(f"{median:.4g} ({low:.4g} to {high:.4g})" for low, median, high in quartiles)
        return f"{text}; {describe_shares(self.shares_, self.classes_, leaf)}" if hasattr(self, "shares_") else text

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self.leaves_, TargetLists) and len(self.leaves_.lists) == self.trees_.n_leaves, "bad leaves")
        require(self.leaves_.grid == self.grid_ and self.point in POINTS, "bad grid")
        require((self.target_shape_ or (1,)) == (len(self.grid_.shape),), "bad shape of the targets")
        require(len(self.bandwidth_) == len(self.grid_.shape) and min(self.bandwidth_) >= 0, "bad bandwidth")
        if hasattr(self, "shares_") or hasattr(self, "classes_"):
            check_shares(self.shares_, self.classes_, self.trees_.n_leaves)
