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
    """Experts trained in stages, each on the rows that those before it get wrong, and mixed by learned weights.

    Parameters
    ----------
    expert : estimator, optional
        `DensityForest()` by default. Any learner with `fit` will do. One with `predict_density` regresses, on its
        `grid_` or on `grid`. One with only `predict_proba` makes this a classifier.
    n_stages : int
        The most stages. Training ends sooner when too few rows are hard.
    threshold : float, optional
        A row is hard when its Euclidean error, in the targets' units, is above this, or its label is wrong. By default,
        when its error is above the first expert's mean absolute error, with each target measured by its own.
    prior_width : float, optional
        The standard deviation of the Gaussian around a true target that the mixture should match; `threshold / 2`.
    point : "median", "mode" or "mean", optional
        What `predict` returns; by default as the expert does.
    out_of_bag : bool
        Whether our forests are judged on rows that they did not see, and only stages that clearly help there are kept.
        Without it, as in the paper, they are judged on their own training rows, which deep trees know by heart.
    weights_regressor : ForestRegressor, optional
    grid : Grid, optional
        For an expert that has no `grid_`. It is passed to one that has a `grid` parameter.
    oob_score, n_jobs, random_state, verbose
        As for a forest. They are passed to the experts; without `random_state`, the expert's own is used.

    Attributes
    ----------
    experts_ : list
    weights_regressor_ : ForestRegressor, or None if there is one expert
    stage_sizes_ : list of int
        The rows that each expert learned from.
    grid_, classes_, oob_prediction_, oob_decision_function_, oob_score_
        As for a forest.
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
        """The paper's recipe, for two angles in degrees. Keywords change this estimator's parameters."""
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
        """Train the stages. The arguments are those of `DensityForest.fit`; in a classifier, `y` has the labels."""
        template = DensityForest() if self.expert is None else self.expert
        has_bags = isinstance(template, Forest) and (template.bootstrap or template.max_samples is not None)
        prunes = has_bags and self.out_of_bag
        with_bags = prunes or self.oob_score
        self._check_parameters(template, has_bags, with_bags)
        data = TrainingSet.checked(X, y, sample_weight, labels, groups, extras, self._task == "classifier")
        random_state = getattr(template, "random_state", None) if self.random_state is None else self.random_state
        regressor_seed, *seeds = (seed % 2**32 for seed in draw_seeds(random_state, 1 + self.n_stages))
        if prunes and isinstance(random_state, int):
            seeds[0] = random_state  # so that one stage is the very forest that the expert would be alone

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*in every tree's bag")  # one expert may abstain where others vote
            stages, evaluator = self._train_stages(template, data, seeds, with_bags)
            finished = (
                self._learn_weights(stage, evaluator, regressor_seed, with_bags)
                for stage in (stages if prunes else stages[-1:])
            )
            best = _last_that_helps(finished, data)

        is_alone = len(best.experts) == 1 and isinstance(template, DensityForest)
        calibration = None
        if best.out_of_bag and data.y is not None and not is_alone:
            calibration = evaluator.calibrate(best.experts, best.out_of_bag.weights)
        parts = best.experts, best.weights_regressor, evaluator.grid, evaluator.point, data.classes
        model = Mixture(data.table.columns, *parts, () if data.y is None else data.y.shape[1:], is_alone, calibration)
        figures = _oob_figures(best.out_of_bag, evaluator) if self.oob_score and best.out_of_bag else {}
        return self._set_fitted(model_=model, stage_sizes_=best.sizes, **figures)

    def _train_stages(
        self, template: Any, data: TrainingSet, seeds: list[int], with_bags: bool
    ) -> tuple[list[_Stage], Evaluator]:
        """The loop of algorithm 1. Returns the mixture after each stage."""
        shared = self._shared_parameters(template, with_bags)
        experts: list[Any] = []
        sizes, stages = [], []
        hard = data.weights > 0
        for seed in seeds:
            experts.append(fit_expert(template, data, hard, random_state=seed, **shared))
            sizes.append(int(hard.sum()))
            if len(experts) == 1:
                shared |= _inherited(experts[0])
                evaluator = self._evaluator(experts[0], data)
            mixture = evaluator.evaluate(experts, self.out_of_bag)  # marginalized by each row's optimal weights
            stages.append(_Stage(experts.copy(), sizes.copy(), mixture))
            hard = (data.weights > 0) & ((mixture.errors > 1) | (mixture.is_wrong > 0))
            if not can_learn(experts[0], data, hard):
                break
        return stages, evaluator

    def _learn_weights(self, stage: _Stage, evaluator: Evaluator, seed: int, with_bags: bool) -> _Stage:
        """The last step of algorithm 1: a regressor learns the optimal weights. Then evaluate the whole out of bag."""
        data, regressor, weights = evaluator.data, None, None
        if len(stage.experts) > 1:
            default = ForestRegressor(min_samples_leaf=10, max_features=1 / 3)
            regressor = clone(default if self.weights_regressor is None else self.weights_regressor)
            regressor.set_params(random_state=seed, n_jobs=self.n_jobs, verbose=self.verbose, oob_score=with_bags)
            is_evaluated = ~np.isnan(stage.optimal.losses)
            regressor.fit(data.table, stage.optimal.weights, data.weights * is_evaluated, groups=data.groups)
            weights = vars(regressor).pop("oob_prediction_", None)
        out_of_bag = evaluator.evaluate(stage.experts, True, weights) if with_bags else None
        return replace(stage, weights_regressor=regressor, out_of_bag=out_of_bag)

    def _check_parameters(self, template: Any, has_bags: bool, with_bags: bool) -> None:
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
            getattr(self.weights_regressor, "bootstrap", True) or not with_bags,
            "stages are judged out of bag, so weights_regressor needs bootstrap=True",
        )
        require(self.threshold is None or self.threshold > 0, f"threshold must be positive, not {self.threshold!r}")
        check_count(self.n_stages, "n_stages", 1)

    def _shared_parameters(self, template: Any, with_bags: bool) -> dict[str, Any]:
        """What every expert takes from this estimator."""
        shared: dict[str, Any] = {}
        if isinstance(template, Forest):
            shared |= {"n_jobs": self.n_jobs, "verbose": self.verbose}
        if with_bags:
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
            tolerance = np.maximum(mean, grid.typical_step) * len(mean) ** 0.5
        return replace(evaluator, tolerance=tolerance, prior_width=self.prior_width or tolerance / 2)


def _inherited(first: Any) -> dict[str, Any]:
    """The first expert fixes the grid, the smoothing and the trees' settings for all."""
    found = {name: getattr(first, f"{name}_") for name in ("grid", "bandwidth") if hasattr(first, f"{name}_")}
    return found | getattr(first, "chosen_params_", {})


def _last_that_helps(stages: Iterator[_Stage], data: TrainingSet) -> _Stage:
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


def _oob_figures(evaluation: Evaluation, evaluator: Evaluator) -> dict[str, Any]:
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
