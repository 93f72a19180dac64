"""SPORE: staged probabilistic regression (Asad and Slabaugh, 2017, algorithm 1)."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_choice, check_count, number_values
from spore.criteria import Entropy, GaussianEntropy, Mixed
from spore.estimator import clone
from spore.forests import DensityForest, Forest, ForestRegressor, Grid
from spore.forests.base import weights_of_voted
from spore.forests.grid import POINTS
from spore.forests.scores import accuracy, r_squared
from spore.methods.evaluation import Evaluation, Evaluator
from spore.methods.experts import TrainingSet, can_learn, fit_expert
from spore.methods.mixture import Mixture, MixtureEstimator
from spore.stored import require
from spore.trees.bagging import draw_seeds


@dataclass(frozen=True)
class _Stage:
    """The mixture after some stage."""

    experts: list[Any]
    sizes: list[int]  # the rows that each expert learned from
    optimal: Evaluation  # under each row's optimal weights
    weights_regressor: ForestRegressor | None = None
    out_of_bag: Evaluation | None = None  # under predicted weights, as in use


@dataclass(eq=False, repr=False)
class StagedForest(MixtureEstimator, kind="staged_forest"):
    """A mixture of experts, each trained on the rows that the ones before it get wrong.

    This is SPORE, the staged probabilistic regression of Asad and Slabaugh (2017). For each training row it finds the
    mixture of the experts' posteriors that is closest to the truth, and a regressor learns to predict those weights.

    Parameters
    ----------
    expert : estimator, optional
        The learner that each stage copies, `DensityForest()` by default. If it has `predict_density`, the stages
        regress. If it has only `predict_proba`, they classify.
    n_stages : int, default=5
        The largest number of stages. Training ends sooner when too few rows are hard.
    threshold : float, optional
        A row is hard if its Euclidean error, in the targets' units, is above this, or if its label is wrong. By
        default each target's error is measured against the first expert's mean absolute error on that target.
    prior_width : float, optional
        The standard deviation of the Gaussian around the true target that the mixture should match. By default it is
        half the threshold.
    point : {"median", "mode", "mean"}, optional
        The summary of the posterior that `predict` returns. By default it is the expert's, or else the median.
    out_of_bag : bool, default=True
        Whether spore's forests are evaluated on rows that they did not see, so that only stages that clearly help are
        kept. If False, as in the paper, they are evaluated on their own training rows and every stage is kept.
    weights_regressor : ForestRegressor, optional
        The forest that learns the experts' weights. By default it has leaves of 10 rows, and tries a third of the
        features at a node.
    grid : Grid, optional
        The cells of the expert's densities, for an expert that has no `grid_`. It is also passed to an expert that
        has a `grid` parameter.
    oob_score : bool, default=False
        Whether to set the out-of-bag attributes. The expert must be one of spore's forests, with `bootstrap`.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses every core, and None uses one.
    random_state : int, NumPy generator or None, default=None
        The seed of all stages. By default it is the expert's own.
    verbose : int, default=0
        Whether to show progress bars on a terminal.

    Attributes
    ----------
    experts_ : list
        The fitted expert of each stage that was kept.
    weights_regressor_ : ForestRegressor or None
        The fitted regressor of the weights, or None if there is only one expert.
    stage_sizes_ : list of int
        The number of rows that each expert learned from.
    grid_ : Grid or None
        The cells of the densities, or None in a classifier.
    classes_ : array of shape (classes,)
        The sorted labels, if there were any.
    oob_prediction_, oob_decision_function_, oob_score_
        With `oob_score`: the training rows' out-of-bag points and label probabilities, and the R squared of the
        points, or in a classifier the accuracy.

    Examples
    --------
    Stages let a linear classifier follow a bent boundary.

    >>> import numpy as np, spore
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    >>> y = X[:, 1] > 2 * abs(X[:, 0]) - 1
    >>> staged = spore.StagedForest(LogisticRegression(), random_state=0).fit(X[:400], y[:400])
    >>> staged.score(X[400:], y[400:]) > staged.experts_[0].score(X[400:], y[400:])
    True
    """

    expert: Any = None
    n_stages: int = 5
    threshold: float | None = None
    _: KW_ONLY
    prior_width: float | None = None
    point: str | None = None
    out_of_bag: bool = True
    weights_regressor: ForestRegressor | None = None
    grid: Grid | None = None
    oob_score: bool = False
    n_jobs: int | None = -1
    random_state: Any = None
    verbose: int = 0

    stage_sizes_: list[int] = field(init=False)
    oob_prediction_: np.ndarray = field(init=False)
    oob_decision_function_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    @classmethod
    def paper(cls, **parameters: Any) -> Self:
        """Return an unfitted estimator with the paper's settings, which are for two angles in degrees.

        Keywords change its parameters, as in `set_params`.
        """
        shape: dict[str, Any] = {"max_depth": 10, "min_samples_leaf": 20, "max_features": 1, "max_bins": 255}
        criterion = Mixed(GaussianEntropy(), Entropy(), p_regression=0.9)
        shape |= {"min_samples_split": 2, "split": "axis"}
        expert = DensityForest(100, criterion=criterion, **shape, cell_size=2.0, bandwidth=3.0, point="mode", snap=True)
        staged = cls(expert, 5, 6.0, prior_width=3.0, out_of_bag=False, weights_regressor=ForestRegressor(100, **shape))
        return staged.set_params(**parameters)

    @property
    def _task(self) -> str:  # type: ignore[override]
        return "regressor" if self.expert is None or hasattr(self.expert, "predict_density") else "classifier"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Train the stages.

        Parameters
        ----------
        X : array or data frame of shape (rows, features)
        y : array of shape (rows,) or (rows, targets)
            The targets. In a classifier, the labels.
        sample_weight : array of shape (rows,), optional
        labels : array of shape (rows,), optional
            A class for each row, which is learned beside the targets.
        groups : array of shape (rows,), optional
            Rows of one group go in or out of a tree's bag together.
        extras : array or dict of arrays, optional
            Values for each row, which are passed to the expert's criterion.

        Returns
        -------
        self : StagedForest
        """
        template = DensityForest() if self.expert is None else self.expert
        has_bags = isinstance(template, Forest) and (template.bootstrap or template.max_samples is not None)
        selects_stages = has_bags and self.out_of_bag
        needs_oob = selects_stages or self.oob_score
        self._check_parameters(template, has_bags, needs_oob)
        data = TrainingSet.checked(X, y, sample_weight, labels, groups, extras, self._task == "classifier")
        random_state = getattr(template, "random_state", None) if self.random_state is None else self.random_state
        # Other libraries' experts take seeds of at most 32 bits.
        regressor_seed, *seeds = (seed % 2**32 for seed in draw_seeds(random_state, 1 + self.n_stages))
        if selects_stages and isinstance(random_state, int):
            seeds[0] = random_state  # so that one stage is the very forest that the expert would be alone

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*in every tree's bag")  # one expert may abstain where others vote
            stages, evaluator = self._train_stages(template, data, seeds, needs_oob)
            # A generator, so that no regressor is fitted for the stages after the selection has stopped.
            finished = (
                self._learn_weights(stage, evaluator, regressor_seed, needs_oob)
                for stage in (stages if selects_stages else stages[-1:])
            )
            best = _select_stage(finished, data)

        is_alone = len(best.experts) == 1 and isinstance(template, DensityForest)
        calibration = None
        if best.out_of_bag and data.y is not None and not is_alone:
            calibration = evaluator.calibrate(best.experts, best.out_of_bag.weights)
        parts = best.experts, best.weights_regressor, evaluator.grid, evaluator.point, data.classes
        model = Mixture(data.table.columns, *parts, () if data.y is None else data.y.shape[1:], is_alone, calibration)
        figures = _oob_attributes(best.out_of_bag, evaluator) if self.oob_score and best.out_of_bag else {}
        return self._set_fitted(model_=model, stage_sizes_=best.sizes, **figures)

    def _train_stages(
        self, template: Any, data: TrainingSet, seeds: list[int], needs_oob: bool
    ) -> tuple[list[_Stage], Evaluator]:
        """The loop of algorithm 1. Returns the mixture after each stage."""
        shared = self._shared_parameters(template, needs_oob)
        experts: list[Any] = []
        sizes, stages = [], []
        hard = data.weights > 0
        for seed in seeds:
            experts.append(fit_expert(template, data, hard, random_state=seed, **shared))
            sizes.append(int(hard.sum()))
            if len(experts) == 1:
                shared |= _inherited_parameters(experts[0])
                evaluator = self._evaluator(experts[0], data)
            mixture = evaluator.evaluate(experts, self.out_of_bag)  # marginalized by each row's optimal weights
            stages.append(_Stage(experts.copy(), sizes.copy(), mixture))
            # Errors are in units of the threshold.
            hard = (data.weights > 0) & ((mixture.errors > 1) | (mixture.is_wrong > 0))
            if not can_learn(experts[0], data, hard):
                break
        return stages, evaluator

    def _learn_weights(self, stage: _Stage, evaluator: Evaluator, seed: int, needs_oob: bool) -> _Stage:
        """The last step of algorithm 1: a regressor learns the optimal weights. Then evaluate the whole out of bag."""
        data, regressor, weights = evaluator.data, None, None
        if len(stage.experts) > 1:
            default = ForestRegressor(min_samples_leaf=10, max_features=1 / 3)
            regressor = clone(default if self.weights_regressor is None else self.weights_regressor)
            regressor.set_params(random_state=seed, n_jobs=self.n_jobs, verbose=self.verbose, oob_score=needs_oob)
            is_evaluated = ~np.isnan(stage.optimal.losses)
            regressor.fit(data.table, stage.optimal.weights, data.weights * is_evaluated, groups=data.groups)
            weights = vars(regressor).pop("oob_prediction_", None)
        out_of_bag = evaluator.evaluate(stage.experts, True, weights) if needs_oob else None
        return replace(stage, weights_regressor=regressor, out_of_bag=out_of_bag)

    def _check_parameters(self, template: Any, has_bags: bool, needs_oob: bool) -> None:
        require(
            hasattr(template, "predict_density") or hasattr(template, "predict_proba"),
            f"the expert must have predict_density or predict_proba, and a {type(template).__name__} has neither",
        )
        require(
            isinstance(self.weights_regressor, ForestRegressor | None),
            "weights_regressor must be a spore.ForestRegressor",
        )
        require(has_bags or not self.oob_score, "oob_score needs one of spore's forests as the expert, with bootstrap")
        require(
            getattr(self.weights_regressor, "bootstrap", True) or not needs_oob,
            "stages are judged out of bag, so weights_regressor needs bootstrap=True",
        )
        require(self.threshold is None or self.threshold > 0, f"threshold must be positive, not {self.threshold!r}")
        check_count(self.n_stages, "n_stages", 1)

    def _shared_parameters(self, template: Any, needs_oob: bool) -> dict[str, Any]:
        """What every expert takes from this estimator."""
        shared: dict[str, Any] = {}
        if isinstance(template, Forest):
            shared |= {"n_jobs": self.n_jobs, "verbose": self.verbose}
        if needs_oob:
            shared["oob_score"] = True
        if self.grid is not None:
            shared["grid"] = self.grid
        return shared

    def _evaluator(self, first: Any, data: TrainingSet) -> Evaluator:
        point = self.point or getattr(first, "point", "median")
        check_choice(point, "point", POINTS)
        if data.y is None:
            return Evaluator(data, None, point, self.n_jobs)
        grid: Any = getattr(first, "grid_", self.grid)
        require(isinstance(grid, Grid), "the expert has no grid_: pass its densities' spore.Grid as grid")
        evaluator = Evaluator(data, grid, point, self.n_jobs)
        tolerance: Any = self.threshold
        if tolerance is None:
            points = evaluator.evaluate([first], self.out_of_bag).points
            errors = np.abs(grid.difference(points, data.y.reshape(points.shape)))
            weights = data.weights[:, None] * ~np.isnan(errors)
            mean = (weights * np.nan_to_num(errors)).sum(0) / np.maximum(weights.sum(0), 1e-300)
            # A row that has the mean error in each of d targets is then exactly at the threshold.
            tolerance = np.maximum(mean, grid.typical_step) * len(mean) ** 0.5
        return replace(evaluator, tolerance=tolerance, prior_width=self.prior_width or tolerance / 2)


def _inherited_parameters(first: Any) -> dict[str, Any]:
    """The first expert fixes the grid, the smoothing and the trees' settings for all."""
    found = {name: getattr(first, f"{name}_") for name in ("grid", "bandwidth") if hasattr(first, f"{name}_")}
    return found | getattr(first, "chosen_params_", {})


def _select_stage(stages: Iterator[_Stage], data: TrainingSet) -> _Stage:
    """Follow the stages while the errors fall out of bag, and keep the last that is clearly better than the first.

    A stage must lower the points' errors by two standard errors, and must not make the whole posterior worse.
    """
    best = first = next(stages)
    lowest = 0.0
    for stage in stages:
        assert first.out_of_bag and stage.out_of_bag
        change, error = _mean_and_error(stage.out_of_bag.losses - first.out_of_bag.losses, data)
        if not change < lowest:
            break
        lowest = change
        if change < -2 * error and _mean_and_error(stage.out_of_bag.scores - first.out_of_bag.scores, data)[0] <= 0:
            best = stage
    return best


def _mean_and_error(values: np.ndarray, data: TrainingSet) -> tuple[float, float]:
    """The weighted mean of the rows' values that are not NaN, and its standard error. A group counts as one draw."""
    weights = data.weights * ~np.isnan(values)
    shares, values = weights / (weights.sum() or 1), np.nan_to_num(values)
    units = np.arange(len(values)) if data.groups is None else number_values(data.groups, len(values), "groups")[1]
    mean = (shares * values).sum()
    return mean, float(np.linalg.norm(np.bincount(units, shares * (values - mean))))


def _oob_attributes(evaluation: Evaluation, evaluator: Evaluator) -> dict[str, Any]:
    data = evaluator.data
    weights = weights_of_voted(evaluation.losses, data.weights)
    figures: dict[str, Any] = {}
    if data.codes is not None:
        figures["oob_decision_function_"] = evaluation.proba
        figures["oob_score_"] = accuracy(data.codes, evaluation.proba.argmax(1), weights)
    if data.y is not None:
        figures["oob_prediction_"] = evaluation.points.reshape(data.y.shape)
        figures["oob_score_"] = r_squared(data.y, evaluation.points, weights, evaluator.grid.periods)
    return figures
