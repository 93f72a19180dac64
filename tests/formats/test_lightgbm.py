import gzip
import json
import pickle

import numpy as np
import pytest
import scipy.sparse

import spore

lightgbm = pytest.importorskip("lightgbm")
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names", "ignore:.*eval_set")
SMALL = {"n_estimators": 6, "min_child_samples": 3, "n_jobs": 1, "verbose": -1}
ODD = (np.nan, 0.0, -0.0, 1e-36, -1e-35, -float(np.float32(1e-35)), 2e-35, np.inf, -np.inf, 1e200)


def squared_error(y, predicted):
    return predicted - y, np.ones_like(y)


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        *[("Regressor", "real", {"objective": name}) for name in ("l2", "l1", "huber", "fair", "quantile", "mape")],
        *[("Regressor", "positive", {"objective": name}) for name in ("poisson", "gamma", "tweedie")],
        *[("Regressor", "share", {"objective": name}) for name in ("cross_entropy", "cross_entropy_lambda")],
        ("Regressor", "real", {"objective": squared_error}),
        ("Regressor", "real", {"reg_sqrt": True}),
        ("Regressor", "real", {"zero_as_missing": True}),
        ("Regressor", "real", {"use_missing": False}),
        ("Regressor", "real", {"boosting_type": "dart", "drop_rate": 0.5, "num_leaves": 300, "min_child_samples": 1}),
        ("Regressor", "real", {"min_split_gain": 1e9}),
        ("Classifier", "binary", {"sigmoid": 0.7}),
        ("Classifier", "binary", {"objective": "cross_entropy"}),
        ("Classifier", "names", {}),
        ("Classifier", "classes", {"objective": "multiclassova", "sigmoid": 2}),
        ("Classifier", "classes", {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1}),
    ],
)
def test_estimators_agree_at_thresholds(table, convert, edge_rows, agree, kind, target, settings):
    theirs = getattr(lightgbm, f"LGBM{kind}")(**SMALL | settings).fit(table.X, table.y[target])
    ours = convert(theirs)
    for rows in edge_rows(ours, table.X, ODD):
        agree(ours, theirs, rows, theirs.predict(rows, pred_leaf=True), 1e-12)


def test_rankers_sparse_rows_and_large_integers(table, convert, agree):
    X = scipy.sparse.csc_matrix(table.X)
    theirs = lightgbm.LGBMRanker(**SMALL).fit(X, table.y["classes"], group=[30] * 20)
    agree(convert(theirs), theirs, X.tocsr())
    X = 2**25 + np.arange(600)[:, None]
    theirs = lightgbm.LGBMRegressor(**SMALL).fit(X, table.y["real"])
    agree(convert(theirs), theirs, X)


def test_the_best_iteration_counts(table, agree):
    X, y = table.X, table.y["binary"]
    theirs = lightgbm.LGBMClassifier(**SMALL | {"n_estimators": 99}, learning_rate=1)
    theirs.fit(X[:300], y[:300], eval_set=[(X[300:], y[300:])], callbacks=[lightgbm.early_stopping(3, verbose=False)])
    assert len(spore.convert(theirs.booster_).trees_) == theirs.best_iteration_ < 90
    agree(spore.convert(theirs), theirs, X)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_categories_by_label_and_by_code(frame, convert, agree, is_ordered):
    X = frame.X.assign(size=frame.X["size"].cat.as_ordered()) if is_ordered else frame.X
    theirs = lightgbm.LGBMRegressor(**SMALL, min_data_per_group=5).fit(X, frame.y)
    ours = convert(theirs)
    unseen = frame.new.assign(town=frame.new["town"].cat.rename_categories({"town 5": "nowhere"}))
    codes = np.random.default_rng(0).choice([np.nan, -1, -0.5, 0, 1, 1.5, 2 - 1e-12, 33, 69, 70, 1e9], (400, 4))
    for rows in (X, frame.new, frame.new[:1], unseen, frame.new.mask(np.eye(300, 4, dtype=bool)), codes):
        agree(ours, theirs, rows, theirs.predict(rows, pred_leaf=True))
    with pytest.raises(ValueError, match="2 columns of categories"):
        ours.predict(X.astype({"size": int}))
    assert "not in {" in ours.dump()


@pytest.fixture(scope="module")
def booster(table):
    return lightgbm.LGBMClassifier(**SMALL).fit(table.X, table.y["binary"]).booster_


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_files_as_people_save_them(table, booster, tmp_path, save):
    (tmp_path / "model").write_bytes(save(booster.model_to_string()))
    np.testing.assert_allclose(spore.convert(tmp_path / "model").predict_proba(table.X)[:, 1], booster.predict(table.X))


@pytest.mark.parametrize(
    ("save", "message"),
    [
        (lambda booster: booster.model_to_string()[:3000].encode(), "cut short"),
        (lambda booster: booster.model_to_string().replace("shrinkage", "tilt").encode(), "tilt"),
        (lambda booster: booster.model_to_string().replace("=binary", "=future").encode(), "future"),
        (lambda booster: json.dumps(booster.dump_model()).encode(), "dump"),
        (lambda booster: booster.model_to_string().replace("idx=4", "idx=4000000").encode(), "max_feature_idx"),
        (lambda booster: booster.model_to_string().replace("iteration=1", "iteration=999999999").encode(), "outputs"),
        (lambda booster: gzip.compress(b"tree\n")[:-8] + bytes(8), "damaged: CRC"),
        (lambda booster: gzip.compress(bytes(30 << 20)), "100 times its size"),
        (pickle.dumps, "pickle"),
        (lambda booster: b"", "no model"),
    ],
)
def test_other_files_are_refused_with_the_reason(booster, tmp_path, save, message):
    (tmp_path / "model").write_bytes(save(booster))
    with pytest.raises(ValueError, match=message):
        spore.convert(tmp_path / "model")


def test_linear_leaves_are_refused(table):
    with pytest.raises(ValueError, match="linear_tree"):
        spore.convert(lightgbm.LGBMRegressor(**SMALL, linear_tree=True).fit(table.X, table.y["real"]))
