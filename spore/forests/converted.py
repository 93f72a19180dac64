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

    Parameters
    ----------
    n_jobs : int or None
        Threads for predicting; -1 is one for each core. It never changes a result.
    """

    n_jobs: int | None = -1
    model_: ConvertedModel = field(init=False)

    _model_kind = ConvertedModel
    columns_ = derived("model_.inputs.columns")

    def predict_raw(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, outputs): the base score plus the trees' leaves, before any link."""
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
    """A boosted regressor or ranker."""

    _task = "regressor"

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,) or (rows, outputs), through the objective's link."""
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R squared."""
        return r_squared(y, self.predict(X), sample_weight)


@dataclass(eq=False, repr=False)
class ConvertedClassifier(Converted, kind="converted_classifier"):
    """A boosted classifier, of one label a row or of several that are 0 or 1."""

    _task = "classifier"
    classes_ = derived("model_.classes")
    decision_function = Converted.predict_raw

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes), or (rows, labels)."""
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable class. Or (rows, labels)."""
        return self._answer(ConvertedModel.predict_label, X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose labels are all right."""
        predicted = self.predict(X)
        is_right = (np.reshape(y, predicted.shape) == predicted).reshape(len(predicted), -1).all(1)
        return accuracy(np.ones(len(predicted), bool), is_right, sample_weight)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(self.model_.classes is not None, "bad classes")


@dataclass(eq=False, repr=False)
class ConvertedIsolationForest(Converted, kind="converted_isolation_forest"):
    """scikit-learn's `IsolationForest`, with its methods."""

    offset_ = derived("model_.cutoff")

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """(rows,): from -1 for the strangest row to 0."""
        answer = self._fitted_model().shortcut(X)
        return self._answer(ConvertedModel.predict, X) if answer is None else answer

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """(rows,): negative for an outlier."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,): -1 for an outlier, and else 1."""
        return np.where(self.decision_function(X) < 0, -1, 1)
