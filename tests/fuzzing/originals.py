"""Write small, sound files for the fuzzer to damage, in a folder for each parser: python originals.py FOLDER

This is a program of its own, so that the libraries that train them need not run under the sanitizers.
"""

import gzip
import shutil
import sys
import warnings
from pathlib import Path

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn import ensemble

import spore
from spore import criteria
from spore.hand.crops import Crop
from spore.hand.datasets import training_scenes
from spore.hand.finding import find_hands
from spore.hand.poses import FREE_POSE, POSES
from spore.hand.reader import settle
from spore.hand.recipes import ShippedRecipe, SymmetricRecipe
from spore.hand.recipes.features import shape_features
from spore.hand.rendering import SIZE, render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.methods.projection import Projection

RELEASED = sorted((Path(__file__).parents[1] / "models").rglob("*.spore"))

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 4))
y = X[:, 0] + X[:, 1] * X[:, 2]
X[::9, 1], X[::5, 2] = np.nan, 0
labels, pair = np.digitize(y, [-0.5, 0.5]), np.column_stack([y, y**2])
frame = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "town": [f"t{int(7 * value) % 40}" for value in y], "size": labels})
frame = frame.astype({"town": "category", "size": "category"})
villages = pd.DataFrame({"village": [f"v{row % 300}" for row in range(1500)], "noise": rng.normal(size=1500)})
harvest = np.tile(rng.normal(size=300), 5)  # its splits take large sets of the villages


class Mine(criteria.Variance):
    """A user's criterion, which a file holds only by its name."""


def xgboost_models():
    small = {"n_estimators": 2, "max_depth": 2, "n_jobs": 1}
    yield xgboost.XGBRegressor(**small, booster="dart", objective="count:poisson").fit(X, labels)
    yield xgboost.XGBClassifier(**small, early_stopping_rounds=1).fit(X, labels, eval_set=[(X, labels)], verbose=False)
    yield xgboost.XGBRegressor(**small, multi_strategy="multi_output_tree").fit(X, pair)
    yield xgboost.XGBClassifier(**small, enable_categorical=True).fit(frame.iloc[:, 1:], y > 0)
    yield xgboost.XGBRegressor(**small, enable_categorical=True).fit(villages.astype({"village": "category"}), harvest)


def lightgbm_models():
    small = {"n_estimators": 2, "num_leaves": 4, "min_data_per_group": 2, "n_jobs": 1, "verbose": -1}
    yield lightgbm.LGBMRegressor(**small, zero_as_missing=True, reg_sqrt=True).fit(X, y)
    yield lightgbm.LGBMClassifier(**small).fit(X, labels)
    yield lightgbm.LGBMClassifier(**small, boosting_type="rf", subsample=0.7, subsample_freq=1).fit(X, y > 0)
    yield lightgbm.LGBMRegressor(**small).fit(frame.iloc[:, 1:], y)
    yield lightgbm.LGBMRegressor(**small, cat_smooth=1).fit(villages.astype({"village": "category"}), harvest)


def catboost_models():
    small = {
        "iterations": 3,
        "depth": 2,
        "border_count": 4,
        "thread_count": 1,
        "verbose": 0,
        "allow_writing_files": False,
    }
    yield catboost.CatBoostClassifier(**small).fit(X, np.array(["a", "b", "c"])[labels])
    yield catboost.CatBoostClassifier(**small, grow_policy="Depthwise").fit(X, y > 0)
    yield catboost.CatBoostRegressor(**small, loss_function="MultiRMSE").fit(X, pair)
    yield catboost.CatBoostRegressor(**small, cat_features=[1, 2], one_hot_max_size=3).fit(frame.iloc[:, 1:], y)


def forests():
    small = {"max_depth": 3, "random_state": 0, "n_jobs": 1}
    dated = frame.assign(when=pd.date_range("2020-01-01", periods=len(y)))
    mixed = criteria.Mixed(criteria.GaussianEntropy(), criteria.Entropy())
    yield spore.ForestRegressor(2, criterion=criteria.AbsoluteError(), **small).fit(dated, y)
    yield spore.ForestRegressor(2, **small).fit(villages, harvest)
    yield spore.ForestRegressor(2, criterion=criteria.Poisson(), split="oblique", **small).fit(X, labels)
    yield spore.ForestRegressor(2, criterion=criteria.Circular(), **small).fit(X, 40 * y)
    yield spore.ForestRegressor(2, criterion=Mine(), oob_score=True, **small).fit(X, pair)
    yield spore.ForestClassifier(2, criterion=criteria.Gini(), class_weight={1: 2}, **small).fit(X, labels)
    yield spore.ForestClassifier(2, **small).fit(X, np.column_stack([labels, y > 0]))
    yield spore.GeneralizedForest(16, criterion=criteria.Variance(), **small).fit(X, pair)
    yield spore.DensityForest(8, criterion=mixed, **small).fit(X, pair, labels=labels)
    yield spore.DensityForest(8, **small).fit(X, np.where(y > 0, np.exp(2 * y), 0))
    yield spore.StagedForest(spore.DensityForest(6, **small), 2, 0.1).fit(X, y, labels=labels)
    yield spore.convert(ensemble.IsolationForest(n_estimators=2, max_samples=8, random_state=0).fit(X))
    yield spore.convert(ensemble.HistGradientBoostingClassifier(max_iter=2, max_depth=2).fit(frame, y > 0))


def hand_models():
    """Users' models of photos, and small ones of the two shipped kinds."""
    scenes = training_scenes(8, poses=["open", "v"], max_angle=20)
    photos = render_photos(scenes)
    yield spore.HandEstimator(n_jobs=1).fit(photos, scenes.angles, scenes.poses, order="bgr")
    yield spore.HandEstimator(n_jobs=1).fit(photos, poses=scenes.poses, order="bgr")

    scenes = Scenes.of([*POSES, FREE_POSE], rng.uniform(-30, 30, (len(POSES) + 1, 2)))
    photos = render_photos(scenes)
    sightings = [settle(photo, Crop.around(marks)) for photo, marks in zip(photos, scenes.landmarks(SIZE), strict=True)]
    shipped = ShippedRecipe().fit_forest(sightings, scenes.rotation[:, :, 2], scenes.poses, n_estimators=2)
    shipped.joint_chances_ = np.array([[-3.0, 0], [1, 0]])
    hands = [find_hands(mask, expected=True)[0] for mask in render_masks(scenes)]
    pairs = np.array([[shape_features(hand.outline, hand.axis, mirror) for mirror in (False, True)] for hand in hands])
    symmetric, network = SymmetricRecipe(), Projection((8,), components=4, steps=5, random_state=0)
    symmetric.fit_projection(network, pairs[:, 0], scenes.angles, scenes.thumb_right, scenes.poses)
    for recipe in shipped, symmetric.fit_forest(pairs, scenes.angles, n_estimators=2):
        yield spore.HandEstimator()._set_fitted(recipe_=recipe)


def write(folder):
    for parser in ("format-1", "format-2", "xgboost-json", "xgboost-ubjson", "lightgbm", "catboost"):
        (folder / parser).mkdir(parents=True, exist_ok=True)
    for path in RELEASED:
        shutil.copy(path, folder / "format-1")
    for number, model in enumerate(xgboost_models()):
        model.save_model(folder / "xgboost-json" / f"{number}.json")
        model.save_model(folder / "xgboost-ubjson" / f"{number}.ubj")
    for number, model in enumerate(lightgbm_models()):
        model.booster_.save_model(folder / "lightgbm" / f"{number}.txt")
    (folder / "lightgbm" / "0.txt.gz").write_bytes(gzip.compress((folder / "lightgbm" / "0.txt").read_bytes(), mtime=0))
    for number, model in enumerate(catboost_models()):
        model.save_model(folder / "catboost" / f"{number}.json", format="json")

    converted = map(spore.convert, sorted([*folder.glob("*/*.json"), *folder.glob("*/*.txt")]))
    for number, model in enumerate([*map(spore.load, RELEASED), *converted, *forests(), *hand_models()]):
        model.save(folder / "format-2" / f"{number}.spore")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    write(Path(sys.argv[1]))
