"""spore and its peers as trainers. Each takes a workload and a number of threads, and returns a fitted model."""

from dataclasses import replace
from typing import Any

from workloads import ONEDAL, Workload


def train_spore(work: Workload, threads: int, **settings: Any) -> Any:
    return replace(work, estimator="spore.Forest").fit(n_jobs=threads, **settings)


def train_sklearn(work: Workload, threads: int, **settings: Any) -> Any:
    return replace(work, estimator="sklearn.ensemble.RandomForest").fit(n_jobs=threads, **settings)


def train_onedal(work: Workload, threads: int) -> Any:
    return replace(work, estimator=ONEDAL).fit(n_jobs=threads)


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


TRAINERS = {
    "spore": train_spore,
    "oneDAL": train_onedal,
    "scikit-learn": train_sklearn,
    "LightGBM": train_lightgbm,
    "XGBoost": train_xgboost,
}
