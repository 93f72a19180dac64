"""An estimator's parameters, checked, as the keywords of the engine's `TreeGrower`."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np

from spore.checks import check_choice, check_count
from spore.columns import Columns
from spore.criteria import Criterion, Entropy, GaussianEntropy, Gini, Poisson, Targets, Variance
from spore.criteria.built_in import gain_unit
from spore.stored import require


def grower_settings(forest: Any, n_rows: int, columns: Columns) -> dict[str, Any]:
    """The keywords that do not depend on the criterion."""
    check_choice(forest.split, "split", ("axis", "oblique", "random"))
    max_leaves = forest.max_leaf_nodes
    return {
        "max_features": _count_features(forest.max_features, columns.count),
        "min_samples_leaf": check_count(forest.min_samples_leaf, "min_samples_leaf", 1, share_of=n_rows),
        "min_samples_split": check_count(forest.min_samples_split, "min_samples_split", 2, share_of=n_rows),
        "max_leaf_nodes": 0 if max_leaves is None else check_count(max_leaves, "max_leaf_nodes", 2),
        "min_weight_fraction_leaf": _check_amount(forest, "min_weight_fraction_leaf", 0.5),
        "min_impurity_decrease": _check_amount(forest, "min_impurity_decrease"),
        "ccp_alpha": _check_amount(forest, "ccp_alpha"),
        "monotonic_cst": _check_trends(forest, columns),
        "is_random": forest.split == "random",
        "oblique_features": check_count(forest.oblique_features, "oblique_features", 1, 64),
        "oblique_ridge": _check_amount(forest, "oblique_ridge"),
    }


def for_criteria(settings: dict[str, Any], criteria: list[Criterion], targets: Targets) -> dict[str, Any]:
    """The `settings`, with decreases in the unit of the first criterion's gain."""
    if settings["monotonic_cst"] is not None:
        kind = type(criteria[0])
        has_one_mean = kind in (Gini, Entropy) and targets.labels.max() <= 1
        has_one_mean |= kind in (Variance, Poisson, GaussianEntropy)
        require(
            has_one_mean and len(criteria) == targets.y.shape[1] == 1,
            "monotonic_cst needs one target with the variance, Gaussian or Poisson criterion, or two classes",
        )
    names = [name for name in ("min_impurity_decrease", "ccp_alpha") if settings[name]]
    return settings | {name: settings[name] / gain_unit(criteria[0], targets) for name in names}


def _count_features(max_features: Any, n_features: int) -> int:
    if max_features is None or isinstance(max_features, str):
        rules = {None: n_features, "sqrt": math.isqrt(n_features), "log2": int(math.log2(n_features))}
        check_choice(max_features, "max_features, if it is no number,", rules)
        return max(1, rules[max_features])
    if isinstance(max_features, float | np.floating) and 0 < max_features <= 1:
        return max(1, int(max_features * n_features))
    return check_count(max_features, "max_features", 1)


def _check_amount(forest: Any, name: str, most: float = math.inf) -> float:
    value, limit = getattr(forest, name), "" if most == math.inf else f" or above {most}"
    require(
        isinstance(value, numbers.Real) and 0 <= float(value) <= most,
        f"{name} must not be negative{limit}, but is {value!r}",
    )
    return float(value)


def _check_trends(forest: Any, columns: Columns) -> np.ndarray | None:
    trends = getattr(forest, "monotonic_cst", None)
    if isinstance(trends, Mapping):
        names = [] if columns.names is None else columns.names.tolist()
        require(trends.keys() <= set(names), f"monotonic_cst names columns that X lacks: {trends.keys() - set(names)}")
        trends = [trends.get(name, 0) for name in names] or None
    if trends is None:
        return None
    require(
        np.shape(trends) == (columns.count,) and np.isin(trends, (-1, 0, 1)).all(),
        f"monotonic_cst must have -1, 0 or 1 for each of the {columns.count} features, not {trends!r}",
    )
    if not np.any(trends):
        return None
    unordered = [columns.describe(int(column)) for column in np.flatnonzero((columns.n_unordered > 2) * trends)]
    require(not unordered, f"monotonic_cst cannot hold on categories without an order: {', '.join(unordered)}")
    require(forest.split != "oblique" and not forest.honest, "monotonic_cst cannot hold in oblique or honest trees")
    return np.array(trends, np.int8)
