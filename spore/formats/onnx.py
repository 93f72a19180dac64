"""Writing a forest as an ONNX graph, for phones and browsers."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.stored import require
from spore.trees.model import ClassModel, Model, RegressionModel
from spore.trees.structure import Trees

_MAX_ENTRIES = 40_000_000  # nodes and leaf weights; protocol buffers end at 2 GB


def to_onnx(model: Model, name: str) -> Any:
    """An `onnx.ModelProto` from the input `X` to `prediction`, or to `label` and `probabilities`.

    Classifiers also use `TreeEnsembleRegressor`, the one operator that takes vector leaves and runs on the web.
    """
    if not isinstance(model, RegressionModel | ClassModel):
        raise ValueError(f"ONNX has no operator for a {name}: export a ForestRegressor or a ForestClassifier")
    require(model.trees.columns.categories is None, "a forest with columns of text cannot be exported to ONNX")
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
    nodes, constants, features = [], [], "X"
    if trees.is_shifted:
        features = "shifted"
        constants.append(numpy_helper.from_array(trees.offsets, "offsets"))
        nodes.append(helper.make_node("Sub", ["X", "offsets"], ["difference"]))
        constants.append(numpy_helper.from_array(trees.factors, "factors"))
        nodes.append(helper.make_node("Mul", ["difference", "factors"], ["product"]))
        nodes.append(helper.make_node("Cast", ["product"], [features], to=TensorProto.FLOAT))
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

    input_type = TensorProto.DOUBLE if trees.is_shifted else TensorProto.FLOAT
    inputs = [helper.make_tensor_value_info("X", input_type, ["rows", len(trees.offsets)])]
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("ai.onnx.ml", 3)]
    graph = helper.make_graph(nodes, "forest", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=opsets, ir_version=8, producer_name="spore")


def _lists(trees: Trees, values: np.ndarray) -> dict[str, np.ndarray]:
    """The operator's attributes that have an item for each node, or for each leaf's weight."""
    n_nodes = 2 * trees.sizes + 1
    tree = np.repeat(np.arange(len(trees)), n_nodes)
    node = np.arange(len(tree)) - np.repeat(np.cumsum(n_nodes) - n_nodes, n_nodes)
    left = 2 * (np.arange(len(trees.feature)) - np.repeat(np.cumsum(trees.sizes) - trees.sizes, trees.sizes)) + 1
    leaf, target = np.nonzero((values != 0) | (np.arange(values.shape[1]) == 0))
    require(len(node) + len(leaf) <= _MAX_ENTRIES, "this forest is too large for an ONNX file: lower max_depth")

    def by_node(of_splits: np.ndarray) -> np.ndarray:
        spread = np.zeros(len(node), of_splits.dtype)
        spread[trees.is_split] = of_splits
        return spread

    return {
        "nodes_treeids": tree,
        "nodes_nodeids": node,
        "nodes_modes": np.where(trees.is_split, b"BRANCH_LEQ", b"LEAF"),
        "nodes_featureids": by_node(trees.feature),
        "nodes_values": by_node(trees.threshold),
        "nodes_truenodeids": by_node(left),
        "nodes_falsenodeids": by_node(left + 1),
        "nodes_missing_value_tracks_true": by_node((~trees.missing_right).astype(int)),
        "target_treeids": tree[~trees.is_split][leaf],
        "target_nodeids": node[~trees.is_split][leaf],
        "target_ids": target,
        "target_weights": values[leaf, target],
    }
