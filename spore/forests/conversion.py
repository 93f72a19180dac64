"""Another library's fitted model as one of our estimators."""

from __future__ import annotations

from typing import Any

from spore.forests.classifier import ForestClassifier
from spore.forests.multi_output import MultiOutputClassifier
from spore.forests.regressor import ForestRegressor
from spore.formats.sklearn import read_sklearn

_COPIED = (
    "max_depth", "min_samples_split", "min_samples_leaf", "max_features", "bootstrap", "max_samples", "random_state",
)  # fmt: skip


def from_sklearn(model: Any) -> ForestRegressor | ForestClassifier | MultiOutputClassifier:
    """The same trees as a fitted random forest, extra-trees forest or single tree of scikit-learn.

    Every row reaches the same leaves as it does there, also at thresholds and with NaN.
    """
    read = read_sklearn(model)
    parameters = {name: getattr(model, name) for name in _COPIED if hasattr(model, name)}
    if model.criterion in ("poisson", "entropy", "log_loss"):
        parameters["criterion"] = model.criterion
    kinds: Any = ForestRegressor, ForestClassifier, MultiOutputClassifier
    kind = next(kind for kind in kinds if isinstance(read, kind._model_kind))
    if kind is ForestClassifier:
        parameters["class_weight"] = model.class_weight
    return kind(len(read.trees), **parameters)._set_fitted(model_=read, feature_importances_=model.feature_importances_)
