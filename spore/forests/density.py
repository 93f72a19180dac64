"""A forest whose leaves hold whole distributions: of one or more targets, and of a label beside them."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cache, cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.checks import all_within, check_choice, check_forest_targets, check_labels, check_weights
from spore.columns import Table, read_table
from spore.criteria import Entropy, GaussianEntropy, Mixed, Targets, as_criterion
from spore.estimator import derived, needs_labels
from spore.forests.bandwidth import choose_bandwidth
from spore.forests.base import Forest, weights_of_voted
from spore.forests.calibration import Calibration, check_interval, measure_coverage, sample_rows
from spore.forests.density_model import DensityModel
from spore.forests.docstrings import lists_inherited
from spore.forests.grid import POINTS, Grid, check_levels
from spore.forests.posterior import Posterior
from spore.forests.scores import r_squared
from spore.forests.target_lists import TargetLists
from spore.forests.tuning import (
    MAX_TRIAL_ROWS,
    N_TRIAL_TREES,
    Settings,
    choose_settings,
    out_of_bag_crps,
    with_settings,
)
from spore.forests.uneven_grid import fit_grid
from spore.stored import require
from spore.trees.bagging import draw_seeds
from spore.trees.growing import ForestGrower, join_lists, leaf_lists
from spore.trees.leaves import LeafLists
from spore.trees.model import Model
from spore.trees.structure import Trees
from spore.trees.training import TrainingData


@dataclass(frozen=True)
class _FitArguments:
    """The arguments of `fit`, on which several forests are grown."""

    table: Table
    y: np.ndarray
    codes: np.ndarray | None
    sample_weight: ArrayLike | None
    groups: ArrayLike | None
    extras: Any

    @cached_property
    def thinned(self) -> _FitArguments:
        """The same, with few enough rows for trials."""
        kept = np.flatnonzero(check_weights(self.sample_weight, len(self.y)))
        if len(kept) <= MAX_TRIAL_ROWS:
            return self
        is_kept = np.zeros(len(self.y))
        is_kept[kept[np.argsort(_forest.random_fractions(0, len(kept)), kind="stable")[:MAX_TRIAL_ROWS]]] = 1
        return replace(
            self,
            sample_weight=is_kept if self.sample_weight is None else is_kept * np.asarray(self.sample_weight, float),
        )

    def grow(self, forest: Any) -> tuple[ForestGrower, Targets, Trees, LeafLists]:
        """With the parameters of `forest`. The leaves list their rows among the targets."""
        grower = ForestGrower(forest, self.table, self.sample_weight, self.groups, holds_out=True)
        targets, rows = (
            grower.targets(self.y, self.codes, self.extras),
            np.arange(len(grower.sampling.weights), dtype=np.int32),
        )
        trees, lists = grower.grow(as_criterion(forest.criterion), targets, partial(leaf_lists, width=len(rows)), rows)
        return grower, targets, trees, join_lists(lists, len(rows))

    def crps(self, forest: Any) -> np.ndarray:
        """Out of bag, of a forest with these parameters."""
        grower, targets, trees, lists = self.grow(forest)
        leaves = TrainingData(Model(trees), self.table.values, grower.sampling).oob_leaves(np.arange(len(targets.y)))
        return out_of_bag_crps(
            lists, leaves, targets.y, grower.sampling.weights, as_criterion(forest.criterion).periods(targets)
        )


def _for_each_axis(values: Any, grid: Grid) -> tuple[float, ...]:
    return tuple(np.broadcast_to(values, len(grid.shape)).astype(float).tolist())


@lists_inherited
@dataclass(eq=False, repr=False)
class DensityForest(Forest, kind="density_forest"):
    """A random forest that predicts a density over its targets, and a label if it is given one.

    If `max_features` or `min_samples_leaf` is "auto", a few trial trees choose every setting that is "auto", by their
    continuous ranked probability score out of bag. Otherwise "auto" means 2 for `min_samples_split`, and "axis" for
    `split`.

    Parameters
    ----------
    criterion : str, spore.criteria.Criterion or None, default=None
        What a split is worth. None is `GaussianEntropy()`, and with labels `Mixed(GaussianEntropy(), Entropy())`. For
        one target without labels, the trial trees may choose `Variance()`.
    min_samples_split : int, float or "auto", default="auto"
        The fewest distinct rows in a node that is split. A float is a share of all rows.
    min_samples_leaf : int, float or "auto", default="auto"
        The fewest distinct rows in a leaf. A float is a share of all rows.
    max_features : int, float, "sqrt", "log2", "auto" or None, default="auto"
        The features tried at a node: a number, a share, a function of their number, or all.
    split : "axis", "oblique", "random" or "auto", default="auto"
        With "oblique", a node also tries directions that it fits by ridge regression. With "random", it tries one
        random threshold for each feature, as extremely randomized trees do.
    grid : Grid or None, default=None
        Where densities are given. By default its cells follow the training targets: their bounds, their skew, whole
        numbers, and single values that are common, such as 0.
    cell_size : float, one for each target, or None, default=None
        In the targets' units. With this or a `bandwidth`, the default grid has equal cells.
    bandwidth : float, one for each target, or None, default=None
        The standard deviation of the Gaussian that smooths a density. By default it is the width that makes the
        training targets likeliest out of bag, among those that hardly widen a density. Without bags it is 1.5 cells.
    point : "median", "mode" or "mean", default="median"
        What `predict` returns.
    snap : bool, default=False
        Whether leaves keep grid cells in place of training targets. The model is smaller and holds no training
        data, but means and quantiles are then read from the smoothed density.

    Attributes
    ----------
    grid_ : Grid
        The cells of its densities.
    bandwidth_ : tuple of float
        The bandwidth for each target.
    leaves_ : TargetLists
        The training targets in each leaf.
    chosen_params_ : dict
        The values that took the place of "auto", and of the default criterion.
    classes_ : ndarray of shape (classes,)
        With labels: those labels, sorted.
    shares_ : LeafLists
        With labels: each leaf's distribution over `classes_`.
    oob_prediction_ : ndarray of the shape of y
        With `oob_score`: each training row's point, by the trees that did not see it.
    oob_score_ : float
        With `oob_score`: their R squared.
    oob_decision_function_ : ndarray of shape (rows, classes)
        With `oob_score` and labels: each training row's label probabilities, likewise.

    Examples
    --------
    >>> import numpy as np, spore
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(size=(2000, 1))
    >>> forest = spore.DensityForest(random_state=0).fit(X, rng.normal(10, 2 * X[:, 0]))
    >>> forest.predict_interval([[0.02], [0.6]], 0.9).round()
    array([[10., 10.],
           [ 8., 12.]])
    """

    _: KW_ONLY
    min_samples_split: int | float | str = "auto"  # type: ignore[assignment]
    min_samples_leaf: int | float | str = "auto"  # type: ignore[assignment]
    max_features: int | float | str | None = "auto"
    split: str = "auto"
    grid: Grid | None = None
    cell_size: Any = None
    bandwidth: Any = None
    point: str = "median"
    snap: bool = False

    chosen_params_: dict[str, Any] = field(init=False)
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
        """Grow the forest.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, features)
            NaN is a missing value. A frame may have columns of text, categories and dates.
        y : array of shape (rows,) or (rows, targets)
            The targets.
        sample_weight : array of shape (rows,), optional
            Under a bootstrap, each row's chance of being drawn. Otherwise its weight within the trees.
        labels : array of shape (rows,), optional
            A class for each row, which the forest learns beside the targets.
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
        X = table.values
        y = check_forest_targets(y, len(X))
        classes, codes = (None, None) if labels is None else check_labels(labels, len(X), "labels")
        check_choice(self.point, "point", POINTS)
        data = _FitArguments(table, y, codes, sample_weight, groups, extras)
        chosen = self._choose_settings(data)
        grower, targets, trees, lists = data.grow(with_settings(self, **chosen))
        grid = self._choose_grid(targets.y, as_criterion(chosen["criterion"]).periods(targets))
        leaves = TargetLists(lists, targets.y.copy(), grid)
        model = DensityModel(
            trees,
            TargetLists(leaves.cells, None, grid) if self.snap else leaves,
            _for_each_axis(1.5 * grid.typical_step if self.bandwidth is None else self.bandwidth, grid),
            y.shape[1:],
            classes,
            None if classes is None else lists.regroup(targets.labels, len(classes)),
            bags=grower.sampling.bags if self.oob_score else None,
        )
        if grower.sampling.bags is not None:
            model = self._calibrate(TrainingData(model, X, grower.sampling), targets.y)
        fitted: dict[str, Any] = {
            "model_": model,
            "feature_importances_": trees.importances(),
            "chosen_params_": {name: value for name, value in chosen.items() if value is not getattr(self, name)},
        }
        if self.oob_score:
            points = model.map_oob(partial(model.point, kind=self.point), X, self.n_jobs, model.point_width(self.point))
            score = self._score_oob(
                y, points, weights_of_voted(points, sample_weight), partial(r_squared, periods=grid.periods)
            )
            fitted |= {"oob_prediction_": points, "oob_score_": score}
            if model.shares is not None:
                fitted["oob_decision_function_"] = model.map_oob(
                    model.shares.average, X, self.n_jobs, model.shares.width
                )
        return self._set_fitted(**fitted, _training=TrainingData(model, X, grower.sampling))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict one value for each target.

        Returns
        -------
        y : ndarray of shape (rows,) or (rows, targets), as in `fit`
            The posterior's median, mode or mean, as `point` says.
        """
        model, X = self._read(X)
        return model.predict(X, self.point, self.n_jobs)

    def predict_density(self, X: ArrayLike) -> np.ndarray:
        """Predict the targets' joint distribution.

        Returns
        -------
        density : float32 ndarray of shape (rows, *grid_.shape)
            Each cell's probability.
        """
        return self._density(*self._read(X))

    def predict_quantiles(self, X: ArrayLike, q: ArrayLike) -> np.ndarray:
        """Predict each target's quantiles at the levels `q`, from 0 to 1.

        Returns
        -------
        quantiles : ndarray
            It has the shape of `predict`, and then the shape of `q`.
        """
        (model, X), levels = self._read(X), check_levels(q)
        return model.predict_quantiles(X, levels, self.n_jobs).reshape(len(X), *model.target_shape, *np.shape(q))

    def predict_interval(self, X: ArrayLike, level: float = 0.9) -> np.ndarray:
        """Predict where each new target falls with the probability `level`.

        An interval lies between two quantiles, which are chosen so that such intervals held that share of the training
        targets out of bag.

        Returns
        -------
        ends : ndarray of shape (rows, 2) or (rows, targets, 2)
            On a circle, an interval runs upwards from its first end.
        """
        model, X = self._read(X)
        quantiles = partial(model.predict_quantiles, X, n_jobs=self.n_jobs)
        ends = check_interval(model.calibration, level).intervals(quantiles, level, model.grid)
        return ends.reshape(len(X), *model.target_shape, 2)

    @needs_labels
    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict each label's probability, after a fit with `labels`.

        Returns
        -------
        proba : ndarray of shape (rows, classes)
            In the order of `classes_`.
        """
        model, X = self._read(X)
        return model.predict_proba(X, self.n_jobs)

    def predict_label(self, X: ArrayLike) -> np.ndarray:
        """Predict the label, after a fit with `labels`.

        Returns
        -------
        labels : ndarray of shape (rows,)
            The most probable one.
        """
        self._check_labelled()
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def predict_posterior(self, X: ArrayLike) -> Posterior:
        """Predict densities and label probabilities together.

        Returns
        -------
        posterior : Posterior
            It gives credible regions, likelihoods and samples.
        """
        model, X = self._read(X)
        if len(X) <= 64:
            return model.posterior(model.predictor.walk(X))
        proba = None if model.shares is None else model.predict_proba(X, self.n_jobs)
        return Posterior(model.grid, self._density(model, X), proba)

    def oob_quantiles(self, q: ArrayLike) -> np.ndarray:
        """Predict each training row's quantiles, by the trees that did not see it.

        Returns
        -------
        quantiles : ndarray, as from `predict_quantiles`
            NaN for a row that all trees saw.
        """
        training, levels = self._fitted_training(), check_levels(q)
        model = training.model
        width = len(levels) + model.point_width("median")
        result = training.map_oob(partial(model.quantiles, levels=levels), self.n_jobs, width)
        return result.reshape(len(result), *model.target_shape, *np.shape(q))

    def oob_posterior(self, X: ArrayLike | None = None, rows: Any = None) -> Posterior:
        """Predict training rows' posteriors, by the trees that did not see them.

        Parameters
        ----------
        X : table, optional
            The features of those rows, which a pickled forest no longer has. It needs a fit with `oob_score`.
        rows : array of int, optional
            Their numbers among the training rows. By default all.

        Returns
        -------
        posterior : Posterior
            As from `predict_posterior`.
        """
        if X is not None:
            model, X = self._read(X)
            return model.posterior(model.oob_leaves(X, np.arange(len(X)) if rows is None else rows))
        training = self._fitted_training()
        leaves = training.map_oob(np.asarray, self.n_jobs, 0)
        return training.model.posterior(leaves if rows is None else leaves[rows])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for X against `y`.

        Returns
        -------
        score : float
            R squared.
        """
        model, X = self._read(X)
        return r_squared(y, model.predict(X, self.point, self.n_jobs), sample_weight, model.grid.periods)

    def _density(self, model: DensityModel, X: np.ndarray) -> np.ndarray:
        model.grid.check_room(len(X))
        return model.map_leaves(model.density, X, self.n_jobs, model.grid.size)

    def _choose_settings(self, data: _FitArguments) -> Settings:
        criterion = self.criterion
        if criterion is None and data.codes is not None:
            criterion = Mixed(GaussianEntropy(), Entropy())
        elif criterion is None and data.y.ndim == 2:
            criterion = GaussianEntropy()  # the variance would heed only the target of the largest numbers

        @cache
        def trial_seed() -> int:
            return draw_seeds(self.random_state, 1)[0]

        def try_settings(settings: Settings) -> np.ndarray:
            trial = {
                "n_estimators": N_TRIAL_TREES,
                "bootstrap": self.bootstrap or self.max_samples is None,
                "random_state": trial_seed(),
                "verbose": 0,
            }
            return data.thinned.crps(with_settings(self, **settings, **trial))

        return choose_settings(self, criterion, try_settings)

    def _calibrate(self, training: TrainingData, y: np.ndarray) -> DensityModel:
        """Choose the bandwidth, and measure the intervals, on a sample of the rows out of bag."""
        model = training.model
        sample = sample_rows(len(y), model.point_width("median"))
        leaves, y, weights = training.oob_leaves(sample), y[sample], training.sampling.weights[sample]
        if self.bandwidth is None:
            few = sample_rows(len(y), model.grid.size, 256)
            bandwidth = choose_bandwidth(model.leaves.cells.average(leaves[few]), y[few], weights[few], model.grid)
            model = replace(model, bandwidth=_for_each_axis(bandwidth, model.grid))
        # Fewer trees vote out of bag than in use, which costs coverage in proportion to one over their number.
        # Half of them show how much.
        full, half = (
            measure_coverage(partial(model.quantiles, np.ascontiguousarray(votes)), y, weights, model.grid)
            for votes in (leaves, leaves[:, : (leaves.shape[1] + 1) // 2])
        )
        coverage = full + (full - half) * np.mean(leaves < 0)
        return replace(model, calibration=Calibration.from_coverage(coverage))

    def _choose_grid(self, y: np.ndarray, periods: np.ndarray) -> Grid:
        if self.grid is None and self.cell_size is None and self.bandwidth is None:
            return fit_grid(y, periods)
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
