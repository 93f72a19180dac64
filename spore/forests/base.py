"""What all forests share: their parameters, and the trees apart from what the leaves hold."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from spore.criteria import Criterion
from spore.estimator import Estimator, derived
from spore.formats.onnx import to_onnx
from spore.stored import require
from spore.trees.model import Model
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
        What a split is worth: "variance", "gaussian", "poisson", "entropy", "gini", or an object.
    max_depth : int or None
    min_samples_split, min_samples_leaf : int, or float for a share of the rows
        The fewest distinct rows in a node that is split, and in a leaf.
    max_features : int, float, "sqrt", "log2" or None
        The features tried at a node: a number, a share, a function of their number, or all.
    max_bins : int or None
        By default, a node bins its own values anew wherever the table's bins are too coarse for it, and splits are as
        good as exact ones. A number, up to 65,535, cuts each feature into at most that many bins once and for all.
    split : "axis" or "oblique"
        With "oblique", a node also tries directions that it fits by ridge regression.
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
    oob_score : bool
        Whether to predict each training row with the trees that saw neither it nor its group.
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
    max_features: int | float | str | None = 1.0
    max_bins: int | None = None
    split: str = "axis"
    oblique_features: int = 32
    oblique_ridge: float = 1.0
    bootstrap: bool = True
    max_samples: int | float | None = None
    honest: bool = False
    oob_score: bool = False
    n_jobs: int | None = -1
    random_state: Any = None
    verbose: int = 0

    model_: Any = field(init=False)
    feature_importances_: np.ndarray = field(init=False)

    columns_ = derived("model_.trees.columns")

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
        """The forest as an `onnx.ModelProto`. See docs/ecosystem.md for its inputs and outputs."""
        return to_onnx(self._fitted_model(), type(self).__name__)

    def _answer(self, method: Callable[[Any, np.ndarray, int | None], np.ndarray], X: Any) -> np.ndarray:
        return method(*self._read(X), self.n_jobs)

    def _read(self, X: ArrayLike) -> tuple[Any, np.ndarray]:
        """The model, and X as it reads it."""
        model = self._fitted_model()
        return model, model.trees.columns.encode(X, self)

    def _fitted_training(self) -> Training:
        training = vars(self).get("_training")
        if training is None:
            self._check_fitted()
            raise ValueError("this needs the training rows, which files, pickles and copies leave out: fit the forest")
        return training

    def _is_cache(self, name: str) -> bool:
        return name == "_training" or super()._is_cache(name)


def weights_of_voted(oob_prediction: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
    """The training rows' weights, with 0 for rows that were in every tree's bag."""
    voted = ~np.isnan(oob_prediction.reshape(len(oob_prediction), -1)[:, 0])
    if not voted.all():
        message = f"{(~voted).sum()} rows were in every tree's bag, so their out-of-bag prediction is NaN"
        warnings.warn(message, stacklevel=3)
    return voted * (1.0 if sample_weight is None else np.asarray(sample_weight, float))
