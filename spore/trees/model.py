"""A fitted forest: one immutable object, which an estimator keeps as `model_`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from spore import _forest
from spore.parallel import SMALL_WORK, count_threads, map_rows
from spore.stored import Stored, require
from spore.trees.bagging import Bags
from spore.trees.circles import Circles
from spore.trees.leaves import LeafLists, LeafValues
from spore.trees.paths import Paths
from spore.trees.predictor import FEW_ROWS, Predictor
from spore.trees.shapley import Explainer
from spore.trees.structure import Trees

Shortcut = Callable[[Any], np.ndarray | None]
RowFunction = Callable[[np.ndarray], np.ndarray]

_SHORT_CALL = 16 * SMALL_WORK  # in rows times trees. The engine's own threads share it, and Ctrl-C can wait for it.


@dataclass(frozen=True, eq=False, repr=False)
class Model(Stored):
    """Trees, to which a subclass adds what their leaves hold. Its methods take rows that are encoded already.

    Attributes
    ----------
    trees : Trees
    leaf_ids : (leaves,) int32 or None
        The leaves' names in the library that the trees came from.
    bags : Bags or None
        Which trees saw each training row. Files do not hold it.
    """

    trees: Trees
    _: KW_ONLY
    leaf_ids: np.ndarray | None = None
    bags: Bags | None = field(default=None, metadata={"stored": False})

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.trees)

    @cached_property
    def shortcut(self) -> Shortcut:
        return self.make_shortcut(None)

    def make_shortcut(self, sums: _forest.DenseLeaves | None) -> Shortcut:
        """What a user's few rows of floats add up to. It gives None for any other X, and for all without `sums`.

        It goes straight into the engine, since each call in Python shows in the time for a single row.
        """
        if sums is None or not self.trees.columns.is_plain:
            return lambda X: None
        walk, row_shape = self.predictor.complete.few.walk, (self.trees.columns.count,)

        def shortcut(X: Any) -> np.ndarray | None:
            if type(X) is np.ndarray and X.shape[1:] == row_shape and X.dtype.kind == "f" and len(X) <= FEW_ROWS:
                return walk(X, sums, 1)
            return None

        return shortcut

    def map(self, function: RowFunction, X: np.ndarray, n_jobs: int | None, width: int) -> np.ndarray:
        """Apply `function`, which works on `width` numbers a row, to blocks of X."""
        n_trees = len(self.trees.sizes)
        return map_rows(function, X, n_jobs, n_trees + width, 4 * n_trees + 16 * width)

    def add_up(self, sums: _forest.DenseLeaves, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """What the leaves that X reaches come to."""
        n_trees = len(self.trees.sizes)
        if len(X) * n_trees <= _SHORT_CALL:
            return self.predictor.walk(X, sums, count_threads(n_jobs) if len(X) > FEW_ROWS else 1)
        return map_rows(lambda block: self.predictor.walk(block, sums), X, n_jobs, n_trees, 8 * sums.n_answers)

    def apply(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, trees): the names of the leaves that X reaches."""
        leaves = self.map(self.predictor.walk, X, n_jobs, 0)
        return leaves if self.leaf_ids is None else self.leaf_ids[leaves]

    def map_leaves(self, function: RowFunction, X: np.ndarray, n_jobs: int | None, width: int) -> np.ndarray:
        """Apply `function` to the leaves, (rows, trees), that the blocks reach."""
        return self.map(lambda block: function(self.predictor.walk(block)), X, n_jobs, width)

    def oob_leaves(self, X: np.ndarray, rows: Any) -> np.ndarray:
        """The leaves of the training `rows`, whose features are X, with -1 where a tree saw the row or its group."""
        if self.bags is None:
            raise ValueError(
                "out-of-bag predictions need a forest that was fitted with oob_score=True, not a loaded one"
            )
        return self.bags.exclude(self.predictor.walk(X), rows)

    def map_oob(self, function: RowFunction, X: np.ndarray, n_jobs: int | None, width: int) -> np.ndarray:
        """Apply `function` to the out-of-bag leaves of all training rows."""
        n_trees = len(self.trees)
        return map_rows(
            lambda rows: function(self.oob_leaves(X[rows[:, 0]], rows[:, 0])),
            np.arange(len(X))[:, None],
            n_jobs,
            n_trees + width,
            12 * n_trees + 16 * width + 8 * X.shape[1],
        )

    @cached_property
    def paths(self) -> Paths:
        return Paths(self.trees)

    @cached_property
    def explainer(self) -> Explainer:
        return Explainer(self.predictor, self.explained())

    def explain(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        return self.explainer.explain(X, n_jobs)

    def explained(self) -> LeafValues:
        """The leaves whose sum SHAP values share out."""
        raise ValueError("this model's prediction is no sum of its leaves, so it has no SHAP values")

    def describe_leaf(self, leaf: int) -> str:
        raise NotImplementedError

    def _check_loaded(self) -> None:
        require(isinstance(self.trees, Trees), "bad trees")
        require(self.leaf_ids is None or len(self.leaf_ids) == self.trees.n_leaves, "bad leaf ids")


@dataclass(frozen=True, eq=False, repr=False)
class RegressionModel(Model, kind="regression_model"):
    """Trees whose leaves add up to targets, of `target_shape` for each row."""

    leaves: LeafValues
    target_shape: tuple[int, ...]

    @property
    def periods(self) -> Any:
        """Of the circular targets, and 0 for others."""
        return getattr(self.leaves.link, "periods", 0)

    @cached_property
    def shortcut(self) -> Shortcut:
        """To `predict`."""
        is_plain = self.leaves.link is None and self.leaves.values.ndim > len(self.target_shape)
        return self.make_shortcut(self.leaves.answers if is_plain else None)

    def predict(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows, *target_shape)"""
        means = self.add_up(self.leaves.answers, X, n_jobs)
        return means if self.leaves.link is None and means.ndim > len(self.target_shape) else self._shaped(means)

    def combine(self, leaves: np.ndarray) -> np.ndarray:
        """The prediction from each row's `leaves`, where -1 casts no vote."""
        return self._shaped(self.leaves.answers.combine(leaves))

    def explained(self) -> LeafValues:
        return super().explained() if isinstance(self.leaves.link, Circles) else self.leaves

    def describe_leaf(self, leaf: int) -> str:
        values = self.leaves.values[[leaf]]
        shown = self.leaves.link(values) if isinstance(self.leaves.link, Circles) else values
        return ", ".join(f"{value:.6g}" for value in shown.ravel())

    def _shaped(self, means: np.ndarray) -> np.ndarray:
        link = self.leaves.link
        return (link(means) if isinstance(link, Circles) else means).reshape(len(means), *self.target_shape)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self.leaves, LeafValues), "bad leaf values")
        self.leaves.check_fits(self.trees)
        self.combine(np.zeros((1, len(self.trees)), np.int32))


class Labelled(Model):
    """The methods of a model that has `classes`, and each leaf's `shares` of them."""

    classes: Any
    shares: Any

    @cached_property
    def shortcut(self) -> Shortcut:
        """To `predict_proba`."""
        return self.make_shortcut(self.shares.sums)

    def predict_proba(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows, classes): the mean of the leaves' class shares."""
        if (sums := self.shares.sums) is not None:
            return self.add_up(sums, X, n_jobs)
        return self.map_leaves(self.shares.average, X, n_jobs, len(self.classes))

    def predict_label(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows,): the most probable class."""
        if len(X) * (len(self.trees.sizes) + len(self.classes)) <= _SHORT_CALL:
            return self.classes[self.predict_proba(X, n_jobs).argmax(1)]
        return self.classes[self.map(lambda block: self.predict_proba(block).argmax(1), X, n_jobs, len(self.classes))]


@dataclass(frozen=True, eq=False, repr=False)
class ClassModel(Labelled, kind="class_model"):
    """Trees whose leaves hold their `shares` of the `classes`."""

    classes: np.ndarray
    shares: LeafLists

    def explained(self) -> LeafValues:
        return LeafValues(self.shares.table())

    def describe_leaf(self, leaf: int) -> str:
        return describe_shares(self.shares, self.classes, leaf)

    def _check_loaded(self) -> None:
        super()._check_loaded()
        check_shares(self.shares, self.classes, self.trees.n_leaves)


@dataclass(frozen=True, eq=False, repr=False)
class MultiOutputModel(Model, kind="multi_output_model"):
    """Trees for several labels a row, with an item of `classes` and of `shares` for each."""

    classes: list[np.ndarray]
    shares: list[LeafLists]

    def predict_proba(self, X: np.ndarray, n_jobs: int | None = None) -> list[np.ndarray]:
        """For each output, (rows, classes)."""
        ends = np.cumsum([len(classes) for classes in self.classes])
        proba = self.map_leaves(lambda leaves: np.hstack(self._average(leaves)), X, n_jobs, ends[-1])
        return np.split(proba, ends[:-1], axis=1)

    def predict_label(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows, outputs): each output's most probable class."""

        def likeliest(leaves: np.ndarray) -> np.ndarray:
            return np.column_stack([proba.argmax(1) for proba in self._average(leaves)])

        best = self.map_leaves(likeliest, X, n_jobs, sum(map(len, self.classes)))
        return np.column_stack([classes[codes] for classes, codes in zip(self.classes, best.T, strict=True)])

    def describe_leaf(self, leaf: int) -> str:
        return "; ".join(describe_shares(*output, leaf) for output in zip(self.shares, self.classes, strict=True))

    def _average(self, leaves: np.ndarray) -> list[np.ndarray]:
        return [shares.average(leaves) for shares in self.shares]

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(len(self.shares), "bad class shares")
        for shares, classes in zip(self.shares, self.classes, strict=True):
            check_shares(shares, classes, self.trees.n_leaves)


def describe_shares(shares: LeafLists, classes: np.ndarray, leaf: int) -> str:
    row = shares.average(np.array([[leaf]], np.int32))[0]
    return ", ".join(f"{classes[j]} {row[j]:.0%}" for j in np.argsort(-row, kind="stable") if row[j])


def check_shares(shares: Any, classes: Any, n_leaves: int) -> None:
    require(
        isinstance(shares, LeafLists) and len(shares) == n_leaves and classes.shape == (shares.width,),
        "bad class shares",
    )
