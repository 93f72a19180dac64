"""Moving a fitted scikit-learn forest onto this engine, through its public attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.forest.classifier import ForestClassifier
from spore.forest.leaves import LeafLists
from spore.forest.multi_output import MultiOutputClassifier
from spore.forest.regressor import ForestRegressor
from spore.forest.trees import Trees

_COPIED = (
    "max_depth", "min_samples_split", "min_samples_leaf", "max_features", "bootstrap", "max_samples", "random_state",
)  # fmt: skip


def from_sklearn(model: Any) -> ForestRegressor | ForestClassifier | MultiOutputClassifier:
    """The same trees as a fitted random forest, extra-trees forest or single tree of scikit-learn.

    Every row reaches the same leaves as it does there, also at thresholds and with NaN.
    """
    from sklearn import ensemble, tree
    from sklearn.utils.validation import check_is_fitted

    regressors = (ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, tree.DecisionTreeRegressor)
    classifiers = (ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, tree.DecisionTreeClassifier)
    if not isinstance(model, regressors + classifiers):
        raise TypeError(
            f"from_sklearn takes random forests, extra trees and single trees, not a {type(model).__name__}. "
            "Of a pipeline, pass its last step, pipeline[-1]; of a search, its best_estimator_"
        )
    check_is_fitted(model)

    sources = [estimator.tree_ for estimator in getattr(model, "estimators_", [model])]
    orders = [_breadth_first(source) for source in sources]

    def gather(attribute: str, nodes: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([getattr(source, attribute)[ids] for source, ids in zip(sources, nodes, strict=True)])

    splits, leaves = (
        [order[(source.children_left[order] >= 0) == is_split] for source, order in zip(sources, orders, strict=True)]
        for is_split in (True, False)
    )
    names = getattr(model, "feature_names_in_", None)
    trees = Trees(
        sizes=np.array([len(ids) for ids in splits], np.int32),
        is_split=gather("children_left", orders) >= 0,
        feature=gather("feature", splits).astype(np.int32),
        threshold=_round_down(gather("threshold", splits)),
        missing_right=gather("missing_go_to_left", splits) == 0,
        offsets=np.zeros(model.n_features_in_),
        names=names,
    )
    fitted = {
        "trees_": trees,
        "n_features_in_": model.n_features_in_,
        "feature_importances_": model.feature_importances_,
        "leaf_ids_": np.concatenate(leaves).astype(np.int32),
    }
    if names is not None:
        fitted["feature_names_in_"] = names
    parameters = {name: getattr(model, name) for name in _COPIED if hasattr(model, name)}
    if model.criterion in ("poisson", "entropy", "log_loss"):
        parameters["criterion"] = model.criterion
    values = gather("value", leaves)  # (leaves, outputs, classes or 1)
    if isinstance(model, regressors):
        shape = () if model.n_outputs_ == 1 else (model.n_outputs_,)
        fitted |= {"values_": values.reshape(-1, *shape), "circles_": None, "target_shape_": shape}
        return ForestRegressor(len(trees), **parameters)._set_fitted(**fitted)
    values *= gather("weighted_n_node_samples", leaves)[:, None, None]
    shares = [_as_lists(values[:, output, :width]) for output, width in enumerate(np.atleast_1d(model.n_classes_))]
    fitted["classes_"] = model.classes_
    if model.n_outputs_ == 1:
        parameters["class_weight"] = model.class_weight
        return ForestClassifier(len(trees), **parameters)._set_fitted(**fitted, shares_=shares[0])
    return MultiOutputClassifier(len(trees), **parameters)._set_fitted(**fitted, shares_=shares)


def _as_lists(weights: np.ndarray) -> LeafLists:
    leaf, item = np.nonzero(weights)
    return LeafLists(np.bincount(leaf).astype(np.int32), item.astype(np.int32), weights[leaf, item], weights.shape[1])


def _breadth_first(tree: Any) -> np.ndarray:
    children, levels = np.column_stack([tree.children_left, tree.children_right]), [np.zeros(1, np.intp)]
    while len(levels[-1]):
        below = children[levels[-1]].ravel()
        levels.append(below[below >= 0])
    return np.concatenate(levels)


def _round_down(thresholds: np.ndarray) -> np.ndarray:
    """The float32 thresholds that put every float32 value on the same side as these float64 ones do."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
