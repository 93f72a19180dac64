"""Writing a forest as an ONNX graph, for phones and browsers."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from spore.columns import Columns
from spore.stored import require
from spore.trees.categories import Categories
from spore.trees.layout import places_in_runs
from spore.trees.model import ClassModel, Model, RegressionModel
from spore.trees.structure import Trees

_LONGEST_CHAIN = 64  # ONNX Runtime recurses down a chain of nodes, and a phone's stack is small
_MAX_ENTRIES = 40_000_000  # nodes and leaf weights; protocol buffers end at 2 GB


def to_onnx(model: Model, name: str) -> Any:
    """An `onnx.ModelProto` from the inputs `X` and `text` to `prediction`, or to `label` and `probabilities`.

    Classifiers also use `TreeEnsembleRegressor`, the one operator that takes vector leaves and runs on the web.
    """
    if not isinstance(model, RegressionModel | ClassModel):
        raise ValueError(f"ONNX has no operator for a {name}: export a ForestRegressor or a ForestClassifier")
    require(model.trees.oblique is None, "ONNX has no oblique splits: fit with split='axis'")
    is_linked = isinstance(model, RegressionModel) and model.leaves.link is not None
    require(not is_linked, "a forest with circular targets cannot be exported to ONNX")
    try:
        from onnx import AttributeProto, TensorProto, helper, numpy_helper
    except ImportError as error:
        raise ImportError("to_onnx needs the onnx package: install spore's `export` extra") from error

    trees, is_classifier = model.trees, isinstance(model, ClassModel)
    values = model.shares.table() if isinstance(model, ClassModel) else model.leaves.values.reshape(trees.n_leaves, -1)
    # The operator sums in float32, where a target far from 0 would lose its digits. So its middle is added afterwards.
    middle = np.float32(0 if is_classifier else np.median(values, axis=0))
    input_type = TensorProto.DOUBLE if trees.is_shifted else TensorProto.FLOAT
    inputs, nodes, constants, features = _read_inputs(trees.columns, input_type)
    if trees.is_shifted:
        constants.append(numpy_helper.from_array(trees.offsets, "offsets"))
        nodes.append(helper.make_node("Sub", [features, "offsets"], ["difference"]))
        constants.append(numpy_helper.from_array(trees.factors, "factors"))
        nodes.append(helper.make_node("Mul", ["difference", "factors"], ["product"]))
        nodes.append(helper.make_node("Cast", ["product"], [features := "shifted"], to=TensorProto.FLOAT))
    if trees.categories is not None and (trees.categories.sizes > _LONGEST_CHAIN).any():
        trees, tests = _look_up_long_sets(trees, trees.categories)
        nodes += tests
        columns = [features, *(test.output[0] for test in tests)]
        nodes.append(helper.make_node("Concat", columns, [features := "with sets"], axis=1))
    means = "probabilities" if is_classifier else "prediction"
    settings = {"domain": "ai.onnx.ml", "n_targets": values.shape[1], "aggregate_function": "AVERAGE"}
    nodes.append(
        helper.make_node("TreeEnsembleRegressor", [features], [means if is_classifier else "centred"], **settings)
    )
    for key, array in _lists(trees, values - middle).items():  # `make_node` would check each item's type in Python
        kind = {"f": "floats", "S": "strings"}.get(array.dtype.kind, "ints")
        nodes[-1].attribute.add(name=key, type=getattr(AttributeProto, kind.upper()), **{kind: array.tolist()})
    outputs = [helper.make_tensor_value_info(means, TensorProto.FLOAT, ["rows", values.shape[1]])]
    if isinstance(model, ClassModel):
        classes = np.array(model.classes.tolist())
        classes = classes if classes.dtype.kind in "bif" else classes.astype(str).astype(object)
        constants.append(numpy_helper.from_array(classes, "classes"))
        nodes.append(helper.make_node("ArgMax", [means], ["best"], axis=1, keepdims=0))
        nodes.append(helper.make_node("Gather", ["classes", "best"], ["label"]))
        outputs.insert(0, helper.make_tensor_value_info("label", constants[-1].data_type, ["rows"]))
    else:
        constants.append(numpy_helper.from_array(np.asarray(middle), "middle"))
        nodes.append(helper.make_node("Add", ["centred", "middle"], [means]))

    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph(nodes, "forest", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="spore")


def _read_inputs(columns: Columns, number_type: int) -> tuple[list[Any], list[Any], list[Any], str]:
    """The inputs, the nodes and constants that make one table of numbers from them, and that table's name.

    `X` has the columns of numbers, and `text` those of categories. An unknown label becomes NaN.
    """
    from onnx import TensorProto, helper, numpy_helper

    labelled = {place: labels for place, labels in enumerate(columns.categories or ()) if labels is not None}
    numeric = [place for place in range(columns.count) if place not in labelled]
    inputs = [
        helper.make_tensor_value_info(name, kind, ["rows", len(places)])
        for name, kind, places in (("X", number_type, numeric), ("text", TensorProto.STRING, labelled))
        if places
    ]
    if not labelled:
        return inputs, [], [], "X"
    nodes, constants = [], [numpy_helper.from_array(np.argsort([*numeric, *labelled]).astype(np.int64), "order")]
    for number, (column, labels) in enumerate(labelled.items()):
        place, text, code = (f"{step} {column}" for step in ("place", "text", "code"))
        keys = labels or [""]  # the operator needs one
        codes: dict[str, Any] = {
            "keys_strings": keys,
            "values_floats": list(map(float, range(len(labels)))) or [np.nan],
        }
        constants.append(numpy_helper.from_array(np.array([number], np.int64), place))
        nodes.append(helper.make_node("Gather", ["text", place], [text], axis=1))
        nodes.append(
            helper.make_node("LabelEncoder", [text], [code], domain="ai.onnx.ml", default_float=np.nan, **codes)
        )
    nodes.append(helper.make_node("Concat", [f"code {column}" for column in labelled], ["codes"], axis=1))
    nodes.append(helper.make_node("Cast", ["codes"], ["numbers"], to=number_type))
    nodes.append(helper.make_node("Concat", ["X", "numbers"] if numeric else ["numbers"], ["joined"], axis=1))
    nodes.append(helper.make_node("Gather", ["joined", "order"], ["features"], axis=1))
    return inputs, nodes, constants, "features"


def _look_up_long_sets(trees: Trees, sets: Categories) -> tuple[Trees, list[Any]]:
    """Nodes that look a code up in each long set, and trees that read their answers as further columns, of 0 or 1."""
    from onnx import helper

    is_long, feature = sets.sizes > _LONGEST_CHAIN, trees.feature.copy()
    tests: list[Any] = []
    for split in sets.splits[is_long]:
        members = np.asarray(sets.set_of(split), float).tolist()
        table: dict[str, Any] = {"keys_floats": members, "values_floats": [1.0] * len(members), "default_float": 0.0}
        names = [f"code {feature[split]}"], [f"set {split}"]
        feature[split] = trees.columns.count + len(tests)
        tests.append(helper.make_node("LabelEncoder", *names, domain="ai.onnx.ml", **table))
    short = Categories(sets.splits[~is_long], sets.sizes[~is_long], sets.members[~is_long.repeat(sets.sizes)])
    width = trees.columns.count + len(tests)
    plain = {"columns": Columns(width), "offsets": np.zeros(width), "factors": np.ones(width)}
    return replace(trees, feature=feature, categories=short, **plain), tests  # type: ignore[arg-type]


def _lists(trees: Trees, values: np.ndarray) -> dict[str, np.ndarray]:
    """The operator's attributes that have an item for each node, or for each leaf's weight."""
    n_nodes = 2 * trees.sizes + 1
    tree = np.repeat(np.arange(len(trees)), n_nodes)
    node = places_in_runs(n_nodes)
    left = 2 * places_in_runs(trees.sizes) + 1
    # A weight of 0 is left out, but every leaf needs one.
    leaf, target = np.nonzero((values != 0) | (np.arange(values.shape[1]) == 0))
    n_members = 0 if trees.categories is None else len(trees.categories.members)
    require(
        len(node) + n_members + len(leaf) <= _MAX_ENTRIES, "this forest is too large for an ONNX file: lower max_depth"
    )

    def by_node(of_splits: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(node), of_splits.dtype)
        spread[trees.is_split] = of_splits
        return spread

    nodes = {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(trees.is_split, b"BRANCH_LEQ", b"LEAF"),
        "nodes_featureids": by_node(trees.feature),
        "nodes_values": by_node(trees.threshold),
        "nodes_truenodeids": by_node(left),
        "nodes_falsenodeids": by_node(left + 1),
        "nodes_missing_value_tracks_true": by_node((~trees.missing_right).astype(int)),
    }
    return (nodes if trees.categories is None else _chain_sets(nodes, trees, trees.categories)) | {
        "target_treeids": tree[~trees.is_split][leaf],
        "target_nodeids": node[~trees.is_split][leaf],
        "target_ids": target,
        "target_weights": values[leaf, target],
    }


def _chain_sets(nodes: dict[str, np.ndarray], trees: Trees, sets: Categories) -> dict[str, np.ndarray]:
    """The operator has no sets. So a split on one becomes a chain of nodes, each of which tests for one member."""
    with_set, copies = np.flatnonzero(trees.is_split)[sets.splits], np.ones(len(trees.is_split), np.int64)
    copies[with_set] = sets.sizes
    # Repeat such a node for each member. The first copy keeps its id, and each copy's false branch leads to the next.
    source, first_copy = np.arange(len(copies)).repeat(copies), np.cumsum(copies) - copies
    chained = {name: values[source] for name, values in nodes.items()}
    is_test, is_added = np.isin(source, with_set), first_copy[source] != np.arange(len(source))
    added = np.flatnonzero(is_added)
    chained["nodes_nodeids"][added] = len(copies) + np.arange(len(added))  # above those of any tree
    if_true, if_false = chained["nodes_truenodeids"], chained["nodes_falsenodeids"]
    if_true[is_test], if_false[is_test] = if_false[is_test], if_true[is_test]  # a member goes right
    if_false[added - 1] = chained["nodes_nodeids"][added]
    chained["nodes_modes"][is_test] = b"BRANCH_EQ"
    chained["nodes_values"][is_test] = sets.members
    chained["nodes_missing_value_tracks_true"][is_test] ^= 1
    return chained
