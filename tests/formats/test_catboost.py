import json

import numpy as np
import pandas as pd
import pytest

import spore

catboost = pytest.importorskip("catboost")
SMALL = {"iterations": 6, "depth": 4, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
LABELLED = ["town", "size", "side"]


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        ("Regressor", "real", {"depth": 9}),
        ("Regressor", "real", {"nan_mode": "Max", "loss_function": "MAE"}),
        ("Regressor", "real", {"grow_policy": "Lossguide"}),
        ("Regressor", "real", {"loss_function": "MultiQuantile:alpha=0.1,0.9"}),
        ("Regressor", "positive", {"loss_function": "Poisson"}),
        ("Regressor", "positive", {"loss_function": "Tweedie:variance_power=1.5"}),
        ("Regressor", "two", {"loss_function": "MultiRMSE"}),
        ("Classifier", "binary", {}),
        ("Classifier", "share", {"loss_function": "CrossEntropy"}),
        ("Classifier", "names", {"grow_policy": "Depthwise"}),
        ("Classifier", "names", {"class_names": ["c", "a", "d", "b"]}),
        ("Classifier", "classes", {"loss_function": "MultiClassOneVsAll"}),
        ("Classifier", "labels", {"loss_function": "MultiLogloss"}),
    ],
)
def test_estimators_agree_at_borders(table, convert, edge_rows, agree, kind, target, settings):
    theirs = getattr(catboost, f"CatBoost{kind}")(**SMALL | settings).fit(table.X, table.y[target])
    ours = convert(theirs)
    for rows in edge_rows(ours, table.X, (np.nan, 0.0, np.inf, -np.inf)):
        agree(ours, theirs, rows, None if "grow_policy" in settings else theirs.calc_leaf_indexes(rows), 1e-7)


@pytest.mark.parametrize("labels", [[False, True], [-1.5, 2.0], [7, 3], ["yes", "no"]])
@pytest.mark.parametrize("form", ["cbm", "json"])
def test_files_keep_labels_the_cutoff_and_the_scale(table, agree, tmp_path, labels, form):
    theirs = catboost.CatBoostClassifier(**SMALL).fit(table.X, np.array(labels)[table.y["binary"]])
    theirs.set_probability_threshold(0.7)
    theirs.set_scale_and_bias(1.5, 0.25)
    theirs.save_model(str(tmp_path / "model"), format=form)
    agree(spore.convert(tmp_path / "model"), theirs, table.X)


def test_rankers(table, convert, agree):
    theirs = catboost.CatBoostRanker(**SMALL).fit(table.X, table.y["classes"], group_id=np.arange(600) // 30)
    agree(convert(theirs), theirs, table.X)


@pytest.mark.parametrize(
    "settings",
    [
        {"iterations": 250},  # combinations are tried only in a long run
        {"one_hot_max_size": 100},
        {"simple_ctr": ["Borders:TargetBorderCount=3", "Buckets:TargetBorderCount=2", "Counter"], "iterations": 30},
        {"simple_ctr": ["BinarizedTargetMeanValue"], "grow_policy": "Depthwise"},
        {"loss_function": "MultiClass", "iterations": 20},
    ],
)
def test_categories_and_their_statistics(frame, convert, agree, settings):
    is_classifier = "loss_function" in settings
    kind = catboost.CatBoostClassifier if is_classifier else catboost.CatBoostRegressor
    theirs = kind(**SMALL | settings, cat_features=LABELLED).fit(frame.X, frame.y.round() if is_classifier else frame.y)
    ours = convert(theirs)
    unseen = frame.new.assign(town="nowhere", size=np.arange(300) % 10)
    for rows in (frame.X, frame.new, frame.new[:1], unseen, frame.new.to_numpy(), frame.new[:3].to_numpy().tolist()):
        agree(ours, theirs, rows, tolerance=1e-9)
    with pytest.raises(ValueError, match=r"'town'.*missing"):
        ours.predict(frame.new.assign(town=None))


def test_labels_of_every_length_hash_as_in_catboost(convert, agree):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"name": ["".join(rng.choice(list("abcé"), n)) for n in range(200)] * 3})
    theirs = catboost.CatBoostRegressor(**SMALL, cat_features=[0]).fit(X, np.arange(600) % 2)
    assert len(np.unique(theirs.predict(X))) > 1
    agree(convert(theirs), theirs, X)


def test_text_and_unknown_losses_are_refused_by_name(table, frame):
    with pytest.raises(ValueError, match="RMSEWithUncertainty"):
        uncertain = catboost.CatBoostRegressor(**SMALL, loss_function="RMSEWithUncertainty")
        spore.convert(uncertain.fit(table.X, table.y["real"]))
    with pytest.raises(ValueError, match="text features"):
        X = frame.X[["the age", "town"]].astype({"town": str})
        spore.convert(catboost.CatBoostClassifier(**SMALL, text_features=["town"]).fit(X, frame.y > 0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda info, tree: info["float_features"][0].update(flat_feature_index=2**40), "index is out of range"),
        (lambda info, tree: tree.update(splits=tree["splits"][:1] * 40, leaf_values=[]), "fewer values than leaves"),
    ],
)
def test_a_count_that_the_file_does_not_bear_out_is_refused(table, tmp_path, change, message):
    path = tmp_path / "model.json"
    catboost.CatBoostRegressor(**SMALL).fit(table.X, table.y["real"]).save_model(path, format="json")
    document = json.loads(path.read_text())
    change(document["features_info"], document["oblivious_trees"][0])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        spore.convert(path)


def test_a_binary_file_that_crashes_catboost_is_refused(tmp_path, monkeypatch):
    (tmp_path / "model.cbm").write_bytes(b"CBM1" + bytes(40))
    with pytest.raises(ValueError, match=r"model\.cbm: CatBoost cannot read it.*CatBoostError"):
        spore.convert(tmp_path / "model.cbm")
    (tmp_path / "catboost.py").write_text("import os; os._exit(139)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ValueError, match="it crashed"):
        spore.convert(tmp_path / "model.cbm")
