import pickle

import numpy as np
import pytest
from sklearn import ensemble, linear_model
from sklearn.exceptions import NotFittedError

import spore


@pytest.mark.parametrize(
    ("kind", "target", "settings"),
    [
        ("Regressor", "real", {}),
        ("Regressor", "real", {"loss": "quantile", "init": "zero"}),
        ("Regressor", "real", {"loss": "huber", "n_estimators": 99, "n_iter_no_change": 1, "learning_rate": 1}),
        ("Classifier", "binary", {}),
        ("Classifier", "binary", {"loss": "exponential"}),
        ("Classifier", "names", {}),
    ],
)
def test_gradient_boosting(table, convert, edge_rows, agree, kind, target, settings):
    X, settings = np.nan_to_num(table.X), {"n_estimators": 6, "random_state": 0} | settings
    theirs = getattr(ensemble, f"GradientBoosting{kind}")(**settings).fit(X, table.y[target])
    ours = convert(theirs)
    for rows in edge_rows(ours, X, (0.0, 1e30)):
        agree(ours, theirs, rows, theirs.apply(rows), 1e-12)


@pytest.mark.parametrize(
    ("kind", "target", "loss"),
    [
        ("Regressor", "real", "squared_error"),
        ("Regressor", "positive", "poisson"),
        ("Regressor", "positive", "gamma"),
        ("Classifier", "binary", "log_loss"),
        ("Classifier", "names", "log_loss"),
    ],
)
def test_histogram_gradient_boosting(table, convert, edge_rows, agree, kind, target, loss):
    theirs = getattr(ensemble, f"HistGradientBoosting{kind}")(loss=loss, max_iter=4).fit(table.X, table.y[target])
    ours = convert(theirs)
    for rows in edge_rows(ours, table.X, (np.nan, np.inf, -np.inf, 1e200)):
        agree(ours, theirs, rows, tolerance=1e-12)


def test_histogram_boosting_reads_categories_by_their_values(frame, convert, agree):
    X = frame.X.mask(np.random.default_rng(0).random(frame.X.shape) < 0.05)
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=4).fit(X, frame.y)
    for rows in (X, frame.new, frame.new[:1], frame.new.assign(town="nowhere", size=np.arange(300) % 10)):
        agree(convert(theirs), theirs, rows)
    X = np.column_stack([frame.X["the age"], frame.X["town"].cat.codes * 2.5 - 7])
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=4, categorical_features=[1]).fit(X, frame.y)
    for rows in (X, X + 0.5, X + 2.5):
        agree(convert(theirs), theirs, rows)


@pytest.mark.parametrize("settings", [{}, {"max_features": 3, "contamination": 0.1}, {"max_samples": 1}])
def test_isolation_forests(table, convert, edge_rows, settings):
    theirs = ensemble.IsolationForest(n_estimators=8, random_state=0, **settings).fit(table.X)
    ours = convert(theirs)
    for rows in edge_rows(ours, table.X):
        np.testing.assert_allclose(ours.score_samples(rows), theirs.score_samples(rows))
        np.testing.assert_allclose(ours.decision_function(rows), theirs.decision_function(rows), atol=1e-12)
        np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))


def test_a_converted_model_pickles_scores_and_checks_its_rows(table):
    X, y = table.X, table.y["names"]
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=3).fit(X, y)
    ours = spore.convert(theirs).set_params(n_jobs=1)
    assert ours.score(X, y) == theirs.score(X, y) == pickle.loads(pickle.dumps(ours)).score(X, y)
    assert ours.predict_proba(X[:0]).shape == (0, 4) and ours.n_features_in_ == 5
    with pytest.raises(ValueError, match="4 features"):
        ours.predict(X[:, :4])


def test_forests_become_spore_forests_and_other_models_are_refused(table):
    X, y = np.nan_to_num(table.X), table.y["real"]
    assert isinstance(spore.convert(ensemble.ExtraTreesRegressor(2).fit(X, y)), spore.ForestRegressor)
    with pytest.raises(ValueError, match="Ridge"):
        spore.convert(ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()).fit(X, y))
    with pytest.raises(TypeError, match="AdaBoostRegressor"):
        spore.convert(ensemble.AdaBoostRegressor(n_estimators=2).fit(X, y))
    with pytest.raises(NotFittedError):
        spore.convert(ensemble.IsolationForest())
