"""`compare` scores any estimators as one would by hand."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from spore.forests import DensityForest, ForestClassifier
from spore.methods.comparison import compare
from spore.methods.staging import StagedForest

random = np.random.default_rng(0)
X = random.normal(size=(200, 3))
Y = X[:, :2] + random.normal(size=(200, 2))
LABELS = np.where(X[:, 2] > 0, "up", "down")


def test_errors_and_p_values_match_a_run_by_hand():
    test = np.arange(200) >= 150
    estimators = {"linear": LinearRegression(), "mean": DummyRegressor()}
    result = compare(estimators, X, Y, test=test, target_names=["azimuth", "elevation"])
    linear = np.abs(LinearRegression().fit(X[:150], Y[:150]).predict(X[150:]) - Y[150:])
    mean = np.abs(Y[:150].mean(0) - Y[150:])
    assert result["linear"].mae == pytest.approx(linear.mean(0))
    assert result["mean"].p_values == pytest.approx(scipy.stats.ttest_rel(linear, mean).pvalue)
    assert not hasattr(estimators["linear"], "coef_")
    table = [[cell.strip() for cell in line.split("|")[1:-1]] for line in str(result).splitlines()]
    assert table[0] == ["method", "azimuth", "p", "elevation", "p", "CMAE"]
    assert [table[2][0], table[2][-1]] == ["linear", f"{linear.mean():.2f}"]


def test_copies_of_a_row_leak_across_a_random_split_but_not_across_groups():
    copies = np.repeat(np.arange(40), 10)
    memorizer = {"nearest": KNeighborsRegressor(1)}
    assert compare(memorizer, X[copies], Y[copies])["nearest"].cmae == 0
    assert compare(memorizer, X[copies], Y[copies], groups=copies)["nearest"].cmae > 0.5


def test_repeating_a_split_adds_no_evidence():
    estimators, test = {"linear": LinearRegression(), "mean": DummyRegressor()}, np.arange(200) >= 150
    once, thrice = (compare(estimators, X, Y, test=test, seeds=seeds)["mean"].p_values for seeds in (1, 3))
    assert thrice == pytest.approx(once)


def test_labels_reach_joint_estimators_and_classifiers_and_seeds_fix_the_result():
    estimators = {"forest": DensityForest(10, n_jobs=1), "nearest": KNeighborsClassifier(), "mean": DummyRegressor()}
    result, again = (compare(estimators, X, Y, labels=LABELS, seeds=[3, 4]) for _ in range(2))
    assert result["forest"].accuracy == np.mean(result["forest"].labels == LABELS[result.rows]) > 0.6
    assert result["nearest"].accuracy > 0.8
    assert result["nearest"].cmae is result["mean"].accuracy is None
    assert str(result) == str(again)


def test_rows_that_do_not_match_are_refused():
    with pytest.raises(ValueError, match="200 rows, but groups"):
        compare({"mean": DummyRegressor()}, X, Y, groups=[1, 2])


def test_classifiers_are_known_by_their_kind_and_data_frames_keep_their_columns():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 2)), columns=["signal", "noise"])
    estimators = {
        "by name": make_pipeline(make_column_transformer(("passthrough", ["signal"])), LinearRegression()),
        "no probabilities": SVC(),
        "staged": StagedForest(ForestClassifier(10), 2),
    }
    table = compare(estimators, frame, 3 * frame["signal"], labels=frame["signal"] > 0)
    assert table["by name"].cmae == pytest.approx(0, abs=1e-9)
    assert table["no probabilities"].accuracy > 0.9 and table["staged"].accuracy > 0.9
