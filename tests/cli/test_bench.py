import json

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import Ridge

from spore import DensityForest, ForestRegressor
from spore.timing import benchmark
from spore.timing.engines import ENGINES


@pytest.fixture(autouse=True)
def briefly(monkeypatch):
    """One call of each engine, and none of those that compile or load slowly."""
    monkeypatch.setattr(
        benchmark.Benchmark, "time", lambda self, rows, **_: benchmark.time_interleaved(predictors(self), rows, 1, 0)
    )
    for name in ("TL2cgen", "lleaves", "oneDAL"):
        monkeypatch.delitem(ENGINES, name)


def predictors(timed):
    return {name: loaded.predict for name, loaded in timed.engines.items()}


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"Age": rng.normal(size=200), "town": pd.Categorical(rng.choice(["a", "b", "c"], 200))})
    return X, X["Age"] + (X["town"] == "b")


def report(spore, *arguments):
    code, out, err = spore("bench", *arguments, "--json")
    assert code == 0, err
    found = json.loads(out)
    return found, {name: engine["differing"] for name, engine in found["engines"].items()}


def test_a_pickled_forest_runs_in_every_engine_that_takes_it(spore, frame):
    X = np.random.default_rng(0).normal(size=(200, 3))
    joblib.dump(RandomForestClassifier(3).fit(X, X.argmax(1)), "model.joblib")
    np.save("rows.npy", X[:50])
    found, differing = report(spore, "model.joblib", "--rows", "rows.npy", "--threads", 2)
    assert differing == {"spore": 0, "scikit-learn": 0, "ONNX Runtime": 0}
    assert (found["rows"], found["threads"], found["trees"]) == (50, 2, 3)


@pytest.mark.parametrize("library", ["XGBoost", "LightGBM", "CatBoost", "scikit-learn"])
def test_boosters_read_categories_from_a_csv_file_by_name(spore, frame, library):
    (X, y), path = frame, "model.json"
    if library == "XGBoost":
        xgboost = pytest.importorskip("xgboost")
        xgboost.XGBRegressor(n_estimators=3, enable_categorical=True, n_jobs=1).fit(X, y).save_model(path)
    elif library == "LightGBM":
        pytest.importorskip("lightgbm").LGBMRegressor(n_estimators=3, verbose=-1, n_jobs=1).fit(
            X, y
        ).booster_.save_model(path)
    elif library == "CatBoost":
        model = pytest.importorskip("catboost").CatBoostRegressor(3, cat_features=[1], allow_writing_files=False)
        model.fit(X, y, silent=True).save_model(path)
    else:
        joblib.dump(HistGradientBoostingRegressor(max_iter=3).fit(X, y), path := "model.pkl")
    X.assign(target=y).iloc[:, ::-1].to_csv("rows.csv", sep=";", decimal=",", index=False)
    found, differing = report(spore, path, "--rows", "rows.csv")
    assert differing == {"spore": 0, library: 0}, found["absent"]


def test_a_peer_that_differs_or_refuses_is_named(spore, monkeypatch):
    X = np.random.default_rng(0).normal(size=(200, 3))
    forest = ForestRegressor(3, split="oblique").fit(X, X.sum(1))
    forest.save("model.spore")
    monkeypatch.setitem(ENGINES, "half wrong", lambda *_: lambda X: forest.predict(X) + np.arange(len(X)) % 2)
    monkeypatch.setitem(ENGINES, "missing", lambda *_: __import__("no_such_engine"))
    out = spore("bench", "model.spore").out
    assert "50.0% differ" in out and "missing: not installed" in out and "ONNX Runtime: ONNX has no oblique" in out


def test_a_forest_on_text_columns_takes_a_csv_file_or_makes_rows_up(spore, frame):
    X, y = frame
    forest = ForestRegressor(3).fit(X, y)
    forest.save("model.spore")
    X.to_csv("rows.csv", index=False)
    assert report(spore, "model.spore")[1]["spore"] == 0
    assert report(spore, "model.spore", "--rows", "rows.csv")[0]["rows"] == 200
    with pytest.raises(ValueError, match="must hold the labels"):
        forest.predict(np.zeros((1, 2)))


def test_a_density_forest_is_timed_alone(spore):
    DensityForest(3).fit(np.eye(30), np.arange(30)).save("model.spore")
    assert report(spore, "model.spore")[1] == {"spore": 0}


def test_mistakes(spore, refusal, tmp_path):
    ForestRegressor(3).fit(np.eye(3), [1, 2, 3]).save("model.spore")
    joblib.dump(Ridge(), "ridge.pkl")
    (tmp_path / "rows.csv").write_text("a,b\n1,2\n")
    assert "has 2 columns" in refusal("bench", "model.spore", "--rows", "rows.csv")
    assert "not a Ridge" in refusal("bench", "ridge.pkl")
    assert "no model of" in refusal("bench", "rows.csv")
    assert "no such file" in refusal("bench", "absent.json")
