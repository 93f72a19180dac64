"""A forest whose leaves hold the shares of their classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import all_within, check_choice, check_labels, check_weights
from spore.columns import read_table
from spore.criteria import Criterion, as_criterion
from spore.estimator import derived
from spore.forests.base import Forest, weights_of_voted
from spore.forests.scores import accuracy
from spore.stored import require
from spore.trees.growing import ForestGrower, join_lists, leaf_lists
from spore.trees.model import ClassModel
from spore.trees.training import Training


@dataclass(eq=False, repr=False)
class ForestClassifier(Forest, kind="forest_classifier"):
    """A random forest for labels of any sortable type. `spore.forests.Forest` lists the other parameters.

    Parameters
    ----------
    class_weight : "balanced" or dict of label to weight, optional
        Multiplies the rows' `sample_weight`. "balanced" gives each class the same weight in all.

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

    oob_decision_function_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    _task = "classifier"
    _model_kind = ClassModel
    classes_ = derived("model_.classes")
    shares_ = derived("model_.shares")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Grow the forest on the labels `y`, (rows,). The other arguments are those of `ForestRegressor.fit`."""
        table = read_table(X)
        (classes, codes), criterion = check_labels(y, len(table.values)), as_criterion(self.criterion)
        weights = sample_weight if self.class_weight is None else self._weigh_classes(classes, codes, sample_weight)
        grower = ForestGrower(self, table, weights, groups)
        targets = grower.targets(codes.astype(np.float64), codes, extras)
        trees, lists = grower.grow(criterion, targets, partial(leaf_lists, width=len(classes)), targets.labels)
        model = ClassModel(
            trees, classes, join_lists(lists, len(classes)), bags=grower.sampling.bags if self.oob_score else None
        )
        fitted: dict[str, Any] = {"model_": model, "feature_importances_": trees.importances()}
        if self.oob_score:
            proba = model.map_oob(model.shares.average, table.values, self.n_jobs, len(classes))
            score = accuracy(codes, proba.argmax(1), weights_of_voted(proba, sample_weight))
            fitted |= {"oob_decision_function_": proba, "oob_score_": score}
        return self._set_fitted(**fitted, _training=Training(model, table.values, grower.sampling))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes): the mean of the leaves' class shares."""
        model, X = self._read(X)
        return model.predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of `predict_proba`, which is -inf for a class that no leaf holds."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """(rows,): the most probable class."""
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy."""
        return accuracy(y, self.predict(X), sample_weight)

    def _weigh_classes(self, classes: np.ndarray, codes: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
        """The rows' weights, times those of their classes."""
        check_weights(sample_weight, len(codes))
        weights = np.ones(len(codes)) if sample_weight is None else np.asarray(sample_weight, float)
        given, labels = self.class_weight, classes.tolist()
        if not isinstance(given, Mapping):
            check_choice(given, "class_weight, if it is no dict,", ("balanced", None))
            totals = np.bincount(codes, weights)
            return weights / np.where(totals, totals, 1)[codes] * totals[totals > 0].mean()
        # A fold of a search may lack a class. But a stray name beside an unnamed class is a misspelling.
        stray = given.keys() - set(labels)
        require(not stray or given.keys() >= set(labels), f"class_weight has labels that are not in y: {stray}")
        factors = np.array([given.get(label, 1) for label in labels], float)
        require(all_within(factors, 0, np.inf), f"class_weight must be finite and not negative, not {given!r}")
        return weights * factors[codes]
