"""Reading a fitted scikit-learn forest, through its public attributes."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.columns import Columns
from spore.stored import require
from spore.trees.leaves import LeafLists, LeafValues
from spore.trees.model import ClassModel, Model, MultiOutputModel, RegressionModel
from spore.trees.structure import Trees

# The fields of a node whose meaning is known. A tree that fills any other, as with a set of categories, is refused.
_NODE_FIELDS = {
    "left_child", "right_child", "feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples",
    "missing_go_to_left",
}  # fmt: skip


def read_sklearn(model: Any) -> Model:
    """The trees and leaves of a random forest, an extra-trees forest or a single tree."""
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
    for source in sources:
        _check_understood(source)
    orders = [_breadth_first(source) for source in sources]

    def gather(attribute: str, nodes: list[np.ndarray]) -> np.ndarray:
        return np.concatenate([getattr(source, attribute)[ids] for source, ids in zip(sources, nodes, strict=True)])

    splits, leaves = (
        [order[(source.children_left[order] >= 0) == is_split] for source, order in zip(sources, orders, strict=True)]
        for is_split in (True, False)
    )
    trees = Trees(
        sizes=np.array([len(ids) for ids in splits], np.int32),
        is_split=gather("children_left", orders) >= 0,
        feature=gather("feature", splits).astype(np.int32),
        threshold=_round_down(gather("threshold", splits)),
        missing_right=gather("missing_go_to_left", splits) == 0,
        columns=Columns(model.n_features_in_, getattr(model, "feature_names_in_", None)),
        offsets=np.zeros(model.n_features_in_),
        weight=gather("weighted_n_node_samples", orders).astype(np.float32),
        gain=np.concatenate(list(map(_gains, sources, splits))).astype(np.float32),
    )
    leaf_ids = np.concatenate(leaves).astype(np.int32)
    values = gather("value", leaves)  # (leaves, outputs, classes or 1)
    if isinstance(model, regressors):
        shape = () if model.n_outputs_ == 1 else (model.n_outputs_,)
        return RegressionModel(trees, LeafValues(values.reshape(-1, *shape)), shape, leaf_ids=leaf_ids)
    values *= gather("weighted_n_node_samples", leaves)[:, None, None]
    shares = [_as_lists(values[:, output, :width]) for output, width in enumerate(np.atleast_1d(model.n_classes_))]
    if model.n_outputs_ == 1:
        return ClassModel(trees, model.classes_, shares[0], leaf_ids=leaf_ids)
    return MultiOutputModel(trees, model.classes_, shares, leaf_ids=leaf_ids)


def _check_understood(tree: Any) -> None:
    nodes = tree.__getstate__()["nodes"]
    splits = nodes[nodes["left_child"] >= 0]
    unknown = [name for name in nodes.dtype.names if name not in _NODE_FIELDS and splits[name].any()]
    require(
        not unknown and (splits["threshold"] > -np.inf).all(),
        "this model has splits that are not plain thresholds, as categorical_features makes, and spore cannot read them"
        + f": their fields are {unknown}" * bool(unknown),
    )


def _gains(tree: Any, splits: np.ndarray) -> np.ndarray:
    weight = tree.weighted_n_node_samples
    total = weight * tree.impurity
    fall = total[splits] - total[tree.children_left[splits]] - total[tree.children_right[splits]]
    return np.clip(fall / weight[splits], 0, np.finfo(np.float32).max)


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
