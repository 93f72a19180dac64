"""The estimators round other libraries' boosted trees and isolation forests. They predict and save, but do not fit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore.estimator import derived
from spore.forests.base import TreeEnsemble
from spore.forests.scores import accuracy, r_squared
from spore.formats.foreign.model import ConvertedModel
from spore.parallel import in_blocks
from spore.stored import require

_DENSE_CELLS = 4 << 20  # of a sparse matrix, written out at a time


@dataclass(eq=False, repr=False)
class Converted(TreeEnsemble):
    """What `spore.convert` makes of a model that is no random forest.

    X is read as the model's own library reads it: an array, a frame with categories, or a sparse matrix.
    """

    n_jobs: int | None = -1
    model_: ConvertedModel = field(init=False)

    _model_kind = ConvertedModel
    columns_ = derived("model_.inputs.columns")

    def predict_raw(self, X: ArrayLike) -> np.ndarray:
        """Add up the trees.

        Returns
        -------
        scores : ndarray of shape (rows,) or (rows, outputs)
            The base score plus the trees' leaves, before any link.
        """
        return self._answer(lambda model, X, n_jobs: model.add_up(model.leaves.scores, X, n_jobs), X)

    def _answer(self, method: Callable[[Any, np.ndarray, int | None], np.ndarray], X: Any) -> np.ndarray:
        model = self._fitted_model()
        if hasattr(X, "tocsr"):
            size = 1 + _DENSE_CELLS // X.shape[1]
            return in_blocks(partial(self._answer_sparse, method, X.tocsr()), np.arange(X.shape[0]), size)
        return method(model, model.inputs.encode(X, self), self.n_jobs)

    def _answer_sparse(self, method: Callable[..., np.ndarray], X: Any, rows: np.ndarray) -> np.ndarray:
        cells = X[rows].tocoo()
        cells.sum_duplicates()
        dense = np.full(cells.shape, self.model_.inputs.absent, np.result_type(cells.dtype, np.float32))
        dense[cells.row, cells.col] = cells.data
        return self._answer(method, dense)


@dataclass(eq=False, repr=False)
class ConvertedRegressor(Converted, kind="converted_regressor"):
    """A boosted regressor or ranker, as `spore.convert` gives it.

    Parameters
    ----------
    n_jobs : int or None, default=-1
        Threads for predicting; -1 is one for each core. It never changes a result.
    """

    _task = "regressor"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the targets.

        Returns
        -------
        y : ndarray of shape (rows,) or (rows, outputs)
            `predict_raw` through the objective's link.
        """
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for X against `y`.

        Returns
        -------
        score : float
            R squared.
        """
        return r_squared(y, self.predict(X), sample_weight)


@dataclass(eq=False, repr=False)
class ConvertedClassifier(Converted, kind="converted_classifier"):
    """A boosted classifier, of one label a row or of several that are 0 or 1, as `spore.convert` gives it.

    Parameters
    ----------
    n_jobs : int or None, default=-1
        Threads for predicting; -1 is one for each core. It never changes a result.
    """

    _task = "classifier"
    classes_ = derived("model_.classes")
    decision_function = Converted.predict_raw

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict each class's probability.

        Returns
        -------
        proba : ndarray of shape (rows, classes), or (rows, labels) for several
            In the order of `classes_`.
        """
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the labels.

        Returns
        -------
        y : ndarray of shape (rows,), or (rows, labels) for several
            The most probable class.
        """
        return self._answer(ConvertedModel.predict_label, X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for X against `y`.

        Returns
        -------
        score : float
            Accuracy: the share of rows whose labels are all right.
        """
        predicted = self.predict(X)
        is_right = (np.reshape(y, predicted.shape) == predicted).reshape(len(predicted), -1).all(1)
        return accuracy(np.ones(len(predicted), bool), is_right, sample_weight)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.model_.classes is not None, "bad classes")


@dataclass(eq=False, repr=False)
class ConvertedIsolationForest(Converted, kind="converted_isolation_forest"):
    """scikit-learn's `IsolationForest`, as `spore.convert` gives it.

    Parameters
    ----------
    n_jobs : int or None, default=-1
        Threads for predicting; -1 is one for each core. It never changes a result.
    """

    offset_ = derived("model_.cutoff")

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Score how ordinary each row is.

        Returns
        -------
        scores : ndarray of shape (rows,)
            From -1 for the strangest to 0.
        """
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Score each row against the model's cut-off.

        Returns
        -------
        scores : ndarray of shape (rows,)
            Negative for an outlier.
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Tell outliers from the other rows.

        Returns
        -------
        y : ndarray of shape (rows,)
            -1 for an outlier, and else 1.
        """
        return np.where(self.decision_function(X) < 0, -1, 1)
