"""Reading an XGBoost model, from the document that it saves as JSON or UBJSON.

XGBoost rounds a value to float32, and goes left if that is below the threshold, or is not one of a split's categories.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from spore.columns import Columns
from spore.formats.foreign import ubjson
from spore.formats.foreign.inputs import Inputs
from spore.formats.foreign.model import ConvertedModel
from spore.formats.foreign.nodes import Ensemble, Nodes, refuse_unknown
from spore.stored import require
from spore.trees.leaves import Link

_OBJECTIVES = {
    "identity": "reg:squarederror reg:linear reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror rank:pairwise rank:ndcg rank:map binary:logitraw",
    "sigmoid": "reg:logistic binary:logistic",
    "step": "binary:hinge",
    "softmax": "multi:softmax multi:softprob",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
}
_LINKS = {objective: link for link, objectives in _OBJECTIVES.items() for objective in objectives.split()}
_CLASSIFYING = ("binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob")
_LEARNER = "attributes feature_names feature_types gradient_booster learner_model_param objective"
_PARAMETERS = "base_score boost_from_average num_class num_feature num_target"
_MODEL = "cats gbtree_model_param iteration_indptr tree_info trees"
_TREE = """base_weights categories categories_nodes categories_segments categories_sizes default_left id leaf_weights
left_children loss_changes parents right_children split_conditions split_indices split_type sum_hessian tree_param
leaf_child_counts"""


def read_object(model: Any) -> ConvertedModel:
    """A `Booster`, or one of the estimators round it."""
    if not hasattr(model, "get_booster"):
        return read_document(ubjson.parse(bytes(model.save_raw("ubj"))), None)
    document = ubjson.parse(bytes(model.get_booster().save_raw("ubj")))
    missing = None if model.missing is None or np.isnan(model.missing) else float(model.missing)
    return read_document(document, "classifier" if hasattr(model, "predict_proba") else "regressor", missing)


def read_saved(document: dict[str, Any]) -> ConvertedModel:
    """A file answers as what saved it: a `Booster` or an estimator."""
    saved_by = json.loads(document["learner"].get("attributes", {}).get("scikit_learn", "{}"))
    return read_document(document, saved_by.get("_estimator_type"))


def read_document(document: dict[str, Any], estimator: str | None, missing: float | None = None) -> ConvertedModel:
    """An `estimator`, "classifier" or another kind, stops at its best iteration. A `Booster` does not."""
    learner = document["learner"]
    parameters, objective = learner["learner_model_param"], learner["objective"]["name"]
    booster = learner["gradient_booster"]
    require(booster["name"] in ("gbtree", "dart"), f"XGBoost's booster {booster['name']} has no trees")
    require(objective in _LINKS, f"spore does not know XGBoost's objective {objective}")
    model = booster.get("gbtree", booster)["model"]
    refuse_unknown(learner, _LEARNER.split(), "this XGBoost model")
    refuse_unknown(parameters, _PARAMETERS.split(), "this XGBoost model")
    refuse_unknown(booster, ("name", "model", "gbtree", "weight_drop"), "this XGBoost model")
    refuse_unknown(model, _MODEL.split(), "this XGBoost model")

    width = max(int(parameters["num_class"]), int(parameters.get("num_target", 1)))
    count = len(model["trees"])
    n_values = sum(len(tree["base_weights"]) for tree in model["trees"])
    require(0 < width <= n_values or not count, f"its trees have no values for {width:,} outputs")
    if estimator and "best_iteration" in learner["attributes"]:
        n_rounds = int(learner["attributes"]["best_iteration"]) + 1
        in_round = width * int(model["gbtree_model_param"].get("num_parallel_tree", 1))
        ends = model.get("iteration_indptr", range(0, count + 1, in_round))
        count = ends[min(n_rounds, len(ends) - 1)]
        require(n_rounds > 0 and 0 <= count <= len(model["trees"]), "its best iteration is out of range")
    factors = np.asarray(booster.get("weight_drop", np.ones(count)), np.float32)
    require(len(factors) >= count, "it has fewer weights than trees")
    ensemble = Ensemble(map(_read_tree, model["trees"][:count], factors))

    names = learner.get("feature_names")
    columns = Columns(int(parameters["num_feature"]), np.array(names, object) if names else None)
    is_classifier = estimator == "classifier" if estimator else objective in _CLASSIFYING
    link = Link(_LINKS[objective], is_binary=is_classifier and width == 1)
    return ConvertedModel.of(
        ensemble,
        ensemble.in_float32(columns, takes_infinity=True),
        Inputs("XGBoost", columns, *_read_labels(learner, model), missing),
        np.broadcast_to(_read_base(parameters["base_score"], link.name), width),
        link,
        outputs=model["tree_info"][:count],
        classes=np.arange(max(width, 2)) if is_classifier else None,
        cutoff=0.5 if is_classifier and link.name != "softmax" else None,
    )


def _read_base(text: str, link: str) -> np.ndarray:
    """XGBoost saves the base score as it comes out of the link."""
    base = np.array(text.strip("[]").split(","), np.float32).astype(np.float64)
    return np.log(base / (1 - base)) if link == "sigmoid" else np.log(base) if link == "exp" else base


def _read_tree(tree: dict[str, Any], factor: float) -> Nodes:
    refuse_unknown(tree, _TREE.split(), "a tree of this XGBoost model")
    require(set(np.unique(tree.get("split_type", 0))) <= {0, 1}, "spore does not know a split_type of this model")
    left, right = np.asarray(tree["left_children"]), np.asarray(tree["right_children"])
    conditions = values = np.asarray(tree["split_conditions"], np.float32)
    if (width := int(tree["tree_param"]["size_leaf_vector"])) > 1:
        values = np.asarray(tree.get("leaf_weights", tree["base_weights"]), np.float32).reshape(-1, width)
        if "leaf_weights" in tree:  # a leaf's right child is then its row
            values = values[np.where(left < 0, right, 0)]
    sizes = np.asarray(tree.get("categories_sizes", ()), float)
    require(
        np.abs(sizes).sum() <= len(tree.get("categories", ())), "a tree's sets of categories overlap or are cut short"
    )
    spans = zip(*(tree.get(f"categories_{part}", ()) for part in ("nodes", "segments", "sizes")), strict=True)
    return Nodes(
        left,
        right,
        np.asarray(tree["split_indices"]),
        np.nextafter(conditions, np.float32(-np.inf)),
        np.asarray(tree["default_left"]) == 0,
        values * np.float64(factor),
        np.asarray(tree.get("sum_hessian", np.zeros(len(left))), np.float32),
        np.asarray(tree.get("loss_changes", np.zeros(len(left))), np.float32),
        sets={int(node): np.asarray(tree["categories"][start : start + size]) for node, start, size in spans},
    )


def _read_labels(learner: dict[str, Any], model: dict[str, Any]) -> tuple[np.ndarray | None, list[Any] | None]:
    """The columns of categories and their labels. XGBoost keeps those of a frame since version 3.1."""
    encodings = model.get("cats", {}).get("enc")
    if not encodings:
        return None, None
    labelled = [j for j, kind in enumerate(learner["feature_types"]) if kind == "c"]
    return np.array(labelled, np.int32), [_decode(encodings[j]) for j in labelled]


def _decode(encoding: dict[str, Any]) -> list[Any] | str:
    values = np.asarray(encoding["values"])
    if "offsets" not in encoding:
        return values.tolist()
    text, offsets = values.astype(np.uint8).tobytes().decode("latin-1"), encoding["offsets"]
    # XGBoost counts characters where it stores bytes, and so loses the end of labels that are not ASCII.
    return [text[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1)] if text.isascii() else text
