"""SPORE: staged probabilistic regression (Asad and Slabaugh, 2017, algorithm 1)."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_choice, check_count
from spore.criteria import Entropy, GaussianEntropy, Mixed
from spore.estimator import clone
from spore.forests import DensityForest, Forest, ForestRegressor, Grid
from spore.forests.base import weights_of_voted
from spore.forests.grid import POINTS
from spore.forests.scores import accuracy, r_squared
from spore.methods.experts import TrainingSet, can_learn, fit_expert
from spore.methods.mixture import Mixture, MixtureEstimator
from spore.methods.review import Review, Reviewer
from spore.stored import require
from spore.trees.bagging import draw_seeds


@dataclass(frozen=True)
class _Stage:
    """The mixture after some stage."""

    experts: list[Any]
    sizes: list[int]  # the rows that each expert learned from
    reviewer: Reviewer
    review: Review  # under each row's optimal weights
    weights_regressor: ForestRegressor | None = None
    oob_review: Review | None = None  # out of bag and under predicted weights, as in use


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
    threshold : float
        A row is hard when its Euclidean error, in the targets' units, is above this, or its label is wrong.
    prior_width : float, optional
        The standard deviation of the Gaussian around a true target that the mixture should match; `threshold / 2`.
    point : "median", "mode" or "mean", optional
        What `predict` returns; by default as the expert does.
    out_of_bag : bool
        Whether our forests are judged on rows that they did not see, and only the stages that help there are kept.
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
    threshold: float = 6.0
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
        has_bags = isinstance(template, Forest) and template.bootstrap
        prunes = has_bags and self.out_of_bag
        with_bags = prunes or self.oob_score
        self._check_parameters(template, has_bags, with_bags)
        data = TrainingSet.checked(X, y, sample_weight, labels, groups, extras, self._task == "classifier")
        random_state = getattr(template, "random_state", None) if self.random_state is None else self.random_state
        regressor_seed, *seeds = (seed % 2**32 for seed in draw_seeds(random_state, 1 + self.n_stages))

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*in every tree's bag")  # one expert may abstain where others vote
            stages = list(self._train_stages(template, data, seeds, with_bags))
            finished = (self._finish(stage, regressor_seed, with_bags) for stage in (stages if prunes else stages[-1:]))
            best = min(finished, key=self._loss)

        grid, point, shape = best.reviewer.grid, best.reviewer.point, () if data.y is None else data.y.shape[1:]
        model = Mixture(data.table.columns, best.experts, best.weights_regressor, grid, point, data.classes, shape)
        figures = _oob_figures(best.oob_review, best.reviewer) if self.oob_score and best.oob_review else {}
        return self._set_fitted(model_=model, stage_sizes_=best.sizes, **figures)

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
        require(self.threshold > 0, f"threshold must be positive, not {self.threshold!r}")
        check_count(self.n_stages, "n_stages", 1)

    def _train_stages(self, template: Any, data: TrainingSet, seeds: list[int], with_bags: bool) -> Iterator[_Stage]:
        shared = self._shared_parameters(template, with_bags)
        experts: list[Any] = []
        sizes: list[int] = []
        hard = data.weights > 0
        for seed in seeds:
            expert = fit_expert(template, data, hard, random_state=seed, **shared)
            if not experts:  # the first fixes the grid and the smoothing for all
                reviewer = self._reviewer(expert, data)
                for name in ("grid", "bandwidth"):
                    if hasattr(expert, f"{name}_"):
                        shared[name] = getattr(expert, f"{name}_")
            experts, sizes = [*experts, expert], [*sizes, int(hard.sum())]
            review = reviewer.review(experts, self.out_of_bag)
            yield _Stage(experts, sizes, reviewer, review)
            hard = (data.weights > 0) & ((review.errors > self.threshold) | (review.is_wrong > 0))
            if not can_learn(template, data, hard):
                return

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

    def _reviewer(self, first: Any, data: TrainingSet) -> Reviewer:
        grid = None if data.y is None else getattr(first, "grid_", self.grid)
        if data.y is not None:
            require(isinstance(grid, Grid), "the expert has no grid_: pass its densities' spore.Grid as grid")
        point = self.point or getattr(first, "point", "median")
        check_choice(point, "point", POINTS)
        return Reviewer(data, grid, self.prior_width or self.threshold / 2, point, self.n_jobs)

    def _finish(self, stage: _Stage, seed: int, with_bags: bool) -> _Stage:
        """Fit the weights regressor, and review the whole model out of bag."""
        data, regressor, weights = stage.reviewer.data, None, None
        if len(stage.experts) > 1:
            default = ForestRegressor(min_samples_leaf=10, max_features=1 / 3)
            regressor = clone(default if self.weights_regressor is None else self.weights_regressor)
            regressor.set_params(random_state=seed, n_jobs=self.n_jobs, verbose=self.verbose, oob_score=with_bags)
            regressor.fit(data.table, stage.review.weights, data.weights * stage.review.is_judged, groups=data.groups)
            weights = vars(regressor).pop("oob_prediction_", None)
        oob_review = stage.reviewer.review(stage.experts, True, weights) if with_bags else None
        return replace(stage, weights_regressor=regressor, oob_review=oob_review)

    def _loss(self, stage: _Stage) -> float:
        """The mean error out of bag, where a wrong label counts as an error at the threshold."""
        review = stage.oob_review
        if review is None:
            return np.inf
        weights = stage.reviewer.data.weights * review.is_judged
        losses = np.nan_to_num(review.errors + self.threshold * review.is_wrong)
        return np.average(losses, weights=weights) if weights.any() else np.inf


def _oob_figures(review: Review, reviewer: Reviewer) -> dict[str, Any]:
    data = reviewer.data
    weights = weights_of_voted(review.errors + review.is_wrong, data.weights)
    figures: dict[str, Any] = {}
    if data.codes is not None:
        figures["oob_decision_function_"] = review.proba
        figures["oob_score_"] = accuracy(data.codes, review.proba.argmax(1), weights)
    if data.y is not None:
        figures["oob_prediction_"] = review.points.reshape(data.y.shape)
        figures["oob_score_"] = r_squared(data.y, review.points, weights, reviewer.grid.periods)
    return figures
