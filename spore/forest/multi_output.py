"""A classifier of several outputs, as `from_sklearn` makes of one of scikit-learn's."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from spore.forest.base import Forest
from spore.forest.classifier import check_shares, describe_shares
from spore.forest.leaves import LeafLists
from spore.forest.scores import accuracy
from spore.stored import require


@dataclass(eq=False, repr=False)
class MultiOutputClassifier(Forest):
    """A converted forest that predicts several labels a row. It cannot be fitted.

    Attributes
    ----------
    classes_, shares_ : list
        For each output, as in a `ForestClassifier`.
    """

    classes_: list[np.ndarray] = field(init=False)
    shares_: list[LeafLists] = field(init=False)

    _task = "classifier"

    def predict_proba(self, X: ArrayLike) -> list[np.ndarray]:
        """For each output, (rows, classes): the mean of the leaves' class shares."""
        ends = np.cumsum([len(classes) for classes in self.classes_])
        return np.split(self._map(lambda block: np.hstack(self._proba(block)), X, ends[-1]), ends[:-1], axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows, outputs): each output's most probable class."""
        width = sum(len(classes) for classes in self.classes_)
        best = self._map(lambda block: np.column_stack([proba.argmax(1) for proba in self._proba(block)]), X, width)
        return np.column_stack([classes[codes] for classes, codes in zip(self.classes_, best.T, strict=True)])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows whose labels are all right."""
        predicted = self.predict(X)
        require(np.shape(y) == predicted.shape, f"y has the shape {np.shape(y)}, where it must be {predicted.shape}")
        return accuracy(np.ones(len(predicted), bool), (np.asarray(y) == predicted).all(1), sample_weight)

    def _proba(self, X: np.ndarray) -> list[np.ndarray]:
        leaves = self.trees_.walk(X)
        return [shares.average(leaves) for shares in self.shares_]

    def _describe_leaf(self, leaf: int) -> str:
        return "; ".join(describe_shares(*output, leaf) for output in zip(self.shares_, self.classes_, strict=True))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(len(self.shares_), "bad class shares")
        for shares, classes in zip(self.shares_, self.classes_, strict=True):
            check_shares(shares, classes, self.trees_.n_leaves)
