"""Reading a CatBoost model, from the document that it saves as JSON.

CatBoost rounds a value to float32, and goes right if that is above the border. It never splits on a category itself,
but on the `Statistics` that it derives from categories.
"""

from __future__ import annotations

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from spore.columns import MAX_FEATURES, Columns
from spore.formats.foreign.inputs import Inputs
from spore.formats.foreign.model import ConvertedModel
from spore.formats.foreign.nodes import Ensemble, Nodes, refuse_unknown
from spore.formats.foreign.statistics import Lookup, Statistics
from spore.stored import require
from spore.trees.leaves import Link

_LOSSES = {
    "identity": """RMSE MultiRMSE MultiRMSEWithMissingValues MAE MAPE Quantile MultiQuantile LogLinQuantile Expectile
    Lq Huber LogCosh Cox SurvivalAft RMSPE PairLogit PairLogitPairwise YetiRank YetiRankPairwise QueryRMSE QuerySoftMax
    QueryCrossEntropy GroupQuantile LambdaMart StochasticFilter StochasticRank PythonUserDefinedPerObject
    PythonUserDefinedMultiTarget""",
    "sigmoid": "Logloss CrossEntropy Focal MultiLogloss MultiCrossEntropy MultiClassOneVsAll",
    "softmax": "MultiClass",
    "exp": "Poisson Tweedie",
}
_LINKS = {loss: link for link, losses in _LOSSES.items() for loss in losses.split()}
_DOCUMENT = "ctr_data features_info model_info oblivious_trees trees scale_and_bias"
_EMPTY_BUCKET = str(2**64 - 1)
_EXPORT = """import sys, catboost
catboost.CatBoost().load_model(blob=sys.stdin.buffer.read()).save_model(sys.argv[1], 'json')"""

Test = tuple[int, float, bool]  # a feature, its border, and whether NaN goes right


def read_object(model: Any) -> ConvertedModel:
    """A `CatBoost`, or one of the estimators that extend it."""
    require(model.is_fitted(), f"this {type(model).__name__} is not fitted")
    for kind in ("text", "embedding"):
        has_any = getattr(model, f"get_{kind}_feature_indices")()
        require(not has_any, f"this CatBoost model has {kind} features, which spore lacks")
    with tempfile.TemporaryDirectory() as folder:
        model.save_model(f"{folder}/model.json", format="json")
        document = json.loads(Path(folder, "model.json").read_bytes())
    return read_document(document, hasattr(model, "predict_proba"))


def read_binary(content: bytes) -> ConvertedModel:
    """A .cbm file, which CatBoost itself must open. A damaged one can crash it, so it runs in another process."""
    if importlib.util.find_spec("catboost") is None:
        raise ImportError("a .cbm file needs the catboost package; one saved with format='json' does not")
    with tempfile.TemporaryDirectory() as folder:
        path, environment = Path(folder, "model.json"), os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-P", "-c", _EXPORT, str(path)]
        export = subprocess.run(command, input=content, capture_output=True, env=environment)
        cause = export.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it crashed"
        require(export.returncode == 0, f"CatBoost cannot read it, or cannot export it as JSON: {cause}")
        return read_document(json.loads(path.read_bytes()))


def read_document(document: dict[str, Any], is_classifier: bool = False) -> ConvertedModel:
    """A loss of classification makes a classifier, as does `is_classifier` for a loss of the user's own."""
    about, features = document.get("model_info", {}), _Features(document)
    refuse_unknown(document, _DOCUMENT.split(), "this CatBoost model")
    loss = about.get("params", {}).get("loss_function", {}).get("type", "RMSE")
    require(loss in _LINKS, f"spore does not know CatBoost's loss {loss}")
    if "trees" in document:
        ensemble = Ensemble(_read_nested(tree, features.read_split) for tree in document["trees"])
    else:
        ensemble = Ensemble(_read_oblivious(tree, features.read_split) for tree in document["oblivious_trees"])
    scale, bias = document.get("scale_and_bias", (1, 0))
    ensemble.values *= scale

    width, name = ensemble.values.shape[1], _LINKS[loss]
    labelling = about.get("class_params", {})
    if name == "identity" and (is_classifier or labelling.get("class_names")):
        name = "softmax" if width > 1 else "sigmoid"
    is_classifier, is_multilabel = name in ("sigmoid", "softmax"), loss in ("MultiLogloss", "MultiCrossEntropy")
    inputs = features.inputs()
    columns = inputs.columns if inputs.statistics is None else Columns(inputs.width)
    has_cutoff = is_classifier and (is_multilabel or width == 1)
    return ConvertedModel.of(
        ensemble,
        ensemble.in_float32(columns, takes_infinity=True),
        inputs,
        np.broadcast_to(bias or 0, width),
        Link(name, is_binary=is_classifier and width == 1),
        classes=_read_classes({} if is_multilabel else labelling, max(width, 2)) if is_classifier else None,
        cutoff=float(about.get("binclass_probability_threshold", 0.5)) if has_cutoff else None,
    )


def _read_classes(labelling: dict[str, Any], count: int) -> np.ndarray:
    require(
        labelling.get("classes_count", 0) in (0, count), "this CatBoost model has classes_count with unseen classes"
    )
    names, order = labelling.get("class_names"), np.array(labelling.get("class_to_label", range(count)), int)
    if not names:
        return order
    kind = {"Float": float, "Boolean": bool}.get(labelling.get("class_label_type", ""))
    return np.array([name in (True, "true", "True") for name in names] if kind is bool else names, kind)[order]


def _read_oblivious(tree: dict[str, Any], read_split: Callable[[dict[str, Any]], Test]) -> Nodes:
    """Its first split gives the lowest bit of a leaf's number, and so is the last level here."""
    refuse_unknown(tree, ("splits", "leaf_values", "leaf_weights"), "a tree of this CatBoost model")
    tests = np.array([*map(read_split, reversed(tree["splits"] or [])), (0, 0, False)], float)
    n_leaves = 1 << len(tests) - 1
    require(n_leaves <= len(tree["leaf_values"]), "a tree has fewer values than leaves")
    values = np.reshape(tree["leaf_values"], (n_leaves, -1))
    weights = np.reshape(tree.get("leaf_weights") or np.zeros(n_leaves), n_leaves)
    node = np.arange(2 * n_leaves - 1)
    feature, border, missing_right = tests[np.frexp(node + 1)[1] - 1].T
    return Nodes(
        np.where(node < n_leaves - 1, 2 * node + 1, -1),
        2 * node + 2,
        feature,
        border.astype(np.float32),
        missing_right,
        np.concatenate([values[1:], values]),
        np.concatenate([weights.reshape(1 << level, -1).sum(1) for level in range(len(tests))]),
        ids=node - (n_leaves - 1),
    )


def _read_nested(root: dict[str, Any], read_split: Callable[[dict[str, Any]], Test]) -> Nodes:
    """CatBoost numbers such a tree's leaves in an order that its JSON does not keep. Here they count from the left."""
    rows: list[Any] = []

    def visit(node: dict[str, Any]) -> int:
        """Returns its place. Children come before their parent."""
        refuse_unknown(node, ("split", "left", "right", "value", "weight"), "a tree of this CatBoost model")
        if "split" in node:
            left, right = visit(node["left"]), visit(node["right"])
            rows.append((left, right, *read_split(node["split"]), rows[left][5], rows[left][6] + rows[right][6]))
        else:
            rows.append((-1, -1, 0, 0, False, np.atleast_1d(node["value"]), node.get("weight", 0)))
        return len(rows) - 1

    last = visit(root)
    left, right, feature, border, missing_right, value, weight = (
        np.array(part[::-1]) for part in zip(*rows, strict=True)
    )
    ids = np.cumsum(left[::-1] < 0)[::-1] - 1
    left = np.where(left < 0, -1, last - left)
    return Nodes(left, last - right, feature, border.astype(np.float32), missing_right, value, weight, ids=ids)


class _Features:
    """The user's columns, and after them a derived one for each one-hot value and each statistic."""

    def __init__(self, document: dict[str, Any]) -> None:
        described, self.tables = document["features_info"], document.get("ctr_data", {})
        refuse_unknown(described, ("float_features", "categorical_features", "ctrs"), "this CatBoost model")
        numeric, categorical = described.get("float_features", []), described.get("categorical_features", [])
        self.numeric = {each["feature_index"]: each for each in numeric}
        self.categorical = {each["feature_index"]: each["flat_feature_index"] for each in categorical}
        names = {each["flat_feature_index"]: each.get("feature_id", "") for each in numeric + categorical}
        require(0 <= min(names) <= max(names) < MAX_FEATURES, "a feature's index is out of range")
        self.names = [names.get(j, "") for j in range(max(names) + 1)]

        # A split's index counts the numbers' borders, then the one-hot values, then the statistics' borders.
        self.tests: list[Test] = [
            (each["flat_feature_index"], border, _is_missing_right(each))
            for each in numeric
            for border in each.get("borders") or ()
        ]
        self.lookups: list[Lookup] = []
        self.n_derived = 0
        for each in categorical:
            for value in each.get("values") or ():
                self._derive(Lookup.one_hot(each["flat_feature_index"], value), [[0.5]])
        groups: list[list[dict[str, Any]]] = []
        for ctr in described.get("ctrs", []):
            if not groups or groups[-1][0]["identifier"] != ctr["identifier"]:
                groups.append([])
            groups[-1].append(ctr)
        for group in groups:
            self._derive(self._read_lookup(group), [ctr["borders"] for ctr in group])

    def read_split(self, split: dict[str, Any]) -> Test:
        kind = split["split_type"]
        require(kind in ("FloatFeature", "OneHotFeature", "OnlineCtr"), f"spore does not know CatBoost's split {kind}")
        if kind != "FloatFeature":
            return self.tests[split["split_index"]]
        feature = self.numeric[split["float_feature_index"]]
        return feature["flat_feature_index"], split["border"], _is_missing_right(feature)

    def inputs(self) -> Inputs:
        columns = Columns(len(self.names), np.array(self.names, object) if all(self.names) else None)
        labelled = np.array(list(self.categorical.values()), np.int32)
        return Inputs("CatBoost", columns, labelled, statistics=Statistics.of(self.lookups) if self.lookups else None)

    def _derive(self, lookup: Lookup, borders: list[list[float]]) -> None:
        self.lookups.append(lookup)
        for each in borders:
            self.tests += [(len(self.names) + self.n_derived, border, False) for border in each]
            self.n_derived += 1

    def _read_lookup(self, ctrs: list[dict[str, Any]]) -> Lookup:
        """Statistics of the target ("CTRs") that share a table of counts."""
        table = self.tables[ctrs[0]["identifier"]]
        stride = table["hash_stride"]
        require(1 < stride <= len(table["hash_map"]), "a table of counts has rows of an impossible length")
        buckets = [table["hash_map"][i : i + stride] for i in range(0, len(table["hash_map"]), stride)]
        buckets = [bucket for bucket in buckets if bucket[0] != _EMPTY_BUCKET]
        counts = np.array([*(bucket[1:] for bucket in buckets), [0] * (stride - 1)], np.float32)
        values = np.column_stack([_compute_ctr(ctr, counts, table["counter_denominator"]) for ctr in ctrs])
        keys = np.array([int(bucket[0]) for bucket in buckets], np.uint64)
        return Lookup(list(map(self._read_element, ctrs[0]["elements"])), keys, values)

    def _read_element(self, element: dict[str, Any]) -> tuple[str, int, float]:
        kind = element["combination_element"]
        if kind == "float_feature":
            feature = self.numeric[element["float_feature_index"]]
            test = "above or missing" if _is_missing_right(feature) else "above"
            return test, feature["flat_feature_index"], float(np.float32(element["border"]))
        tests = {"cat_feature_value": "category", "cat_feature_exact_value": "equal"}
        require(kind in tests, f"spore does not know CatBoost's combination element {kind}")
        return tests[kind], self.categorical[element["cat_feature_index"]], element.get("value", 0)


def _is_missing_right(feature: dict[str, Any]) -> bool:
    return bool(feature.get("has_nans")) and feature.get("nan_value_treatment") == "AsTrue"


def _compute_ctr(ctr: dict[str, Any], counts: np.ndarray, denominator: int) -> np.ndarray:
    """In float32, as CatBoost does. The last row of `counts` stands for a category that was not seen."""
    kind, border, total = ctr["ctr_type"], ctr["target_border_idx"], counts.sum(1)
    if kind == "Borders":
        good = counts[:, border + 1 :].sum(1)
    elif kind == "Buckets":
        good = counts[:, border]
    elif kind in ("Counter", "FeatureFreq"):
        good, total = counts[:, 0], np.float32(denominator) * (np.arange(len(counts)) < len(counts) - 1)
    else:
        require(kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"), f"spore does not know the CTR {kind}")
        good, total = counts.T
    above, below, shift, scale = (
        np.float32(ctr[name]) for name in ("prior_numerator", "prior_denomerator", "shift", "scale")
    )
    return ((good + above) / (total + below) + shift) * scale
