"""A forest whose leaves hold the shares of their classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.criteria import Criterion, as_criterion
from spore.forest.base import Forest, weights_of_voted
from spore.forest.checks import (
    all_within,
    check_choice,
    check_labels,
    check_new_features,
    check_training_features,
    check_weights,
)
from spore.forest.growing import Nursery, leaf_lists
from spore.forest.leaves import LeafLists
from spore.forest.scores import accuracy
from spore.stored import require


@dataclass(eq=False, repr=False)
class ForestClassifier(Forest):
    """A random forest for labels of any sortable type. `spore.forest.Forest` lists the other parameters.

    Parameters
    ----------
    class_weight : "balanced" or dict of label to weight, optional
        Multiplies a row's chance of being drawn; with `groups` or without `bootstrap`, its weight.
        "balanced" gives each class the same weight in all.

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
    class_weight: Any = None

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
        emphasis = None if self.class_weight is None else self._weigh_classes(classes, codes, sample_weight)[codes]
        nursery = Nursery(self, X, sample_weight, groups, described.get("feature_names_in_"), emphasis)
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

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, which is -inf for a class that no leaf holds."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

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

    def _weigh_classes(self, classes: np.ndarray, codes: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
        given, labels = self.class_weight, classes.tolist()
        if not isinstance(given, Mapping):
            check_choice(given, "class_weight, if it is no dict,", ("balanced", None))
            totals = np.bincount(codes, check_weights(sample_weight, len(codes)))
            return 1 / np.where(totals, totals, 1)
        # A fold of a search may lack a class. But a stray name beside an unnamed class is a misspelling.
        stray = given.keys() - set(labels)
        require(not stray or given.keys() >= set(labels), f"class_weight has labels that are not in y: {stray}")
        factors = np.array([given.get(label, 1) for label in labels], float)
        require(all_within(factors, 0, np.inf), f"class_weight must be finite and not negative, not {given!r}")
        return factors

    def _proba(self, X: np.ndarray) -> np.ndarray:
        return self.shares_.predict(self.trees_, X)

    def _describe_leaf(self, leaf: int) -> str:
        return describe_shares(self.shares_, self.classes_, leaf)

    def _state(self) -> dict[str, Any]:
        """A file's dicts have text keys, so the weights go as pairs. Without any, older releases can read the file."""
        state = super()._state()
        if (weights := state.pop("class_weight")) is not None:
            state["class_weight"] = list(weights.items()) if isinstance(weights, Mapping) else weights
        return state

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        weights = state.get("class_weight")
        return super()._from_state(state | {"class_weight": dict(weights) if isinstance(weights, list) else weights})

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
