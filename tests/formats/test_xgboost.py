import json
import tracemalloc

import numpy as np
import pytest
import scipy.sparse

import spore

xgboost = pytest.importorskip("xgboost")
SMALL = {"n_estimators": 6, "max_depth": 5, "n_jobs": 1}


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        *[("Regressor", "real", {"objective": f"reg:{name}error"}) for name in ("squared", "absolute", "pseudohuber")],
        *[
            ("Regressor", "positive", {"objective": name})
            for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "reg:squaredlogerror")
        ],
        *[
            ("Regressor", "share", {"objective": name})
            for name in ("reg:logistic", "binary:logistic", "binary:logitraw")
        ],
        ("Regressor", "real", {"objective": "reg:quantileerror", "quantile_alpha": [0.4, 0.5, 0.6]}),
        ("Regressor", "real", {"booster": "dart", "rate_drop": 0.5, "base_score": 3}),
        ("Regressor", "real", {"tree_method": "exact", "gamma": 3}),  # pruning leaves deleted nodes
        ("Regressor", "real", {"grow_policy": "lossguide", "max_depth": 0, "min_child_weight": 0}),
        ("Regressor", "real", {"missing": 0.0}),
        ("Regressor", "real", {"gamma": 1e9}),
        ("Regressor", "two", {}),
        ("Regressor", "two", {"multi_strategy": "multi_output_tree"}),
        ("RFRegressor", "real", {}),
        *[("Classifier", "binary", {"objective": f"binary:{name}"}) for name in ("logistic", "hinge", "logitraw")],
        ("Classifier", "binary", {"objective": "multi:softprob", "num_class": 2, "check_labels": False}),
        ("Classifier", "classes", {"num_parallel_tree": 2, "subsample": 0.5}),
        ("Classifier", "classes", {"objective": "multi:softmax", "booster": "dart", "rate_drop": 0.5}),
        ("Classifier", "classes", {"multi_strategy": "multi_output_tree"}),
        ("Classifier", "labels", {}),
    ],
)
def test_estimators_agree_at_thresholds(table, convert, edge_rows, agree, kind, target, settings):
    settings, X = dict(settings), np.nan_to_num(table.X) if "missing" in settings else table.X
    check_labels = settings.pop("check_labels", True)  # XGBoost gives two columns of labels for two softmax classes
    theirs = getattr(xgboost, f"XGB{kind}")(**SMALL | settings).fit(X, table.y[target])
    ours = convert(theirs)
    for rows in edge_rows(ours, X):
        if check_labels:
            agree(ours, theirs, rows, theirs.apply(rows))
        np.testing.assert_allclose(ours.predict_raw(rows), theirs.predict(rows, output_margin=True), 1e-5, 1e-5)


def test_rankers_and_survival_times(table, convert, agree):
    ranker = xgboost.XGBRanker(**SMALL).fit(table.X, table.y["classes"], group=[30] * 20)
    agree(convert(ranker), ranker, table.X)
    times = xgboost.DMatrix(table.X, label_lower_bound=table.y["positive"], label_upper_bound=table.y["positive"])
    booster = xgboost.train({"objective": "survival:aft", "nthread": 1}, times, 5)
    np.testing.assert_allclose(convert(booster).predict(table.X), booster.predict(times), 1e-5)


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_only_an_estimator_and_its_file_stop_at_the_best_iteration(table, agree, tmp_path, suffix):
    X, y, path = table.X, table.y["classes"], tmp_path / f"model.{suffix}"
    theirs = xgboost.XGBClassifier(**SMALL | {"n_estimators": 99}, learning_rate=1, early_stopping_rounds=3)
    theirs.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], verbose=False).save_model(path)
    agree(spore.convert(theirs), theirs, X)
    agree(spore.convert(path), theirs, X)
    booster = theirs.get_booster()
    booster.save_model(path)
    assert booster.num_boosted_rounds() > theirs.best_iteration + 1
    for source in (booster, str(path)):
        np.testing.assert_allclose(spore.convert(source).predict_proba(X), booster.inplace_predict(X), atol=2e-6)


def test_sparse_cells_are_missing_and_infinity_is_a_value(table, convert, agree):
    X = scipy.sparse.csr_matrix(np.nan_to_num(table.X))
    theirs = xgboost.XGBRegressor(**SMALL).fit(X, table.y["real"])
    agree(convert(theirs), theirs, X, theirs.apply(X))
    agree(convert(theirs), theirs, np.where(abs(table.X) > 1.5, np.copysign(np.inf, table.X), table.X))


@pytest.mark.parametrize("max_cat_to_onehot", [1, 100])
def test_categories_by_label_and_by_code(frame, convert, agree, max_cat_to_onehot):
    theirs = xgboost.XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=max_cat_to_onehot)
    ours = convert(theirs.fit(frame.X.mask(np.random.default_rng(0).random(frame.X.shape) < 0.05), frame.y))
    for rows in (frame.X, frame.new, frame.new[:1], frame.new.mask(np.eye(300, 4, dtype=bool))):
        agree(ours, theirs, rows, theirs.apply(rows))
    codes = np.random.default_rng(0).choice([np.nan, -1, -0.5, 0, 1, 1.5, 2, 33, 69, 70, 1e9], (400, 4))
    agree(ours, theirs, codes)
    unseen = frame.new.assign(town="nowhere")
    np.testing.assert_array_equal(ours.apply(unseen), ours.apply(frame.new.assign(town=None)))
    np.testing.assert_array_equal(ours.apply(frame.new.iloc[:, ::-1]), ours.apply(frame.new))


def test_labels_that_xgboost_cuts_short_must_come_as_in_training(frame, convert):
    X = frame.X.assign(town=frame.X["town"].cat.rename_categories(lambda name: f"é{name}"))
    theirs = xgboost.XGBRegressor(**SMALL, enable_categorical=True).fit(X, frame.y)
    ours = convert(theirs)
    codes = np.column_stack([X["the age"], *(X[name].cat.codes for name in X.columns[1:])])
    np.testing.assert_allclose(ours.predict(X), theirs.predict(codes), atol=2e-6)
    with pytest.raises(ValueError, match="labels of column 'town'"):
        ours.predict(X.assign(town=X["town"].cat.reorder_categories(X["town"].cat.categories[::-1])))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"split_type"', '"split_angle"', "split_angle"),
        ("reg:squarederror", "reg:future", "reg:future"),
        ('"name":"gbtree"', '"name":"gblinear"', "gblinear"),
        ('"left_children":[1,', '"left_children":[0,', "do not form a tree"),
        ('"split_indices":[', '"split_indices":[9', "out of range"),
        ('"split_indices":[0,', '"split_indices":[4294967296,', "out of range"),
        ('"right_children":[2,', '"right_children":[-1,', "child is out of range"),
        ('"default_left":[', '"default_left":[0,', "differ in length"),
        ('"num_target":"2"', '"num_target":"2000000000"', "2,000,000,000 outputs"),
        ('"boost_from_average":"1"', '"base_score":"nan"', "not a finite number"),
    ],
)
def test_what_is_not_understood_is_refused_by_name(table, tmp_path, old, new, message):
    text = xgboost.XGBRegressor(**SMALL).fit(table.X, table.y["two"]).get_booster().save_raw("json").decode()
    assert json.loads(text) and old in text
    (tmp_path / "model.json").write_text(text.replace(old, new))
    with pytest.raises(ValueError, match=f"model.json.*{message}"):
        spore.convert(tmp_path / "model.json")


def test_sets_of_huge_codes_take_little_memory(frame, tmp_path):
    theirs = xgboost.XGBRegressor(n_estimators=30, enable_categorical=True).fit(frame.X, frame.y)
    document = json.loads(theirs.get_booster().save_raw("json"))
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        tree["categories"] = [2**24 - 1] * len(tree["categories"])
    (tmp_path / "model.json").write_text(json.dumps(document))
    tracemalloc.start()
    spore.convert(tmp_path / "model.json").predict(frame.new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # as bits, each set would take 2 MB
