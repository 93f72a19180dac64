"""Reading a LightGBM model, from the text that it saves.

LightGBM compares in float64, and goes left if a value is at most the threshold, or if its whole part is one of a
split's categories. It reads a value within 1e-35 of 0 as 0.
"""

from __future__ import annotations

import json
from dataclasses import replace
from typing import Any

import numpy as np

from spore.columns import Columns
from spore.formats.foreign.inputs import Inputs
from spore.formats.foreign.model import ConvertedModel
from spore.formats.foreign.nodes import Ensemble, Nodes, StepFunction, code_ranges, refuse_unknown, set_bits
from spore.stored import require
from spore.trees.leaves import Link

_ZERO = float(np.float32(1e-35))
_OBJECTIVES = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "sigmoid": "binary multiclassova cross_entropy",
    "softmax": "multiclass",
    "exp": "poisson gamma tweedie",
    "softplus": "cross_entropy_lambda",
}
_LINKS = {objective: link for link, objectives in _OBJECTIVES.items() for objective in objectives.split()}
_CLASSIFYING = ("binary", "multiclass", "multiclassova")
_HEADER = """tree version num_class num_tree_per_iteration label_index max_feature_idx objective average_output
feature_names monotone_constraints feature_infos tree_sizes"""
_TREE = """Tree num_leaves num_cat split_feature split_gain threshold decision_type left_child right_child leaf_value
leaf_weight leaf_count internal_value internal_weight internal_count cat_boundaries cat_threshold is_linear shrinkage"""
# A decision type has a bit for categories, one for missing values going left, and two that say which are missing.
_IS_CATEGORICAL, _MISSING_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8


def read_object(model: Any) -> ConvertedModel:
    """A `Booster`, or one of the estimators round it. Both stop at their best iteration."""
    if hasattr(model, "model_to_string"):
        return read_text(model.model_to_string())
    is_classifier = hasattr(model, "predict_proba") and not callable(model.objective)
    converted = read_text(model.booster_.model_to_string(), is_classifier)
    return replace(converted, classes=np.resize(model.classes_, converted.target_shape)) if is_classifier else converted


def read_text(text: str, is_classifier: bool | None = None) -> ConvertedModel:
    """Without `is_classifier`, the objective decides."""
    body, end, tail = text.replace("\r\n", "\n").partition("\nend of trees")
    require(end, "the file is cut short")
    first, *blocks = body.split("\nTree=")
    header, trees = _read_fields(first), [_read_fields(f"Tree={block}") for block in blocks]
    refuse_unknown(header, _HEADER.split(), "this LightGBM model")
    require(header["version"] in ("v2", "v3", "v4"), f"spore does not know LightGBM's format {header['version']}")

    width, names = int(header["num_tree_per_iteration"]), header["feature_names"].split(" ")
    require(0 < width <= len(trees) or not trees, f"its trees have no values for {width:,} outputs")
    require(len(names) == int(header["max_feature_idx"]) + 1, "max_feature_idx does not match feature_names")
    is_named = names != [f"Column_{j}" for j in range(len(names))]
    columns = Columns(len(names), np.array(names, object) if is_named else None)
    nodes = list(map(_read_tree, trees))
    ensemble = Ensemble(nodes)
    if "average_output" in header:
        ensemble.values /= len(trees) // width

    objective, *options = header.get("objective", "custom").split()
    is_classifier = objective in _CLASSIFYING if is_classifier is None else is_classifier
    _, has_labels, labels = tail.rpartition("\npandas_categorical:")
    return ConvertedModel.of(
        ensemble,
        ensemble.in_float64(columns, _category_steps(nodes), dict.fromkeys(_missing_zeros(trees), (-_ZERO, _ZERO))),
        Inputs("LightGBM", columns, labels=json.loads(labels) if has_labels else None),
        np.zeros(width),
        replace(_read_link(objective, options), is_binary=is_classifier and width == 1),
        outputs=np.arange(len(trees)) % width,
        classes=np.arange(max(width, 2)) if is_classifier else None,
    )


def _read_fields(block: str) -> dict[str, str]:
    return dict(line.partition("=")[::2] for line in block.split("\n") if line)


def _read_link(objective: str, options: list[str]) -> Link:
    require(objective in _LINKS, f"spore does not know LightGBM's objective {objective}")
    settings = dict(option.partition(":")[::2] for option in options)
    refuse_unknown(settings, ("sigmoid", "num_class", "sqrt"), f"LightGBM's objective {objective}")
    is_squared = "sqrt" in settings and _LINKS[objective] == "identity"
    return Link("signed_square" if is_squared else _LINKS[objective], float(settings.get("sigmoid", 1)))


def _numbers(tree: dict[str, str], field: str, dtype: type = np.int64) -> np.ndarray:
    return np.array(tree.get(field, "").split(), dtype)


def _read_tree(tree: dict[str, str]) -> Nodes:
    """LightGBM numbers splits and leaves apart. Here the leaves follow the splits."""
    require(tree.get("is_linear", "0") == "0", "this LightGBM model has linear leaves (linear_tree), which spore lacks")
    refuse_unknown(tree, _TREE.split(), "a tree of this LightGBM model")
    kinds, threshold = _numbers(tree, "decision_type"), _numbers(tree, "threshold", float)
    require((kinds < _ZERO_IS_MISSING + _NAN_IS_MISSING).all(), "spore does not know a decision_type of this model")
    n_splits, has_set = len(kinds), kinds & _IS_CATEGORICAL > 0
    require(n_splits + 1 == int(tree["num_leaves"]), "a tree has the wrong number of leaves")
    starts, words = _numbers(tree, "cat_boundaries"), _numbers(tree, "cat_threshold")
    spans = {int(split): starts[int(threshold[split]) :][:2] for split in np.flatnonzero(has_set)}
    n_words = sum(len(words[start:end]) for start, end in spans.values())
    require(n_words <= len(words), "a tree's sets of categories overlap")

    # Where no value is missing to a split, NaN is read as 0.
    missing_right = np.where(kinds >= _ZERO_IS_MISSING, kinds & _MISSING_LEFT == 0, threshold < 0) | has_set
    edge_of_zero = np.where(threshold < 0, np.nextafter(-_ZERO, -1), _ZERO)
    threshold = np.where(np.abs(threshold) <= _ZERO, edge_of_zero, threshold)

    def padded(of_splits: np.ndarray, filler: int = 0) -> np.ndarray:
        return np.concatenate([of_splits, np.full(n_splits + 1, filler, of_splits.dtype)])

    def children(field: str) -> np.ndarray:
        links = _numbers(tree, field)
        return padded(np.where(links < 0, n_splits + ~links, links), -1)

    counts = np.append(_numbers(tree, "internal_count"), _numbers(tree, "leaf_count")) if n_splits else np.ones(1)
    return Nodes(
        children("left_child"),
        children("right_child"),
        padded(_numbers(tree, "split_feature")),
        padded(threshold),
        padded(missing_right),
        np.append(np.zeros(n_splits), _numbers(tree, "leaf_value", float)),
        counts,
        padded(_numbers(tree, "split_gain", float)),
        ids=np.arange(-n_splits, n_splits + 1),
        sets={split: set_bits(words[start:end]) for split, (start, end) in spans.items()},
    ).mirrored(padded(has_set))


def _missing_zeros(trees: list[dict[str, str]]) -> set[int]:
    """The features in which 0 is a missing value."""
    kinds, features = (
        np.concatenate([_numbers(tree, field) for tree in trees]) for field in ("decision_type", "split_feature")
    )
    is_numeric, has_zero = kinds & _IS_CATEGORICAL == 0, kinds & _ZERO_IS_MISSING > 0
    zeros, others = (set(features[is_numeric & where].tolist()) for where in (has_zero, ~has_zero))
    require(not zeros & others, "this LightGBM model has zero_as_missing in only some splits of a feature")
    return zeros


def _category_steps(trees: list[Nodes]) -> dict[int, StepFunction]:
    """For each feature of categories, the steps that cut a value to its whole part, as far as any set can tell."""
    used: dict[int, set[int]] = {}
    for nodes in trees:
        for split, members in nodes.sets.items():
            used.setdefault(int(nodes.feature[split]), set()).update(members.tolist())
    steps = {}
    for feature, categories in used.items():
        codes = np.array(sorted(categories), float)
        lowest = np.where(codes == 0, np.nextafter(-1, 0), codes)
        steps[feature] = code_ranges(lowest, np.nextafter(codes + 1, 0), codes, -1)
    return steps
