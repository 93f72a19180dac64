"""scikit-learn, ONNX Runtime and Dask as partners."""

import os
import subprocess
import sys

import joblib
import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import sklearn
from sklearn import ensemble, tree
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_estimator

import spore


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        spore.ForestRegressor(10),
        spore.ForestClassifier(10),
        spore.DensityForest(10),
        spore.StagedForest(spore.DensityForest(10), 2),
        spore.StagedForest(spore.ForestClassifier(10), 2),
    ],
    ids=repr,
)
def test_estimators_pass_the_checks_of_scikit_learn(estimator):
    reason = "a bootstrap draws repeated rows one by one, and a weighted row as a whole"
    failing = {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}
    check_estimator(estimator, expected_failed_checks=failing)


def test_pipelines_searches_and_data_frames_with_text_labels_work(table):
    X, y, labels = table
    frame = pd.DataFrame(X, columns=list("abcde"))
    assert (
        cross_val_score(make_pipeline(StandardScaler(), spore.ForestClassifier(10)), frame, pd.Series(labels)).min()
        > 0.97
    )
    search = GridSearchCV(spore.StagedForest(spore.DensityForest(10), 1), {"expert__max_depth": [1, 8]}, cv=2)
    assert search.fit(frame, y).best_params_ == {"expert__max_depth": 8}


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 2: 7.5}])
def test_class_weights_are_the_sample_weights_of_scikit_learn_and_are_saved(table, class_weight, tmp_path):
    X, y = table[0], np.random.default_rng(0).choice(3, len(table[0]), p=[0.8, 0.15, 0.05])
    forest = spore.ForestClassifier(5, max_depth=2, bootstrap=False, random_state=0)
    expected = forest.fit(X, y, compute_sample_weight(class_weight, y)).predict_proba(X)
    forest.set_params(class_weight=class_weight).fit(X, y).save(tmp_path / "weighted.spore")
    loaded = spore.load(tmp_path / "weighted.spore")
    np.testing.assert_allclose(loaded.predict_proba(X), expected, atol=1e-6)
    assert loaded.class_weight == class_weight


def test_class_weights_set_the_chance_of_being_drawn():
    X, y = np.zeros((1000, 1)), np.arange(1000) % 10 // 4  # classes of 40%, 40% and 20%
    forest = spore.ForestClassifier(200, class_weight={0: 0, 1: 1, 2: 6}, oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_allclose(forest.predict_proba(X[:1])[0], [0, 0.25, 0.75], atol=0.005)
    times_drawn = np.array([0, 1, 6]) * 600 / 1600  # 600 draws, over a weight of 1,600
    out_of_bag = forest.model_.bags.exclude(forest.apply(X), np.arange(1000)) >= 0
    np.testing.assert_allclose([out_of_bag[y == c].mean() for c in range(3)], np.exp(-times_drawn), atol=0.01)


@pytest.mark.parametrize("class_weight", ["heavy", {"lwo": 2}, {"low": -1}])
def test_bad_class_weights_are_refused(table, class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        spore.ForestClassifier(class_weight=class_weight).fit(table[0], table[2])


def test_importances_and_the_dump_name_the_feature_that_matters(table):
    X, _, labels = table
    forest = spore.ForestClassifier(5, max_features=None).fit(pd.DataFrame(X, columns=list("abcde")), labels)
    assert forest.feature_importances_[2] > 0.95 and forest.feature_importances_.sum() == pytest.approx(1)
    assert forest.dump().startswith("c <= ") and "high 100%" in forest.dump()


def test_forests_need_neither_scikit_learn_nor_opencv():
    program = (
        "import sys, spore; spore.StagedForest.paper().fit([[0], [1]], [[0, 0], [1, 1]]).predict([[0]]);"
        "print({'sklearn', 'cv2', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize(
    ("model", "n_outputs"),
    [
        (ensemble.RandomForestRegressor(12), 1),
        (ensemble.RandomForestRegressor(12, max_leaf_nodes=50), 2),
        (ensemble.ExtraTreesRegressor(12), 1),
        (tree.DecisionTreeRegressor(), 2),
        (ensemble.RandomForestClassifier(12, max_depth=6), 0),
        (ensemble.ExtraTreesClassifier(12), 0),
        (tree.ExtraTreeClassifier(min_samples_split=10**6), 0),
    ],
)
def test_a_converted_forest_reaches_the_same_leaves_at_thresholds_and_nan(table, model, n_outputs, tmp_path):
    X, y, _ = table
    rng = np.random.default_rng(0)
    X[rng.random(X.shape) < [0.1, 0, 0.1, 0, 0]] = np.nan
    model.set_params(random_state=0).fit(X, [(4 * y).astype(int).astype(str), y, np.column_stack([y, y**2])][n_outputs])
    spore.from_sklearn(model).save(tmp_path / "converted.spore")
    ours = spore.load(tmp_path / "converted.spore")

    thresholds = getattr(model, "estimators_", [model])[0].tree_.threshold
    exact = rng.choice(thresholds[np.isfinite(thresholds)], X.shape)
    near = [np.nextafter(exact.astype(np.float32), np.float32(side)) for side in (-np.inf, np.inf)]
    for rows in (X, exact, *near, np.where(rng.random(X.shape) < 0.3, np.nan, exact), X[:5]):
        np.testing.assert_array_equal(ours.apply(rows), model.apply(rows).reshape(len(rows), -1))
        method = "predict" if n_outputs else "predict_proba"
        np.testing.assert_allclose(getattr(ours, method)(rows), getattr(model, method)(rows), rtol=1e-12, atol=1e-14)


def test_a_converted_classifier_of_several_outputs_answers_as_the_original(table, tmp_path):
    X, y, _ = table
    labels = np.column_stack([(4 * y).astype(int), X[:, 1] > 0.5])
    model = ensemble.RandomForestClassifier(7, max_depth=5, random_state=0).fit(X, labels)
    spore.from_sklearn(model).save(tmp_path / "converted.spore")
    ours = spore.load(tmp_path / "converted.spore")
    np.testing.assert_array_equal(ours.apply(X), model.apply(X))
    np.testing.assert_array_equal(ours.predict(X), model.predict(X))
    for proba, expected in zip(ours.predict_proba(X), model.predict_proba(X), strict=True):
        np.testing.assert_allclose(proba, expected, atol=1e-12)
    assert ours.score(X, labels) == np.mean((model.predict(X) == labels).all(1))


def test_boosting_is_not_taken_for_a_forest(table):
    with pytest.raises(TypeError, match="GradientBoostingRegressor"):
        spore.from_sklearn(ensemble.GradientBoostingRegressor(n_estimators=2).fit(*table[:2]))


def run_onnx(forest, X):
    model = forest.to_onnx()
    onnx.checker.check_model(model, full_check=True)
    return onnxruntime.InferenceSession(model.SerializeToString(), providers=["CPUExecutionProvider"]).run(
        None, {"X": X}
    )


@pytest.mark.parametrize(
    ("n_targets", "offset", "dtype"), [(1, 0, np.float32), (3, 0, np.float32), (1, 1.7e9, np.float64)]
)
def test_onnx_runtime_agrees_with_a_regressor(table, n_targets, offset, dtype):
    X, y = (table[0] + offset).astype(dtype), table[1][:, None] ** np.arange(1, n_targets + 1)
    X[::7, 1] = np.nan
    forest = spore.ForestRegressor(10).fit(X, y)
    np.testing.assert_allclose(run_onnx(forest, X)[0], forest.predict(X).reshape(y.shape), atol=1e-4)


@pytest.mark.parametrize("classes", [["ä", "b", "c"], [5, -1, 7], [True, False, False], [1, 1, 1]])
def test_onnx_runtime_agrees_with_a_classifier(table, classes):
    X, labels = table[0].astype(np.float32), np.array(classes)[np.digitize(table[1], [-1, 1])]
    forest = spore.ForestClassifier(11, min_samples_leaf=3, random_state=0).fit(X, labels)
    label, probabilities = run_onnx(forest, X)
    np.testing.assert_allclose(probabilities, forest.predict_proba(X), atol=1e-5)
    assert label.tolist() == forest.predict(X).tolist()


@pytest.mark.parametrize(
    ("forest", "cause"),
    [
        (spore.DensityForest(2), "DensityForest"),
        (spore.ForestRegressor(2, split="oblique"), "oblique"),
        (spore.ForestRegressor(2, criterion="circular"), "circular"),
    ],
)
def test_what_onnx_cannot_hold_is_refused_with_the_cause(table, forest, cause):
    with pytest.raises(ValueError, match=cause):
        forest.fit(*table[:2]).to_onnx()


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    cluster = LocalCluster(n_workers=2, threads_per_worker=1, processes=True, host="127.0.0.1", dashboard_address=None)
    with cluster, Client(cluster) as client:
        yield client


def large_table():
    X = np.random.default_rng(0).normal(size=(20_000, 50)).astype(np.float32)
    return X, X[:, :3].sum(1)


def test_a_dask_cluster_grows_the_same_bits_and_gets_the_bins_once(client):
    X, y = large_table()
    local = spore.ForestRegressor(24, max_depth=5, random_state=0).fit(X, y)
    with joblib.parallel_config(backend="dask"), distributed_tasks() as tasks:
        remote = spore.ForestRegressor(24, max_depth=5, random_state=0).fit(X, y)
    assert remote.predict(X).tobytes() == local.predict(X).tobytes()
    assert len({task["worker"] for task in tasks.data}) == 2
    received = client.run(lambda dask_worker: sum(entry["total"] for entry in dask_worker.transfer_incoming_log))
    assert max(received.values()) < 1.5 * X.size + X.nbytes  # the table, a byte for each value's bin, and the targets


def distributed_tasks():
    from distributed import get_task_stream

    return get_task_stream()


def test_a_dask_worker_may_die(client, tmp_path):
    X, y = large_table()
    fuse = tmp_path / "fuse"

    class Fatal(spore.criteria.Criterion):
        def impurity(self, mean):
            try:
                fuse.unlink()
            except FileNotFoundError:
                return -(mean**2).sum(1)
            os._exit(1)

    local = spore.ForestRegressor(12, criterion=Fatal(), max_depth=3, random_state=0).fit(X, y)
    fuse.touch()
    with joblib.parallel_config(backend="dask"):
        remote = spore.ForestRegressor(12, criterion=Fatal(), max_depth=3, random_state=0).fit(X, y)
    assert not fuse.exists()
    assert remote.predict(X).tobytes() == local.predict(X).tobytes()


def test_a_pipeline_routes_weights_to_the_forest():
    X, y, weights = np.zeros((4, 1)), np.array([0, 0, 0, 1]), np.array([1, 1, 1, 9])
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(spore.ForestClassifier(1, bootstrap=False)).fit(X, y, sample_weight=weights)
        assert pipeline.score(X, y) == 0.25 and pipeline.score(X, y, sample_weight=weights) == 0.75
