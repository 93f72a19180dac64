"""A forest whose leaves hold the shares of their classes."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.criteria import Criterion, as_criterion
from spore.forest.base import Forest, weights_of_voted
from spore.forest.checks import check_labels, check_new_features, check_training_features
from spore.forest.growing import Nursery, leaf_lists
from spore.forest.leaves import LeafLists
from spore.forest.scores import accuracy
from spore.stored import require


@dataclass(eq=False, repr=False)
class ForestClassifier(Forest):
    """A random forest for labels of any sortable type. `spore.forest.Forest` lists the parameters.

    Attributes
    ----------
    classes_ : (classes,)
    shares_ : LeafLists
        Each leaf's distribution over `classes_`.
    oob_decision_function_, oob_score_
        With `oob_score`: each training row's out-of-bag probabilities, and their accuracy.
    """

    _: KW_ONLY
    criterion: str | Criterion = "gini"
    max_features: int | float | str | None = "sqrt"

    classes_: np.ndarray = field(init=False)
    shares_: LeafLists = field(init=False)

    _task = "classifier"

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Grow the forest on the labels `y`, (rows,). The other arguments are those of `ForestRegressor.fit`."""
        X, described = check_training_features(X)
        (classes, codes), criterion = check_labels(y, len(X)), as_criterion(self.criterion)
        nursery = Nursery(self, X, sample_weight, groups, described.get("feature_names_in_"))
        targets = nursery.targets(codes.astype(np.float64), codes, extras)
        summarize = partial(leaf_lists, width=len(classes))
        trees, lists, importances = nursery.grow(criterion, targets, summarize, targets.labels)
        self._set_fitted(
            **described,
            trees_=trees,
            feature_importances_=importances,
            classes_=classes,
            shares_=LeafLists.join(lists),
            _bags=nursery.bags if self.oob_score else None,
        )
        if self.oob_score:
            self.oob_decision_function_ = self._map_oob(self.shares_.average, X, len(classes))
            weights = weights_of_voted(self.oob_decision_function_, sample_weight)
            self.oob_score_ = accuracy(codes, self.oob_decision_function_.argmax(1), weights)
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): the mean of the leaves' class shares."""
        self._check_fitted()
        return self._map(self._proba, X, len(self.classes_))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable class."""
        self._check_fitted()
        return self.classes_[self._map(lambda block: self._proba(block).argmax(1), X, len(self.classes_))]

    def oob_proba(self, X: ArrayLike, rows: Any) -> np.ndarray:
        """(rows, classes): out-of-bag probabilities of the training rows numbered `rows`, whose features are X."""
        return self.shares_.average(self._oob_leaves(check_new_features(self, X), rows))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy."""
        return accuracy(y, self.predict(X), sample_weight)

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return self.shares_.predict(self.trees_, X)

    def _describe_leaf(self, leaf: int) -> str:
        return describe_shares(self.shares_, self.classes_, leaf)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        check_shares(self.shares_, self.classes_, self.trees_.n_leaves)


def describe_shares(shares: LeafLists, classes: np.ndarray, leaf: int) -> str:
    row = shares.average(np.array([[leaf]], np.int32))[0]
    return ", ".join(f"{classes[j]} {row[j]:.0%}" for j in np.argsort(-row, kind="stable") if row[j])


def check_shares(shares: LeafLists, classes: np.ndarray, n_leaves: int) -> None:
    require(
        isinstance(shares, LeafLists) and len(shares) == n_leaves and classes.shape == (shares.width,),
        "bad class shares",
    )
