"""Another library's boosted trees or isolation forest, as one immutable object."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore.formats.foreign.inputs import Inputs
from spore.formats.foreign.nodes import Ensemble
from spore.stored import require
from spore.trees.leaves import LeafValues, Link
from spore.trees.model import RegressionModel, Shortcut
from spore.trees.structure import Trees


@dataclass(frozen=True, eq=False, repr=False)
class ConvertedModel(RegressionModel, kind="converted_model"):
    """Trees whose leaves add up to targets, or to the probabilities of `classes`.

    Attributes
    ----------
    inputs : Inputs
    classes : (classes,) or None
    cutoff : float or None
        A class is chosen where its probability is above this, and not where it is the largest. With `Link.is_binary`
        that is the second class, and otherwise each output is a label of its own. In an isolation forest, a row that
        scores below it is an outlier.
    """

    inputs: Inputs
    classes: np.ndarray | None = None
    cutoff: float | None = None

    @classmethod
    def of(
        cls,
        ensemble: Ensemble,
        trees: Trees,
        inputs: Inputs,
        base: np.ndarray,
        link: Link,
        outputs: np.ndarray | None = None,
        classes: np.ndarray | None = None,
        cutoff: float | None = None,
    ) -> ConvertedModel:
        """`link(base + the sum of the leaves)`. `outputs` says what each tree adds to, if a leaf is one number."""
        base = np.array(base, np.float64).ravel()
        values = ensemble.values.reshape(len(ensemble.values), -1)
        outputs = None if values.shape[1] == len(base) else np.asarray(outputs, np.int32)
        leaves = LeafValues(values.ravel() if values.shape[1] == 1 else values, "sum", base, outputs, link)
        shape = (leaves.answers.n_answers,) if leaves.answers.n_answers > 1 else ()
        model = cls(trees, leaves, shape, inputs, classes, cutoff, leaf_ids=ensemble.leaf_ids)
        model._check_loaded()
        return model

    @cached_property
    def shortcut(self) -> Shortcut:
        is_plain = self.inputs.missing is None and self.inputs.statistics is None
        return self.make_shortcut(self.leaves.answers if is_plain else None)

    def predict(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows, *target_shape)"""
        return self.add_up(self.leaves.answers, X, n_jobs)

    def predict_label(self, X: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """(rows,), or (rows, labels) of 0 and 1."""
        proba = self.predict(X, n_jobs)
        if self.cutoff is None:
            return self.classes[proba.argmax(1)]  # type: ignore[index]
        is_chosen = (proba[:, 1] if getattr(self.leaves.link, "is_binary", False) else proba) > self.cutoff
        return self.classes.take(is_chosen) if is_chosen.ndim == 1 else is_chosen.astype(np.int64)  # type: ignore[union-attr]

    def explained(self) -> LeafValues:
        require(not self.inputs.statistics, "spore has no SHAP values for CatBoost's categorical features")
        return self.leaves

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self.inputs, Inputs) and isinstance(self.leaves.link, Link), "bad inputs or link")
        numbers = [self.leaves.link.scale, 0 if self.cutoff is None else self.cutoff, *self.leaves.base]  # type: ignore[union-attr, misc]
        are_finite = all(isinstance(number, float | int) and math.isfinite(number) for number in numbers)
        require(are_finite, "the base score, the link's scale or the cutoff is not a finite number")
        require(self.inputs.width == self.trees.columns.count, "bad inputs")
        require(self.classes is None or self.classes.shape == self.target_shape, "bad classes")
