"""What all forests share: their parameters, and the trees apart from what the leaves hold."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_choice, check_count
from spore.columns import Table, read_table
from spore.criteria import Criterion
from spore.estimator import Estimator, derived
from spore.formats.onnx import to_onnx
from spore.stored import require
from spore.trees.growing import ForestGrower
from spore.trees.model import Model
from spore.trees.paths import decision_path
from spore.trees.text import dump
from spore.trees.training import Training


class TreeEnsemble(Estimator):
    """An estimator whose `model_` has trees, whoever grew them."""

    _model_kind: ClassVar[type[Model]]
    trees_ = derived("model_.trees")

    def apply(self, X: ArrayLike) -> np.ndarray:
        """(rows, trees) int32: the leaf that each row reaches in each tree.

        Leaves are numbered through the whole forest. A converted model keeps its own library's numbers.
        """
        return self._answer(Model.apply, X)

    def shap_values(self, X: ArrayLike) -> np.ndarray:
        """Each feature's exact share in each row's answer, by TreeSHAP. With `expected_value_` they add up to it.

        The answer is a regressor's prediction, a forest's class probabilities, a density forest's mean, or a
        converted model's `predict_raw`.

        Returns
        -------
        (rows, features), or (rows, features, outputs) for several outputs or classes
        """
        return self._answer(Model.explain, X)

    @property
    def expected_value_(self) -> float | np.ndarray:
        """The mean of that answer over the trees' training rows."""
        try:
            return self._fitted_model().explainer.expected_value
        except ValueError as error:
            raise AttributeError(str(error)) from None

    def dump(self, tree: int = 0) -> str:
        """One tree as readable text."""
        model = self._fitted_model()
        return dump(model.trees, tree, model.describe_leaf)

    def _answer(self, method: Callable[[Any, np.ndarray, int | None], np.ndarray], X: Any) -> np.ndarray:
        """`method(the model, X as it reads it, n_jobs)`"""
        raise NotImplementedError

    def _check_loaded(self) -> None:
        require(isinstance(self._fitted_model(), self._model_kind), "bad model")


@dataclass(eq=False, repr=False)
class Forest(TreeEnsemble):
    """The base of `ForestRegressor`, `ForestClassifier`, `DensityForest` and `GeneralizedForest`.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    criterion : str or spore.criteria.Criterion
        What a split is worth: "variance", "absolute_error", "gaussian", "poisson", "entropy", "gini", or an object.
    max_depth : int or None
    min_samples_split, min_samples_leaf : int, or float for a share of the rows
        The fewest distinct rows in a node that is split, and in a leaf.
    min_weight_fraction_leaf : float
        The least share of a tree's weight in a leaf.
    max_leaf_nodes : int or None
        With a limit, a tree takes its best splits first.
    min_impurity_decrease : float
        The least that a split must gain, times its node's share of the tree's weight.
    ccp_alpha : float
        The cost of a split, in that same unit, by which grown trees are pruned.
    max_features : int, float, "sqrt", "log2" or None
        The features tried at a node: a number, a share, a function of their number, or all.
    max_bins : int or None
        By default, a node bins its own values anew wherever the table's bins are too coarse for it, and splits are as
        good as exact ones. A number, up to 65,535, cuts each feature into at most that many bins once and for all.
    split : "axis", "oblique" or "random"
        With "oblique", a node also tries directions that it fits by ridge regression. With "random", it tries one
        random threshold for each feature, as extremely randomized trees do.
    oblique_features : int
        The features in one such direction, up to 64.
    oblique_ridge : float
        The ridge penalty, on features standardized within the node.
    bootstrap : bool
        Whether each tree draws its rows, or its `groups`, with replacement.
    max_samples : int, float or None
        The number of those draws, or their share of the rows or groups. Without `bootstrap`, it asks for draws
        without replacement.
    honest : bool
        Whether each tree chooses its splits on one half of its rows or groups, and fills its leaves from the other.
    oob_score : bool or function
        Whether to predict each training row with the trees that saw neither it nor its group. A function
        `(y, prediction)` gives `oob_score_`.
    n_jobs : int or None
        Threads for fitting and predicting; -1 is one for each core. It never changes a result.
    random_state : int, NumPy generator or None
    verbose : int
        Whether to show a progress bar on a terminal.

    Attributes
    ----------
    model_
        All that a prediction needs, as one immutable object.
    trees_ : Trees
    feature_importances_ : (features,)
        Each feature's share of the gain.
    n_features_in_, feature_names_in_
    """

    n_estimators: int = 100
    _: KW_ONLY
    criterion: str | Criterion | None = None
    max_depth: int | None = None
    min_samples_split: int | float = 2
    min_samples_leaf: int | float = 1
    min_weight_fraction_leaf: float = 0.0
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    max_features: int | float | str | None = 1.0
    max_bins: int | None = None
    split: str = "axis"
    oblique_features: int = 32
    oblique_ridge: float = 1.0
    bootstrap: bool = True
    max_samples: int | float | None = None
    honest: bool = False
    oob_score: bool | Callable[[np.ndarray, np.ndarray], float] = False
    n_jobs: int | None = -1
    random_state: Any = None
    verbose: int = 0

    model_: Any = field(init=False)
    feature_importances_: np.ndarray = field(init=False)

    columns_ = derived("model_.trees.columns")

    def __len__(self) -> int:
        return len(self._fitted_model().trees)

    def __bool__(self) -> bool:
        return True

    def decision_path(self, X: ArrayLike) -> tuple[Any, np.ndarray]:
        """The nodes that each row passes through.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix, (rows, nodes)
            Nodes are numbered as in `trees_`: tree by tree, and breadth first.
        n_nodes_ptr : (trees + 1,)
            Where each tree's columns start.
        """
        model, X = self._read(X)
        return decision_path(model.trees, model.map(model.predictor.walk, X, self.n_jobs, 0))

    def forest_weights(self, X: ArrayLike | None = None) -> Any:
        """How much each training row counts in each row's prediction.

        Parameters
        ----------
        X : (rows, features), optional
            By default the training rows, out of bag.

        Returns
        -------
        scipy.sparse.csr_array, (rows, training rows)
            The mean over the trees of the training row's share of the row's leaf. A row sums to 1, or to 0 if it was
            in every tree's bag. A regressor's `predict(X)` is `forest_weights(X) @ y`.
        """
        training = self._fitted_training()
        return training.forest_weights(None if X is None else training.model.trees.columns.encode(X, self), self.n_jobs)

    def to_onnx(self) -> Any:
        """The forest as an `onnx.ModelProto`. See docs/guide/ecosystem.md for its inputs and outputs."""
        return to_onnx(self._fitted_model(), type(self).__name__)

    def _answer(self, method: Callable[[Any, np.ndarray, int | None], np.ndarray], X: Any) -> np.ndarray:
        return method(*self._read(X), self.n_jobs)

    def _read(self, X: ArrayLike) -> tuple[Any, np.ndarray]:
        """The model, and X as it reads it."""
        model = self._fitted_model()
        return model, model.trees.columns.encode(X, self)

    def _score_oob(
        self, y: np.ndarray, predicted: np.ndarray, weights: np.ndarray, default: Callable[..., float]
    ) -> float:
        """By the user's function on the rows of some weight, or else by `default(y, predicted, weights)`."""
        if not callable(self.oob_score):
            return default(y, predicted, weights)
        return self.oob_score(y[weights > 0], predicted[weights > 0]) if weights.any() else np.nan

    def _fitted_training(self) -> Training:
        training = vars(self).get("_training")
        if training is None:
            self._check_fitted()
            raise ValueError("this needs the training rows, which files, pickles and copies leave out: fit the forest")
        return training

    def _is_cache(self, name: str) -> bool:
        return name == "_training" or super()._is_cache(name)


@dataclass(eq=False, repr=False)
class PointForest(Forest):
    """A forest whose leaves hold means, so that they can be clipped, and another `fit` can add trees.

    Parameters
    ----------
    monotonic_cst : 1, 0 or -1 for each feature, or a dict of them by name
        Whether the prediction, or the second class's probability, may only rise with the feature, or only fall.
    warm_start : bool
        Whether `fit` keeps the trees that there are, and grows only those that `n_estimators` adds.
    """

    _: KW_ONLY
    monotonic_cst: Any = None
    warm_start: bool = False

    def permutation_importances(self, random_state: Any = 0) -> np.ndarray:
        """(features,): how far the out-of-bag error rises when a feature's values are shuffled among the training rows.

        The error is the mean squared one: of the targets, or of the class probabilities. Unlike
        `feature_importances_`, this is about 0 for noise, however many values it has.
        """
        training = self._fitted_training()
        return training.permutation_importances(partial(self._oob_losses, training.y), random_state, self.n_jobs)

    def _oob_losses(self, y: np.ndarray, model: Any, X: np.ndarray) -> np.ndarray:
        """(rows,): each training row's squared error out of bag."""
        raise NotImplementedError

    def _start(self, X: ArrayLike) -> tuple[Any, Table, dict[str, Any]]:
        """The model whose trees are kept or None, the table, and the keywords that tell a `ForestGrower` of those."""
        check_choice(self.warm_start, "warm_start", (True, False))
        earlier = vars(self).get("model_") if self.warm_start else None
        if earlier is None:
            return None, read_table(X), {}
        trees, training = earlier.trees, vars(self).get("_training")
        require(trees.weight is not None, "trees from model format 1 cannot be extended: set warm_start=False")
        require(
            check_count(self.n_estimators, "n_estimators", 1) >= len(trees),
            f"with warm_start, n_estimators cannot be less than the {len(trees)} trees that there are",
        )
        if self.n_estimators == len(trees):
            warnings.warn("Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=3)
        seeds = () if training is None else training.sampling.seeds
        return earlier, Table(trees.columns.encode(X, self), trees.columns), {"earlier": trees, "first_seeds": seeds}

    def _remember(self, model: Model, table: Table, grower: ForestGrower, y: np.ndarray) -> Training:
        training = Training(model, table.values, grower.sampling, y.copy())
        if grower.earlier is not None and self.oob_score:
            training.members(self.n_jobs)  # raises unless the earlier trees drew from these same rows
        return training


def weights_of_voted(oob_prediction: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
    """The training rows' weights, with 0 for rows that were in every tree's bag."""
    voted = ~np.isnan(oob_prediction.reshape(len(oob_prediction), -1)[:, 0])
    if not voted.all():
        message = f"Some inputs do not have OOB scores: {(~voted).sum()} rows were in every tree's bag, and get NaN"
        warnings.warn(message, stacklevel=3)
    return voted * (1.0 if sample_weight is None else np.asarray(sample_weight, float))
