"""A forest whose leaves hold the shares of their classes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import all_within, check_choice, check_outputs, check_weights
from spore.criteria import Criterion, as_criterion
from spore.estimator import derived
from spore.forests.base import PointForest, weights_of_voted
from spore.forests.docstrings import lists_inherited
from spore.forests.scores import accuracy
from spore.stored import require
from spore.trees.bagging import balancing_factors
from spore.trees.growing import ForestGrower, join_lists, leaf_shares
from spore.trees.leaves import LeafLists
from spore.trees.model import ClassModel, MultiOutputModel


@lists_inherited
@dataclass(eq=False, repr=False)
class ForestClassifier(PointForest, kind="forest_classifier"):
    """A random forest for labels. It can take the place of scikit-learn's `RandomForestClassifier`.

    Parameters
    ----------
    criterion : str or spore.criteria.Criterion, default="gini"
        What a split is worth: "gini", "entropy" (also "log_loss"), or an object of your own.
    max_features : int, float, "sqrt", "log2" or None, default="sqrt"
        The features tried at a node: a number, a share, a function of their number, or all.
    class_weight : "balanced", "balanced_subsample", dict, list of dicts or None, default=None
        Multiplies the rows' `sample_weight`. A dict maps labels to weights, and a list has one for each output.
        "balanced" gives each class the same weight in all, and "balanced_subsample" within each tree's bag.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
        The labels, sorted. With several outputs, this and `shares_` are lists.
    shares_ : LeafLists
        Each leaf's distribution over `classes_`.
    oob_decision_function_ : ndarray of shape (rows, classes), or (rows, most classes, outputs)
        With `oob_score`: each training row's probabilities by the trees that did not see it.
    oob_score_ : float
        With `oob_score`: their accuracy.

    Examples
    --------
    >>> import pandas as pd, spore
    >>> pets = pd.DataFrame({"sound": ["purr", "bark", "hiss", "growl"] * 25, "kilograms": [4, 5, 6, 5] * 25})
    >>> forest = spore.ForestClassifier(random_state=0).fit(pets, ["cat", "dog"] * 50)
    >>> forest.predict(pets[:2]).tolist()
    ['cat', 'dog']
    """

    _: KW_ONLY
    criterion: str | Criterion = "gini"
    max_features: int | float | str | None = "sqrt"
    class_weight: Any = None

    oob_decision_function_: np.ndarray = field(init=False)
    oob_score_: float = field(init=False)

    _task = "classifier"
    _model_kind = ClassModel | MultiOutputModel  # type: ignore[assignment]
    classes_ = derived("model_.classes")
    shares_ = derived("model_.shares")

    @property
    def n_classes_(self) -> int | list[int]:
        """The number of classes, or a list of that for each output."""
        model = self._fitted_model()
        return len(model.classes) if isinstance(model, ClassModel) else list(map(len, model.classes))

    @property
    def n_outputs_(self) -> int:
        """The number of labels that a row has."""
        return len(_for_each_output(self._fitted_model().classes))

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        extras: Any = None,
    ) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : array, data frame or sparse matrix of shape (rows, features)
            NaN is a missing value. A frame may have columns of text, categories and dates.
        y : array of shape (rows,) or (rows, outputs)
            The labels, of any type that can be sorted.
        sample_weight : array of shape (rows,), optional
            Under a bootstrap, each row's chance of being drawn. Otherwise its weight within the trees.
        groups : array of shape (rows,), optional
            Rows of one group go in or out of a tree's bag together.
        extras : array of shape (rows, ...) or a dict of them, optional
            Passed to the criterion.

        Returns
        -------
        self : the forest
            It is fitted.
        """
        earlier, table, kept = self._start(X)
        (classes, codes), criterion = check_outputs(y, len(table.values)), as_criterion(self.criterion)
        if earlier is not None:
            before = [each.tolist() for each in _for_each_output(earlier.classes)]
            require(before == [each.tolist() for each in classes], "with warm_start, y must have the same classes")
        by_tree = isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample" and self.bootstrap
        weights = sample_weight if self.class_weight is None or by_tree else self._weigh(classes, codes, sample_weight)
        grower = ForestGrower(self, table, weights, groups, balanced=codes if by_tree else None, **kept)
        targets = grower.targets(codes.T.astype(np.float64), codes[0] if len(codes) == 1 else codes.T, extras)

        widths, kept_codes = list(map(len, classes)), np.ascontiguousarray(codes[:, grower.sampling.rows])
        trees, lists = grower.grow(criterion, targets, partial(leaf_shares, widths=widths), kept_codes)
        if earlier is not None:
            lists.insert(0, [(each.sizes, each.items, each.weights) for each in _for_each_output(earlier.shares)])
        shares = list(map(join_lists, zip(*lists, strict=True), widths))
        if grower.settings["monotonic_cst"] is not None and widths == [2]:
            second = grower.clip(trees, shares[0].table()[:, 1])
            shares = [LeafLists.from_table(np.column_stack([1 - second, second]))]
        bags = grower.sampling.bags if self.oob_score else None
        model: Any = (
            ClassModel(trees, classes[0], shares[0], bags=bags)
            if len(classes) == 1
            else MultiOutputModel(trees, classes, shares, bags=bags)
        )
        fitted = {"feature_importances_": trees.importances(), "_training": self._remember(model, table, grower, codes)}
        if self.oob_score:
            fitted |= self._oob_figures(model, table.values, codes, sample_weight)
        return self._set_fitted(model_=model, **fitted)

    def predict_proba(self, X: ArrayLike) -> Any:
        """Predict each class's probability.

        Returns
        -------
        proba : ndarray of shape (rows, classes), or a list with one for each output
            The mean of the leaves' class shares, in the order of `classes_`.
        """
        if (answer := self._fitted_model().shortcut(X)) is not None:
            return answer
        model, X = self._read(X)
        return model.predict_proba(X, self.n_jobs)

    def predict_log_proba(self, X: ArrayLike) -> Any:
        """Predict the logarithm of each class's probability.

        Returns
        -------
        log_proba : as from `predict_proba`
            It is -inf for a class that none of a row's leaves holds.
        """
        proba = self.predict_proba(X)
        with np.errstate(divide="ignore"):
            return list(map(np.log, proba)) if isinstance(proba, list) else np.log(proba)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the labels.

        Returns
        -------
        y : ndarray of shape (rows,) or (rows, outputs)
            The most probable class.
        """
        model, X = self._read(X)
        return model.predict_label(X, self.n_jobs)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Score the predictions for X against `y`.

        Returns
        -------
        score : float
            Accuracy: the share of rows whose labels are all right.
        """
        return accuracy(y, self.predict(X), sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = True
        return tags

    def _oob_figures(self, model: Any, X: np.ndarray, codes: np.ndarray, sample_weight: Any) -> dict[str, Any]:
        classes, shares = _for_each_output(model.classes), _for_each_output(model.shares)
        proba = np.zeros((len(X), max(map(len, classes)), len(classes)))
        for output, each in enumerate(shares):
            proba[:, : each.width, output] = model.map_oob(each.average, X, self.n_jobs, each.width)
        y, predicted = (
            np.column_stack([labels[each] for labels, each in zip(classes, found, strict=True)])
            for found in (codes, proba.argmax(1).T)
        )
        if len(classes) == 1:
            proba, y, predicted = proba[..., 0], y[:, 0], predicted[:, 0]
        score = self._score_oob(y, predicted, weights_of_voted(proba, sample_weight), accuracy)
        return {"oob_decision_function_": proba, "oob_score_": score}

    def _oob_losses(self, y: np.ndarray, model: Any, X: np.ndarray) -> np.ndarray:
        errors = [
            model.map_oob(shares.average, X, self.n_jobs, shares.width) - (codes[:, None] == np.arange(shares.width))
            for shares, codes in zip(_for_each_output(model.shares), y, strict=True)
        ]
        return (np.hstack(errors) ** 2).sum(1) / len(errors)

    def _weigh(self, classes: list[np.ndarray], codes: np.ndarray, sample_weight: ArrayLike | None) -> np.ndarray:
        """The rows' weights, times those of their classes."""
        check_weights(sample_weight, codes.shape[1])
        weights = np.ones(codes.shape[1]) if sample_weight is None else np.asarray(sample_weight, float)
        if not isinstance(self.class_weight, Mapping | list):
            check_choice(self.class_weight, "class_weight, if it is no dict,", ("balanced", "balanced_subsample", None))
            return weights * balancing_factors(codes, weights)
        dicts = _for_each_output(self.class_weight)
        require(
            len(dicts) == len(classes) and all(isinstance(each, Mapping) for each in dicts),
            f"class_weight must have a dict for each of the {len(classes)} outputs",
        )
        for given, labels, found in zip(dicts, (each.tolist() for each in classes), codes, strict=True):
            # A fold of a search may lack a class. But a stray name beside an unnamed class is a misspelling.
            stray = given.keys() - set(labels)
            require(not stray or given.keys() >= set(labels), f"class_weight has labels that are not in y: {stray}")
            factors = np.array([given.get(label, 1) for label in labels], float)
            require(all_within(factors, 0, np.inf), f"class_weight must be finite and not negative, not {given!r}")
            weights = weights * factors[found]
        return weights


def _for_each_output(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
