"""spore and its peers behind two common calls. A peer that is not installed raises ImportError.

A trainer takes a workload and a number of threads, and returns a fitted model with `predict`.
A predictor takes a fitted scikit-learn forest, its workload and a number of threads, and returns a function from rows
to means or class probabilities.
"""

import copy
import warnings
from collections.abc import Callable
from dataclasses import replace
from types import ModuleType
from typing import Any

import numpy as np
from workloads import Workload

import spore

Predictor = Callable[[np.ndarray], np.ndarray]


def fit_forest(module: ModuleType, work: Workload, threads: int, **settings: Any) -> Any:
    kind = module.RandomForestClassifier if work.n_classes else module.RandomForestRegressor
    return kind(**work.settings, **settings, n_jobs=threads, random_state=0).fit(work.X, work.y)


def train_spore(work: Workload, threads: int, **settings: Any) -> spore.ForestClassifier | spore.ForestRegressor:
    kind = spore.ForestClassifier if work.n_classes else spore.ForestRegressor
    return kind(**work.settings, **settings, n_jobs=threads, random_state=0).fit(work.X, work.y)


def train_sklearn(work: Workload, threads: int, **settings: Any) -> Any:
    from sklearn import ensemble

    return fit_forest(ensemble, work, threads, **settings)


def train_onedal(work: Workload, threads: int) -> Any:
    from sklearnex import ensemble

    return fit_forest(ensemble, work, threads)


def train_lightgbm(work: Workload, threads: int) -> Any:
    import lightgbm

    settings = work.settings
    model = (lightgbm.LGBMClassifier if work.n_classes else lightgbm.LGBMRegressor)(
        boosting_type="rf",
        n_estimators=settings["n_estimators"],
        max_depth=settings["max_depth"],
        num_leaves=min(2 ** settings["max_depth"], len(work.X) // settings["min_samples_leaf"]),
        min_child_samples=settings["min_samples_leaf"],
        subsample=0.632,
        subsample_freq=1,
        feature_fraction_bynode=settings["max_features"] / work.X.shape[1],
        n_jobs=threads,
        verbose=-1,
    )
    return model.fit(work.X, work.y)


def train_xgboost(work: Workload, threads: int) -> Any:
    import xgboost

    settings = work.settings
    curvature = (1 - 1 / work.n_classes) / work.n_classes if work.n_classes else 1  # one row's weight in a leaf
    model = (xgboost.XGBRFClassifier if work.n_classes else xgboost.XGBRFRegressor)(
        n_estimators=settings["n_estimators"],
        max_depth=settings["max_depth"],
        min_child_weight=settings["min_samples_leaf"] * curvature,
        subsample=0.632,
        colsample_bynode=settings["max_features"] / work.X.shape[1],
        n_jobs=threads,
    )
    return model.fit(work.X, work.y)


def answer_of(model: Any, work: Workload) -> Predictor:
    return model.predict_proba if work.n_classes else model.predict


def predict_spore(forest: Any, work: Workload, threads: int) -> Predictor:
    return answer_of(spore.from_sklearn(forest).set_params(n_jobs=threads), work)


def predict_sklearn(forest: Any, work: Workload, threads: int) -> Predictor:
    return answer_of(copy.copy(forest).set_params(n_jobs=threads), work)


def predict_onnx_runtime(forest: Any, work: Workload, threads: int) -> Predictor:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle threads must not slow the next engine
    model = spore.from_sklearn(forest).to_onnx()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    outputs = [model.graph.output[-1].name]
    return lambda X: session.run(outputs, {"X": X.astype(np.float32, copy=False)})[0]


def predict_onedal(forest: Any, work: Workload, threads: int) -> Predictor:
    """oneDAL imports forests of one output or two classes. For the others it runs its own, of the same shape."""
    import daal4py
    import treelite

    if work.n_classes > 2:
        return own(train_onedal(work, threads).predict_proba)
    if work.y.ndim > 1:
        forests = [train_sklearn(replace(work, y=column), -1) for column in work.y.T]
        parts = [predict_onedal(each, replace(work, y=work.y[:, 0]), threads) for each in forests]
        return own(lambda X: np.column_stack([part(X) for part in parts]))
    with warnings.catch_warnings(action="ignore"):
        model = daal4py.mb.convert_model(treelite.sklearn.import_model(forest))
    daal4py.daalinit(threads)
    return model.predict


def own(function: Predictor) -> Predictor:
    """Marks a predictor whose trees are not the shared ones, so that its answers cannot be compared."""

    def predict(X: np.ndarray) -> np.ndarray:
        return function(X)

    predict.has_own_trees = True
    return predict


TRAINERS = {
    "spore": train_spore,
    "oneDAL": train_onedal,
    "scikit-learn": train_sklearn,
    "LightGBM": train_lightgbm,
    "XGBoost": train_xgboost,
}
PREDICTORS = {
    "spore": predict_spore,
    "oneDAL": predict_onedal,
    "ONNX Runtime": predict_onnx_runtime,
    "scikit-learn": predict_sklearn,
}
