"""Fitting and asking an expert of the stages, whether it is one of our forests or any other learner."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore.checks import check_forest_targets, check_labels, check_weights
from spore.columns import read_table
from spore.estimator import clone
from spore.forests import DensityForest, Forest, Grid
from spore.sparse import SparseRows
from spore.stored import require


@dataclass(frozen=True)
class TrainingSet:
    """The checked arguments of `fit`. `y` is None in classification alone, and `codes` index `classes`."""

    X: Any  # an array, or `SparseRows`
    table: Any  # the same, as a `Table` with its columns
    y: np.ndarray | None
    classes: np.ndarray | None
    codes: np.ndarray | None
    weights: np.ndarray
    groups: Any
    extras: Any

    @classmethod
    def checked(
        cls, X: Any, y: Any, sample_weight: Any, labels: Any, groups: Any, extras: Any, is_classifier: bool
    ) -> TrainingSet:
        require(not is_classifier or labels is None, "an expert without predict_density takes its labels as y")
        table = read_table(X)
        X = table.values
        classes, codes = None, None
        if is_classifier or labels is not None:
            classes, codes = check_labels(y, len(X)) if is_classifier else check_labels(labels, len(X), "labels")
        targets = None if is_classifier else check_forest_targets(y, len(X))
        check_weights(sample_weight, len(X))
        weights = np.ones(len(X)) if sample_weight is None else np.asarray(sample_weight, float)
        return cls(X, table, targets, classes, codes, weights, groups, extras)


def fit_expert(template: Any, data: TrainingSet, chosen: np.ndarray, **parameters: Any) -> Any:
    """A copy of `template` fitted on the `chosen` rows, with those of `parameters` that it has."""
    expert = clone(template)
    if hasattr(expert, "set_params"):
        expert.set_params(**{name: value for name, value in parameters.items() if name in expert.get_params()})
    labels = None if data.classes is None else data.classes[data.codes]
    y, others = (labels, {}) if data.y is None else (data.y, {} if labels is None else {"labels": labels})
    if isinstance(template, Forest):
        # The other rows stay, with no weight, so that trees which saw their groups are known.
        others |= {"sample_weight": data.weights * chosen, "groups": data.groups, "extras": data.extras}
        return expert.fit(data.table, y, **others)
    if (data.weights[chosen] != 1).any():
        others["sample_weight"] = data.weights
    others = {name: values[chosen] for name, values in others.items()}
    expert.fit(_for_other_learner(data.X[chosen]), np.asarray(y)[chosen], **others)
    return expert


def can_learn(expert: Any, data: TrainingSet, chosen: np.ndarray) -> bool:
    """Whether the `chosen` rows are enough to split, and to classify where that is the whole task."""
    leaf = getattr(expert, "chosen_params_", {}).get("min_samples_leaf", getattr(expert, "min_samples_leaf", None))
    if chosen.sum() < max(10, 2 * leaf if isinstance(leaf, int) else 0):
        return False
    return data.y is not None or len(np.unique(np.asarray(data.codes)[chosen])) > 1


def density_of(expert: Any, X: np.ndarray, grid: Grid) -> np.ndarray:
    """(rows, *grid.shape) float32, summing to 1 in each row."""
    if isinstance(expert, DensityForest):
        return expert.model_.density(expert.model_.predictor.walk(X))
    density = np.asarray(expert.predict_density(_for_other_learner(X)), np.float32)
    require(
        density.size == len(X) * grid.size and getattr(expert, "grid_", grid) == grid,
        f"every stage's densities must lie on one grid, of the shape {grid.shape}: give the expert a `grid` parameter",
    )
    # The tiny floor turns a row of zeros into a uniform density.
    flat = density.reshape(len(X), grid.size) + np.float32(1e-30)
    return (flat / flat.sum(1, keepdims=True)).reshape(len(X), *grid.shape)


def proba_of(expert: Any, X: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(rows, classes), also for an expert whose rows lacked some classes."""
    if isinstance(expert, Forest):
        return expert.model_.predict_proba(X)
    proba = np.zeros((len(X), len(classes)))
    proba[:, np.searchsorted(classes, getattr(expert, "classes_", classes))] = expert.predict_proba(
        _for_other_learner(X)
    )
    return proba


def training_posteriors(
    expert: Any, data: TrainingSet, rows: np.ndarray, grid: Grid | None, out_of_bag: bool
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The density and the class probabilities of some training rows: all 0 where no tree may vote."""
    X = data.X[rows]
    if not (out_of_bag and isinstance(expert, Forest) and expert.oob_score):
        density = None if grid is None else density_of(expert, X, grid)
        return density, None if data.classes is None else proba_of(expert, X, data.classes)
    leaves = expert.model_.oob_leaves(X, rows)
    if not isinstance(expert, DensityForest):
        return None, np.nan_to_num(expert.model_.shares.average(leaves))
    posterior = expert.model_.posterior(leaves)
    # fmax turns the NaN of a row that no tree left out into 0.
    return np.fmax(posterior.density, 0), None if posterior.proba is None else np.fmax(posterior.proba, 0)


def _for_other_learner(X: Any) -> Any:
    return X.matrix if isinstance(X, SparseRows) else X
