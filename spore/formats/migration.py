"""Rewriting the description of a version 1 model file as version 2. Its arrays stay as they are."""

from __future__ import annotations

from typing import Any

State = dict[str, Any]

# Version 1 stored a class's own name. A user's subclass still does.
_KINDS = {
    "Variance": "variance",
    "GaussianEntropy": "gaussian_entropy",
    "Poisson": "poisson",
    "Circular": "circular",
    "Entropy": "entropy",
    "Gini": "gini",
    "Mixed": "mixed",
    "Unavailable": "unavailable",
    "Trees": "trees",
    "Oblique": "oblique",
    "LeafLists": "leaf_lists",
    "Grid": "grid",
    "TargetLists": "target_lists",
    "ForestRegressor": "forest_regressor",
    "ForestClassifier": "forest_classifier",
    "MultiOutputClassifier": "forest_classifier",
    "DensityForest": "density_forest",
    "StagedForest": "staged_forest",
    "SpecializedMaps": "specialized_maps",
    "Networks": "networks",
    "Projection": "projection",
    "AdaBoostForest": "adaboost_forest",
    "AlternatingForest": "alternating_forest",
    "GradientBoostedTrees": "gradient_boosted_trees",
    "MultiLayeredForest": "multi_layered_forest",
    "SingleVariateForest": "single_variate_forest",
    "HandEstimator": "hand_estimator",
    "DefaultRecipe": "default_recipe",
    "PaperRecipe": "paper_recipe",
    "SymmetricRecipe": "symmetric_recipe",
    "JointEstimator": "joint_estimator",
    "PaperJointEstimator": "paper_joint_estimator",
}


def from_version_1(item: Any) -> Any:
    """An item of `model.json`, and all that it holds. Estimators are told by their fields, so subclasses follow too."""
    if isinstance(item, list):
        return [from_version_1(part) for part in item]
    if not isinstance(item, dict):
        return item
    if item.keys() != {"kind", "state"}:
        return {key: from_version_1(part) for key, part in item.items()}
    state = from_version_1(item["state"])
    if isinstance(state.get("class_weight"), list):
        state["class_weight"] = {"pairs": state["class_weight"]}
    if "n_features_in_" in state:
        columns = _stored("columns", count=state.pop("n_features_in_"), names=state.pop("feature_names_in_", None))
        if "trees_" in state:
            state["model_"] = _forest_model(state, columns)
        elif "stage_sizes_" in state:
            names = "experts", "weights_regressor", "grid", "point", "classes", "target_shape"
            state["model_"] = _stored("mixture", columns=columns, **_take(state, *names))
        else:
            state["columns_"] = columns
    return _stored(_KINDS.get(item["kind"]) or item["kind"], **state)


def _forest_model(state: State, columns: State) -> State:
    shared = _take(state, "trees", "leaf_ids")
    del shared["trees"]["state"]["names"]
    shared["trees"]["state"]["columns"] = columns
    if "values_" in state:
        circles = state.pop("circles_")
        values = _stored("leaf_values", **_take(state, "values"), link=circles and _stored("circles", ranges=circles))
        return _stored("regression_model", **shared, leaves=values, **_take(state, "target_shape"))
    shared |= _take(state, "classes", "shares")
    if "leaves_" in state:
        del state["grid_"]  # the leaves have it
        return _stored("density_model", **shared, **_take(state, "leaves", "bandwidth", "target_shape"))
    return _stored("multi_output_model" if isinstance(shared["shares"], list) else "class_model", **shared)


def _take(state: State, *names: str) -> State:
    """Remove those of these fitted attributes that an estimator has, and return them without their last underscore."""
    return {name: state.pop(f"{name}_") for name in names if f"{name}_" in state}


def _stored(kind: str, /, **state: Any) -> State:
    return {"kind": kind, "state": state}
