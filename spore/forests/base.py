"""What all forests share: their parameters, and the trees apart from what the leaves hold."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self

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
from spore.trees.single import TreeView, take_tree
from spore.trees.text import dump
from spore.trees.training import TrainingData


@contextmanager
def _as_attribute_error() -> Iterator[None]:
    """For a property, so that `hasattr` says no where it would raise."""
    try:
        yield
    except ValueError as error:
        raise (error if isinstance(error, AttributeError) else AttributeError(str(error))) from None


class _ImportancesOfTrees:
    """What stands in where `fit` has kept no `feature_importances_`: in a forest's single trees, and before a fit."""

    def __get__(self, forest: Any, owner: type | None = None) -> Any:
        with _as_attribute_error():
            return self if forest is None else forest._fitted_model().trees.importances()


class TreeEnsemble(Estimator):
    """An estimator whose `model_` has trees, whoever grew them."""

    _model_kind: ClassVar[type[Model]]
    trees_ = derived("model_.trees")

    def apply(self, X: ArrayLike) -> np.ndarray:
        """Find the leaf that each row reaches in each tree.

        Returns
        -------
        leaves : int32 ndarray of shape (rows, trees)
            They are numbered through the whole forest. A converted model keeps its own library's numbers.
        """
        return self._answer(Model.apply, X)

    def shap_values(self, X: ArrayLike) -> np.ndarray:
        """Compute each feature's exact share in each row's answer, by TreeSHAP.

        The answer is a regressor's prediction, a forest's class probabilities, a density forest's mean, or a
        converted model's `predict_raw`.

        Returns
        -------
        values : ndarray of shape (rows, features), or (rows, features, outputs) for several outputs or classes
            With `expected_value_`, a row's values add up to its answer.
        """
        return self._answer(Model.explain, X)

    @property
    def expected_value_(self) -> float | np.ndarray:
        """The mean, over the trees' training rows, of the answer that `shap_values` explains."""
        with _as_attribute_error():
            return self._fitted_model().explainer.expected_value

    def dump(self, tree: int = 0) -> str:
        """Write one tree out as text.

        Returns
        -------
        text : str
            A line for each node.
        """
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
    n_estimators : int, default=100
        The number of trees.
    criterion : str or spore.criteria.Criterion
        What a split is worth.
    max_depth : int or None, default=None
        The most splits on the way to a leaf.
    min_samples_split : int or float, default=2
        The fewest distinct rows in a node that is split. A float is a share of all rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf. A float is a share of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's weight in a leaf.
    max_leaf_nodes : int or None, default=None
        The most leaves in a tree. With a limit, a tree takes its best splits first.
    min_impurity_decrease : float, default=0.0
        The least that a split must gain, times its node's share of the tree's weight.
    ccp_alpha : float, default=0.0
        The cost of a split in cost-complexity pruning, in the same unit as `min_impurity_decrease`.
    max_features : int, float, "sqrt", "log2" or None, default=1.0
        The features tried at a node: a number, a share, a function of their number, or all.
    max_bins : int or None, default=None
        A number, up to 65,535, cuts each feature into at most that many bins before the trees grow. By default, a node
        bins its own values anew wherever 255 bins are too coarse for it, so splits are as good as exact ones.
    split : "axis", "oblique" or "random", default="axis"
        With "oblique", a node also tries directions that it fits by ridge regression. With "random", it tries one
        random threshold for each feature, as extremely randomized trees do.
    oblique_features : int, default=32
        The features in one such direction, up to 64.
    oblique_ridge : float, default=1.0
        The ridge penalty, on features standardized within the node.
    bootstrap : bool, default=True
        Whether each tree draws its rows, or its `groups`, with replacement.
    max_samples : int, float or None, default=None
        The number of those draws, or their share of the rows or groups. Without `bootstrap`, it asks for draws
        without replacement.
    honest : bool, default=False
        Whether each tree chooses its splits on one half of its rows or groups, and fills its leaves from the other.
    oob_score : bool or callable, default=False
        Whether to predict each training row with the trees that saw neither it nor its group. A function
        `(y, prediction)` gives `oob_score_`.
    n_jobs : int or None, default=-1
        Threads for fitting and predicting; -1 is one for each core. It never changes a result.
    random_state : int, NumPy generator, tuple or None, default=None
        The same number gives the same forest on every platform. A tuple holds a seed for each tree.
    verbose : int, default=0
        Whether to show a progress bar on a terminal.

    Attributes
    ----------
    feature_importances_ : ndarray of shape (features,)
        Each feature's share of the gain.
    n_features_in_ : int
        The number of columns in `fit`.
    feature_names_in_ : ndarray of shape (features,)
        Their names, if X was a data frame.
    trees_ : Trees
        The splits of all trees.
    model_ : Model
        All that a prediction needs, as one immutable object.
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
    feature_importances_: np.ndarray = field(init=False, default=_ImportancesOfTrees())  # type: ignore[arg-type]

    columns_ = derived("model_.trees.columns")

    def __len__(self) -> int:
        return len(self._fitted_model().trees)

    def __bool__(self) -> bool:
        return True

    @property
    def estimators_samples_(self) -> list[np.ndarray]:
        """For each tree, the numbers of the training rows that it drew, with repeats."""
        with _as_attribute_error():
            sampling = self._fitted_training().sampling
        return [sampling.drawn_rows(seed) for seed in sampling.seeds]

    def decision_path(self, X: ArrayLike) -> tuple[Any, np.ndarray]:
        """Find the nodes that each row passes through.

        Returns
        -------
        indicator : scipy.sparse.csr_matrix of shape (rows, nodes)
            Nodes are numbered as in `trees_`: tree by tree, and breadth first.
        n_nodes_ptr : ndarray of shape (trees + 1,)
            Where each tree's columns start.
        """
        model, X = self._read(X)
        return model.paths.indicate(model.map(model.predictor.walk, X, self.n_jobs, 0))

    def forest_weights(self, X: ArrayLike | None = None) -> Any:
        """Find how much each training row counts in each row's prediction.

        Parameters
        ----------
        X : table of shape (rows, features), optional
            By default the training rows, out of bag.

        Returns
        -------
        weights : scipy.sparse.csr_array of shape (rows, training rows)
            The mean over the trees of the training row's share of the row's leaf. A row sums to 1, or to 0 if it was
            in every tree's bag. A regressor's `predict(X)` is `forest_weights(X) @ y`.
        """
        training = self._fitted_training()
        return training.forest_weights(None if X is None else training.model.trees.columns.encode(X, self), self.n_jobs)

    def to_onnx(self) -> Any:
        """Export the forest to ONNX.

        Returns
        -------
        model : onnx.ModelProto
            Its input is `X`, and `text` if the forest has columns of categories. Its output is `prediction`, or
            `label` and `probabilities`.
        """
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

    def _fitted_training(self) -> TrainingData:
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
    monotonic_cst : sequence or dict of 1, 0 or -1, default=None
        For each feature, or by name: whether the prediction may only rise with it, is free, or may only fall. A
        classifier must have two classes, and this is about the second one's probability.
    warm_start : bool, default=False
        Whether `fit` keeps the trees that there are, and grows only those that `n_estimators` adds.
    """

    _: KW_ONLY
    monotonic_cst: Any = None
    warm_start: bool = False

    @property
    def estimators_(self) -> tuple[Self, ...]:
        """Each tree as a fitted forest of its own, with that tree's seed. Its `apply` gives nodes of its `tree_`."""
        return self._single_trees

    @cached_property
    def _single_trees(self) -> tuple[Self, ...]:
        alone: dict[str, Any] = {"n_estimators": 1, "bootstrap": False, "max_samples": None, "oob_score": False}
        model, training, forests = self._fitted_model(), vars(self).get("_training"), []
        for index in range(len(model.trees)):
            tree = take_tree(model, index)
            own = training and training.of_tree(index, tree)
            forest = replace(self, **alone, random_state=own and tuple(own.sampling.seeds))
            forests.append(forest._set_fitted(model_=tree, _training=own))
        return tuple(forests)

    def __iter__(self) -> Iterator[Self]:
        return iter(self.estimators_)

    @property
    def tree_(self) -> TreeView:
        """The nodes of a forest of one tree, such as one of `estimators_`, as scikit-learn names their arrays."""
        if len(self) != 1:
            raise AttributeError("only a forest of one tree has a tree_: take one of its estimators_")
        return self._view

    @cached_property
    def _view(self) -> TreeView:
        return TreeView(self._fitted_model(), self._fitted_training)

    def get_depth(self) -> int:
        """Return the most splits on the way to any leaf."""
        return self._fitted_model().trees.depth

    def get_n_leaves(self) -> int:
        """Return the number of leaves in all trees."""
        return self._fitted_model().trees.n_leaves

    def permutation_importances(self, random_state: Any = 0) -> np.ndarray:
        """Measure how far the out-of-bag error rises when a feature's values are shuffled among the training rows.

        Unlike `feature_importances_`, this is about 0 for noise, however many values it has.

        Returns
        -------
        importances : ndarray of shape (features,)
            The rise in the mean squared error: of the targets, or of the class probabilities.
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
        columns = trees.columns.with_labels_of(X)
        return earlier, Table(columns.encode(X, self), columns), {"earlier": trees, "first_seeds": seeds}

    def _remember(self, model: Model, table: Table, grower: ForestGrower, y: np.ndarray) -> TrainingData:
        training = TrainingData(model, table.values, grower.sampling, y.copy())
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
