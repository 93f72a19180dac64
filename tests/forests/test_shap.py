"""SHAP values, against their definition and against other libraries."""

import itertools
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble

import spore


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + rng.normal(size=300) / 4
    X[rng.random(X.shape) < 0.05] = np.nan
    return X, y


def by_definition(trees, values, row):
    """Shapley's formula over all subsets. An absent feature's splits go both ways, by the weights."""
    weight = np.delete(trees.weight, trees.first_node).reshape(-1, 2).astype(float)

    def worth(node, present):
        if node < 0:
            return values[~node]
        value, children = np.float32(row[trees.feature[node]]), trees.children[node]
        if trees.feature[node] in present:
            is_right = trees.missing_right[node] if np.isnan(value) else value > trees.threshold[node]
            return worth(children[int(is_right)], present)
        return weight[node] / weight[node].sum() @ np.array([worth(child, present) for child in children])

    n = len(row)
    subsets = [frozenset(each) for size in range(n + 1) for each in itertools.combinations(range(n), size)]
    worths = {subset: np.mean([worth(root, subset) for root in trees.roots], 0) for subset in subsets}
    gains = (
        ((worths[s | {i}] - worths[s]) / n / math.comb(n - 1, len(s)) for s in subsets if i not in s) for i in range(n)
    )
    return np.array(list(map(sum, gains)))


@pytest.mark.parametrize("task", ["one target", "two targets", "classes", "stumps"])
def test_forests_follow_the_definition_and_add_up(rows, task):
    X, y = rows
    if task == "classes":
        forest = spore.ForestClassifier(3, random_state=0).fit(X, np.digitize(y, [-1, 1]))
        values, answers = forest.shares_.table(), forest.predict_proba(X)
    else:
        forest = spore.ForestRegressor(3, max_depth=1 if task == "stumps" else None, random_state=0)
        forest.fit(X, np.column_stack([y, y**2]) if task == "two targets" else y)
        values, answers = forest.values_, forest.predict(X)
    found = forest.shap_values(X)
    np.testing.assert_allclose(found.sum(1) + forest.expected_value_, answers, atol=1e-9)
    for i in (0, np.isnan(X).any(1).argmax()):
        np.testing.assert_allclose(found[i], by_definition(forest.trees_, values, X[i]), atol=1e-12)
        np.testing.assert_array_equal(forest.shap_values(X[[i]])[0], found[i])
    assert forest.shap_values(X[:0]).shape == (0, *found.shape[1:])


@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_boosters_agree_with_their_own_library(rows, library, n_classes):
    module, (X, y) = pytest.importorskip(library), rows
    y, kind = (np.digitize(y, [0, 1][: n_classes - 1]), "Classifier") if n_classes else (y, "Regressor")
    if library == "catboost":
        theirs = getattr(module, f"CatBoost{kind}")(8, depth=7, verbose=0, allow_writing_files=False).fit(X, y)
        expected = theirs.get_feature_importance(module.Pool(X), "ShapValues")
    else:
        X = pd.DataFrame(X, columns=list("abcd")).assign(d=pd.Categorical(np.round(2 * y) % 5 + np.arange(300) % 2))
        X["d"] = X["d"].cat.rename_categories(str)
        if library == "xgboost":
            theirs = getattr(module, f"XGB{kind}")(n_estimators=8, enable_categorical=True, n_jobs=1).fit(X, y)
            expected = theirs.get_booster().predict(module.DMatrix(X, enable_categorical=True), pred_contribs=True)
        else:
            theirs = getattr(module, f"LGBM{kind}")(n_estimators=8, min_data_per_group=5, verbose=-1, n_jobs=1)
            expected = theirs.fit(X, y).predict(X, pred_contrib=True)
    ours, expected = spore.convert(theirs), expected.reshape(300, -1, 5).transpose(0, 2, 1).squeeze()
    np.testing.assert_allclose(ours.shap_values(X), expected[:, :-1], atol=2e-6)
    np.testing.assert_allclose(ours.expected_value_, expected[0, -1], atol=2e-6)


def test_other_models_add_up_to_their_answers(rows):
    X, y = rows
    for theirs in (ensemble.IsolationForest(n_estimators=5), ensemble.HistGradientBoostingRegressor(max_iter=5)):
        ours = spore.convert(theirs.fit(X, y))
        np.testing.assert_allclose(ours.shap_values(X).sum(1) + ours.expected_value_, ours.predict_raw(X), atol=1e-9)
    density = spore.DensityForest(5, point="mean", min_samples_leaf=5, max_features=2).fit(X, y)
    np.testing.assert_allclose(density.shap_values(X).sum(1) + density.expected_value_, density.predict(X), atol=1e-6)
    constant = spore.ForestRegressor(2).fit(X, np.ones(300))
    assert not constant.shap_values(X).any() and constant.expected_value_ == 1


def test_what_has_no_values_says_why(rows):
    X, y = rows
    oblique = spore.ForestRegressor(2, split="oblique").fit(X, np.nansum(X, 1))
    with pytest.raises(ValueError, match="split='axis'"):
        oblique.shap_values(X)
    assert not hasattr(oblique, "expected_value_") and not hasattr(spore.ForestRegressor(), "expected_value_")
    with pytest.raises(ValueError, match="format 1"):
        spore.load(Path(__file__).parents[1] / "models" / "regressor.spore").shap_values(X)
    with pytest.raises(ValueError, match="infinity"):
        spore.ForestRegressor(2).fit(X, y).shap_values(np.full((1, 4), np.inf))
