"""A forest whose leaves hold whole distributions: of one or more targets, and of a label beside them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import all_within, check_choice, check_forest_targets, check_labels
from spore.columns import read_table
from spore.criteria import Entropy, GaussianEntropy, Mixed, as_criterion
from spore.estimator import derived, needs_labels
from spore.forests.base import Forest, weights_of_voted
from spore.forests.density_model import DensityModel
from spore.forests.grid import POINTS, Grid, check_levels
from spore.forests.posterior import Posterior
from spore.forests.scores import r_squared
from spore.forests.target_lists import TargetLists, likeliest_bandwidth
from spore.stored import require
from spore.trees.growing import ForestGrower, leaf_lists
from spore.trees.leaves import LeafLists


@dataclass(eq=False, repr=False)
class DensityForest(Forest, kind="density_forest"):
    """A random forest that predicts a density over its targets, and a label if it is given one.

    Beside the parameters of `spore.forests.Forest`:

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

    oob_prediction_: np.ndarray = field(init=False)
    oob_decision_function_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    _task = "regressor"
    _model_kind = DensityModel
    grid_ = derived("model_.grid")
    bandwidth_ = derived("model_.bandwidth")
    leaves_ = derived("model_.leaves")
    classes_ = derived("model_.classes")
    shares_ = derived("model_.shares")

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
        table = read_table(X)
        X = table.values
        y = check_forest_targets(y, len(X))
        classes, codes = (None, None) if labels is None else check_labels(labels, len(X), "labels")
        default = GaussianEntropy() if labels is None else Mixed(GaussianEntropy(), Entropy())
        criterion = as_criterion(default if self.criterion is None else self.criterion)
        check_choice(self.point, "point", POINTS)
        grower = ForestGrower(self, table, sample_weight, groups)
        targets = grower.targets(y, codes, extras)
        grid = self._choose_grid(targets.y, criterion.periods(targets))

        rows = np.arange(len(targets.y), dtype=np.int32)
        trees, parts = grower.grow(criterion, targets, partial(leaf_lists, width=len(rows)), rows)
        lists = LeafLists.join(parts)
        leaves = TargetLists(lists, targets.y.copy(), grid)
        bandwidth = likeliest_bandwidth(grower, trees, leaves, X) if self.bandwidth is None else self.bandwidth
        model = DensityModel(
            trees,
            TargetLists(leaves.cells, None, grid) if self.snap else leaves,
            tuple(np.broadcast_to(bandwidth, len(grid.shape)).astype(float).tolist()),
            y.shape[1:],
            classes,
            None if classes is None else lists.regroup(targets.labels, len(classes)),
            bags=grower.bags if self.oob_score else None,
        )
        fitted: dict[str, Any] = {"model_": model, "feature_importances_": trees.importances()}
        if self.oob_score:
            points = model.map_oob(partial(model.point, kind=self.point), X, self.n_jobs, model.point_width(self.point))
            score = r_squared(y, points, weights_of_voted(points, sample_weight), grid.periods)
            fitted |= {"oob_prediction_": points, "oob_score_": score}
            if model.shares is not None:
                fitted["oob_decision_function_"] = model.map_oob(
                    model.shares.average, X, self.n_jobs, model.shares.width
                )
        return self._set_fitted(**fitted)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, d), as `y` was: the posterior's median, mode or mean, as `point` says."""
        return self._predict(*self._read(X))

    def predict_density(self, X: ArrayLike) -> np.ndarray:
        """(rows, *grid_.shape) float32: each cell's probability."""
        return self._density(*self._read(X))

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> np.ndarray:
        """Each target's quantiles at the levels `q`, from 0 to 1: the shape of `predict`, then the shape of `q`."""
        (model, X), levels = self._read(X), check_levels(q)
        width = len(levels) + (0 if model.leaves.is_exact else model.grid.size)
        result = model.map_leaves(partial(model.quantiles, levels=levels), X, self.n_jobs, width)
        return result.reshape(len(result), *model.target_shape, *np.shape(q))

    @needs_labels
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): each label's probability."""
        model, X = self._read(X)
        return model.predict_proba(X, self.n_jobs)

    def predict_label(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable label."""
        self._check_labelled()
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def predict_posterior(self, X: ArrayLike) -> Posterior:
        """Densities and label probabilities together, for credible regions, likelihoods and samples."""
        model, X = self._read(X)
        if len(X) <= 64:
            return model.posterior(model.predictor.walk(X))
        proba = None if model.shares is None else model.predict_proba(X, self.n_jobs)
        return Posterior(model.grid, self._density(model, X), proba)

    def oob_posterior(self, X: ArrayLike, rows: Any) -> Posterior:
        """The out-of-bag posterior of the training rows numbered `rows`, whose features are X. NaN if no tree votes."""
        model, X = self._read(X)
        return model.posterior(model.oob_leaves(X, rows))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared of `predict`."""
        model, X = self._read(X)
        return r_squared(y, self._predict(model, X), sample_weight, model.grid.periods)

    def _predict(self, model: DensityModel, X: np.ndarray) -> np.ndarray:
        return model.map_leaves(partial(model.point, kind=self.point), X, self.n_jobs, model.point_width(self.point))

    def _density(self, model: DensityModel, X: np.ndarray) -> np.ndarray:
        model.grid.check_room(len(X))
        return model.map_leaves(model.density, X, self.n_jobs, model.grid.size)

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

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.point in POINTS, "bad point estimate")
