"""Reading scikit-learn's forests, boosters and isolation forests.

Its exact trees round a value to float32, and its histogram trees keep float64. Both go left at or below a threshold.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from spore.columns import Columns
from spore.formats.foreign.inputs import Inputs
from spore.formats.foreign.model import ConvertedModel
from spore.formats.foreign.nodes import Ensemble, Nodes, code_ranges, refuse_unknown, set_bits
from spore.stored import require
from spore.trees.leaves import LeafLists, LeafValues, Link
from spore.trees.model import ClassModel, Model, MultiOutputModel, RegressionModel

# The fields of a node whose meaning is known. A tree that fills any other, as with a set of categories, is refused.
_FIELDS = """left_child right_child feature threshold impurity n_node_samples weighted_n_node_samples
missing_go_to_left"""
_HISTOGRAM_FIELDS = """value count feature_idx num_threshold missing_go_to_left left right gain depth is_leaf
bin_threshold is_categorical bitset_idx"""
_LOSSES = {
    **dict.fromkeys(("squared_error", "absolute_error", "huber", "quantile"), Link("identity")),
    **dict.fromkeys(("poisson", "gamma"), Link("exp")),
    "log_loss": Link("sigmoid", is_binary=True),
    "exponential": Link("sigmoid", 2.0, is_binary=True),
}


def read_forest(model: Any) -> Model:
    """A random forest, an extra-trees forest or a single tree."""
    ensemble = Ensemble(_read_tree(estimator.tree_) for estimator in getattr(model, "estimators_", [model]))
    trees, values, ids = ensemble.in_float32(_read_columns(model)), ensemble.values, ensemble.leaf_ids
    if not hasattr(model, "classes_"):
        shape = () if model.n_outputs_ == 1 else (model.n_outputs_,)
        return RegressionModel(trees, LeafValues(values.reshape(-1, *shape)), shape, leaf_ids=ids)
    shares = [
        LeafLists.from_table(values[:, output, :width]) for output, width in enumerate(np.atleast_1d(model.n_classes_))
    ]
    if model.n_outputs_ == 1:
        return ClassModel(trees, model.classes_, shares[0], leaf_ids=ids)
    return MultiOutputModel(trees, model.classes_, shares, leaf_ids=ids)


def read_boosting(model: Any) -> ConvertedModel:
    """A `GradientBoostingRegressor` or `GradientBoostingClassifier`."""
    start = type(model.init_).__name__
    require(
        start in ("str", "DummyRegressor") or (start == "DummyClassifier" and model.init_.strategy != "stratified"),
        f"this model starts from the predictions of a {start} (init), which spore cannot read",
    )
    ensemble = Ensemble(_read_tree(estimator.tree_) for estimator in model.estimators_.ravel())
    ensemble.values *= model.learning_rate
    columns, width = _read_columns(model), model.estimators_.shape[1]
    base = model._raw_predict_init(np.zeros((1, columns.count), np.float32))
    inputs = Inputs("scikit-learn", columns, np.zeros(0, np.int32))
    outputs = np.arange(model.estimators_.size) % width
    classes = getattr(model, "classes_", None)
    # This classifier gives a score of 0 to the second class.
    cutoff = np.nextafter(0.5, 0) if classes is not None and width == 1 else None
    trees = ensemble.in_float32(columns)
    return ConvertedModel.of(ensemble, trees, inputs, base, _read_link(model, width), outputs, classes, cutoff)


def read_histogram_boosting(model: Any) -> ConvertedModel:
    """A `HistGradientBoostingRegressor` or `HistGradientBoostingClassifier`, whose trees have no public form."""
    columns, width = _read_columns(model), model.n_trees_per_iteration_
    features, steps, labels = np.arange(columns.count), {}, {}
    if model.is_categorical_ is not None:
        features = np.argsort(~model.is_categorical_, kind="stable")  # its trees count the categories' columns first
        encoder = model._preprocessor.named_transformers_["encoder"]
        for feature, categories in zip(features.tolist(), encoder.categories_, strict=False):
            values = np.array([label for label in categories if label == label], categories.dtype)
            codes = np.arange(len(values), dtype=float)
            if values.dtype.kind not in "biuf":
                labels[feature], values = values.tolist(), codes
            steps[feature] = code_ranges(values.astype(float), values.astype(float), codes, np.nan)
    predictors = [predictor for iteration in model._predictors for predictor in iteration]
    ensemble = Ensemble(_read_histogram_tree(predictor, features) for predictor in predictors)
    return ConvertedModel.of(
        ensemble,
        ensemble.in_float64(columns, steps, {}),
        Inputs("scikit-learn", columns, np.array(list(labels), np.int32), list(labels.values())),
        model._baseline_prediction,
        _read_link(model, width),
        outputs=np.arange(len(predictors)) % width,
        classes=getattr(model, "classes_", None),
    )


def read_isolation_forest(model: Any) -> ConvertedModel:
    """A leaf holds its depth, plus the depth that its rows would still need. The link scales by the usual depth."""
    columns, trees = _read_columns(model), []
    for estimator, features in zip(model.estimators_, model.estimators_features_, strict=True):
        nodes = _read_tree(estimator.tree_)
        depths = estimator.tree_.compute_node_depths() - 1 + _usual_depth(estimator.tree_.n_node_samples)
        is_subset = estimator.n_features_in_ < columns.count
        trees.append(
            nodes._replace(value=depths, feature=features[nodes.feature.clip(0)] if is_subset else nodes.feature)
        )
    ensemble, usual = Ensemble(trees), _usual_depth(np.array(model.max_samples_))
    ensemble.values = (ensemble.values if usual else np.ones_like(ensemble.values)) / len(trees)
    link = Link("isolation", 1 / float(usual or 1))
    inputs = Inputs("scikit-learn", columns, np.zeros(0, np.int32))
    return ConvertedModel.of(
        ensemble, ensemble.in_float32(columns), inputs, np.zeros(1), link, cutoff=float(model.offset_)
    )


def _usual_depth(n_rows: np.ndarray) -> np.ndarray:
    """Of a row in a random tree over this many: equation 1 of Liu, Ting and Zhou's "Isolation Forest" (2008)."""
    others = np.maximum(n_rows - 1, 1)
    return np.where(n_rows <= 2, n_rows == 2, 2 * (np.log(others) + np.euler_gamma) - 2 * others / (others + 1))


def _read_columns(model: Any) -> Columns:
    return Columns(model.n_features_in_, getattr(model, "feature_names_in_", None))


def _read_link(model: Any, width: int) -> Link:
    require(isinstance(model.loss, str) and model.loss in _LOSSES, f"spore does not know the loss {model.loss!r}")
    return Link("softmax") if width > 1 else _LOSSES[model.loss]


def _filled(nodes: np.ndarray) -> Iterable[str]:
    return (name for name in nodes.dtype.names or () if nodes[name].any())


def _read_tree(tree: Any) -> Nodes:
    left, right, weight = tree.children_left, tree.children_right, tree.weighted_n_node_samples
    splits = tree.__getstate__()["nodes"][left >= 0]
    unknown = sorted(set(_filled(splits)) - set(_FIELDS.split()))
    require(
        not unknown and (splits["threshold"] > -np.inf).all(),
        "this model has splits that are not plain thresholds, as categorical_features makes, and spore cannot read them"
        + f": their fields are {unknown}" * bool(unknown),
    )
    total = weight * tree.impurity
    values = tree.value * weight[:, None, None] if tree.max_n_classes > 1 else tree.value  # (nodes, outputs, classes)
    gain = total - total[left] - total[right]
    return Nodes(left, right, tree.feature, tree.threshold, tree.missing_go_to_left == 0, values, weight, gain)


def _read_histogram_tree(predictor: Any, features: np.ndarray) -> Nodes:
    nodes = predictor.nodes
    refuse_unknown(_filled(nodes), _HISTOGRAM_FIELDS.split(), "this model of scikit-learn")
    has_set = (nodes["is_categorical"] > 0) & (nodes["is_leaf"] == 0)
    sets = predictor.raw_left_cat_bitsets
    return Nodes(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.int64)),
        nodes["right"].astype(np.int64),
        features[nodes["feature_idx"]],
        nodes["num_threshold"],
        nodes["missing_go_to_left"] == 0,
        nodes["value"],
        nodes["count"],
        nodes["gain"],
        sets={int(node): set_bits(sets[nodes["bitset_idx"][node]]) for node in np.flatnonzero(has_set)},
    ).mirrored(has_set)
