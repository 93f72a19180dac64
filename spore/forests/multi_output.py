"""A classifier of several outputs, as `from_sklearn` makes of one of scikit-learn's."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spore.estimator import derived
from spore.forests.base import Forest
from spore.forests.scores import accuracy
from spore.stored import require
from spore.trees.model import MultiOutputModel


@dataclass(eq=False, repr=False)
class MultiOutputClassifier(Forest, kind="multi_output_classifier"):
    """A converted forest that predicts several labels a row. It cannot be fitted.

    Attributes
    ----------
    classes_, shares_ : list
        For each output, as in a `ForestClassifier`.
    """

    _task = "classifier"
    _model_kind = MultiOutputModel
    classes_ = derived("model_.classes")
    shares_ = derived("model_.shares")

    def predict_proba(self, X: ArrayLike) -> list[np.ndarray]:
        """For each output, (rows, classes): the mean of the leaves' class shares."""
        model, X = self._read(X)
        return model.predict_proba(X, self.n_jobs)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows, outputs): each output's most probable class."""
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose labels are all right."""
        predicted = self.predict(X)
        require(np.shape(y) == predicted.shape, f"y has the shape {np.shape(y)}, where it must be {predicted.shape}")
        return accuracy(np.ones(len(predicted), bool), (np.asarray(y) == predicted).all(1), sample_weight)
