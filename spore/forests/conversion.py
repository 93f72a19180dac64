"""Another library's fitted model, or its file, as one of our estimators."""

from __future__ import annotations

import os
from typing import Any

from spore.forests.classifier import ForestClassifier
from spore.forests.converted import ConvertedClassifier, ConvertedIsolationForest, ConvertedRegressor
from spore.forests.regressor import ForestRegressor
from spore.formats.foreign import catboost, lightgbm, saved, sklearn, xgboost
from spore.formats.foreign.model import ConvertedModel

_COPIED = (
    "max_depth", "min_samples_split", "min_samples_leaf", "max_features", "bootstrap", "max_samples", "random_state",
    "min_weight_fraction_leaf", "max_leaf_nodes", "min_impurity_decrease", "ccp_alpha", "monotonic_cst",
)  # fmt: skip
# Models go by their package and the name of a base class, so that no library is imported to ask.
_FORESTS = {f"sklearn.{name}{task}" for name in ("Forest", "DecisionTree") for task in ("Regressor", "Classifier")}
_READERS = {
    "xgboost.Booster": xgboost.read_object,
    "xgboost.XGBModel": xgboost.read_object,
    "lightgbm.Booster": lightgbm.read_object,
    "lightgbm.LGBMModel": lightgbm.read_object,
    "catboost.CatBoost": catboost.read_object,
    "sklearn.BaseGradientBoosting": sklearn.read_boosting,
    "sklearn.BaseHistGradientBoosting": sklearn.read_histogram_boosting,
    "sklearn.IsolationForest": sklearn.read_isolation_forest,
}
_PARTS = "Of a pipeline, pass its last step, pipeline[-1]; of a search, its best_estimator_"


def convert(model: Any) -> Any:
    """The same trees as another library's model. Each row reaches the same leaves, also at thresholds and with NaN.

    Parameters
    ----------
    model : a fitted model, or the path of its file
        Of XGBoost, LightGBM or CatBoost; or scikit-learn's forests, trees, gradient boosting or isolation forest.

    Returns
    -------
    estimator
        It has `predict`, `apply` and `save`, and a classifier `predict_proba`. It needs the other library no more.

    Raises
    ------
    ValueError
        If the model has a part that spore does not understand, which the message names.

    Examples
    --------
    >>> from sklearn.ensemble import GradientBoostingRegressor
    >>> convert(GradientBoostingRegressor().fit([[0], [1]], [0, 1])).predict([[1]]).round(2)
    array([1.])
    """
    if isinstance(model, str | os.PathLike):
        return _as_estimator(saved.read_file(model))
    if _bases(model) & _FORESTS:
        return from_sklearn(model)
    for base in _bases(model) & _READERS.keys():
        if base.startswith("sklearn"):
            _check_fitted(model)
        return _as_estimator(_READERS[base](model))
    raise TypeError(
        f"convert takes tree models of XGBoost, LightGBM, CatBoost and scikit-learn, not a {type(model).__name__}. "
        + _PARTS
    )


def from_sklearn(model: Any) -> ForestRegressor | ForestClassifier:
    """`convert`, for a fitted random forest, extra-trees forest or single tree of scikit-learn."""
    if not _bases(model) & _FORESTS:
        raise TypeError(
            f"from_sklearn takes random forests, extra trees and single trees, not a {type(model).__name__}. "
            f"spore.convert takes boosted models too. {_PARTS}"
        )
    if "sklearnex.ForestClassifier" in _bases(model):
        raise ValueError("scikit-learn-intelex's classifiers do not give their leaves' probabilities away")
    _check_fitted(model)
    read = sklearn.read_forest(model)
    parameters = {name: getattr(model, name) for name in _COPIED if hasattr(model, name)}
    if model.criterion in ("poisson", "entropy", "log_loss", "absolute_error"):
        parameters["criterion"] = model.criterion
    if getattr(getattr(model, "estimator", model), "splitter", None) == "random":
        parameters["split"] = "random"
    kinds: Any = ForestRegressor, ForestClassifier
    kind = next(kind for kind in kinds if isinstance(read, kind._model_kind))
    if kind is ForestClassifier:
        parameters["class_weight"] = model.class_weight
    return kind(len(read.trees), **parameters)._set_fitted(model_=read, feature_importances_=model.feature_importances_)


def _bases(model: Any) -> set[str]:
    return {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in type(model).__mro__}


def _check_fitted(model: Any) -> None:
    from sklearn.utils.validation import check_is_fitted

    check_is_fitted(model)


def _as_estimator(model: ConvertedModel) -> Any:
    if model.classes is not None:
        return ConvertedClassifier()._set_fitted(model_=model)
    return (ConvertedRegressor if model.cutoff is None else ConvertedIsolationForest)()._set_fitted(model_=model)
