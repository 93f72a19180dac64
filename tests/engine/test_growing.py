"""The grower against a slow, obvious splitter."""

import numpy as np
import pytest

import spore
from spore.criteria import Entropy, GaussianEntropy, Gini, Mixed, Poisson, Targets, Variance


def variance(y, w):
    return np.average(((y - np.average(y, 0, w)) ** 2).sum(1), weights=w)


def gaussian_entropy(y, w):
    return np.linalg.slogdet(np.atleast_2d(np.cov(y.T, aweights=w, bias=True)) + 1e-3 * np.eye(y.shape[1]))[1] / 2


def poisson(y, w):
    mean = np.average(y, 0, w)
    return -(mean * np.log(mean + 1e-300)).sum()


def shares(y, w):
    return np.bincount(y[:, 0].astype(int), w) / w.sum()


def entropy(y, w):
    return -(shares(y, w) * np.log(shares(y, w) + 1e-300)).sum()


def gini(y, w):
    return 1 - (shares(y, w) ** 2).sum()


def gain(impurity, y, w, right):
    children = sum(w[side].sum() * impurity(y[side], w[side]) for side in (right, ~right))
    return impurity(y, w) - children / w.sum()


def best_gain(impurity, X, y, w, min_leaf):
    sides = [
        (column > value) | (np.isnan(column) & missing_right)
        for column in X.T
        for value in np.unique(column[~np.isnan(column)])
        for missing_right in {False, np.isnan(column).any()}
    ]
    return max(gain(impurity, y, w, right) for right in sides if min_leaf <= right.sum() <= len(X) - min_leaf)


@pytest.mark.parametrize("max_bins", [255, 1000])
@pytest.mark.parametrize(
    ("criterion", "impurity", "width"),
    [
        (Variance(), variance, 1),
        (Variance(), variance, 2),
        (Variance(), variance, 9),
        (GaussianEntropy(), gaussian_entropy, 1),
        (GaussianEntropy(), gaussian_entropy, 2),
        (GaussianEntropy(), gaussian_entropy, 3),
        (Poisson(), poisson, 1),
        (Entropy(), entropy, 2),
        (Entropy(), entropy, 11),
        (Gini(), gini, 5),
        (Gini(), gini, 11),
    ],
)
def test_every_split_has_the_gain_of_the_best_one(criterion, impurity, width, max_bins):
    rng = np.random.default_rng(width)
    X = rng.integers(12, size=(700, 7)).astype(float)
    signal = X[:, :3] @ rng.normal(size=(3, width)) / 6 + rng.normal(size=(700, width))
    X[rng.random(X.shape) < [0.2, 0, 0, 0.1, 0, 0, 0]] = np.nan
    w = rng.uniform(0.2, 2, len(X))
    settings = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 9, "max_features": None, "bootstrap": False}
    if impurity in (entropy, gini):
        y = signal.argmax(1)[:, None]
        forest = spore.ForestClassifier(1, max_bins=max_bins, **settings).fit(X, y[:, 0], w)
    else:
        y = rng.poisson(np.exp(signal / 4)).astype(float) if impurity is poisson else signal
        forest = spore.ForestRegressor(1, max_bins=max_bins, **settings).fit(X, y, w)
    if impurity is gaussian_entropy:
        y = criterion.statistics(Targets(y))[:, :width]  # the ridge is relative to this scale

    trees, waiting = forest.trees_, [(0, np.arange(len(X)))]
    assert trees.depth == 3
    while waiting:
        split, rows = waiting.pop()
        column = X[rows, trees.feature[split]]
        right = np.where(np.isnan(column), trees.missing_right[split], column > trees.threshold[split])
        found = gain(impurity, y[rows], w[rows], right)
        assert found == pytest.approx(best_gain(impurity, X[rows], y[rows], w[rows], 9), rel=1e-8)
        children = zip(trees.children[split], (rows[~right], rows[right]), strict=True)
        waiting += [(child, side) for child, side in children if child >= 0]


@pytest.mark.parametrize("split", ["axis", "oblique"])
@pytest.mark.parametrize("max_bins", [255, 4000])
def test_training_rows_walk_to_the_leaves_that_they_were_grown_into(split, max_bins):
    rng = np.random.default_rng(0)
    X = rng.lognormal(size=(3000, 80))
    y = np.log(X[:, :20]).sum(1)
    X[rng.random(X.shape) < 0.02] = np.nan
    forest = spore.ForestRegressor(1, split=split, max_bins=max_bins, bootstrap=False, min_samples_leaf=4).fit(X, y)
    leaves = forest.apply(X)[:, 0]
    assert np.bincount(leaves).min() >= 4
    np.testing.assert_allclose(forest.values_, np.bincount(leaves, y) / np.bincount(leaves), atol=1e-9)


@pytest.mark.parametrize("split", ["axis", "oblique"])
@pytest.mark.parametrize("max_bins", [255, 4000])
def test_reading_a_large_table_by_row_changes_no_tree(split, max_bins, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 300))
    y = X[:, ::30].sum(1)
    X[rng.random(X.shape) < 0.02] = np.nan
    forest = spore.ForestRegressor(2, split=split, max_bins=max_bins, max_features=7, random_state=0)
    expected = forest.fit(X, y).apply(X)
    monkeypatch.setattr("spore.trees.binning._CACHED_VALUES", 0)
    np.testing.assert_array_equal(forest.fit(X, y).apply(X), expected)


def test_enough_bins_give_the_tree_of_scikit_learn():
    from sklearn.tree import DecisionTreeRegressor

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2000, 4)).astype(np.float32), rng.normal(size=2000)
    ours = spore.ForestRegressor(1, bootstrap=False, max_bins=2000, min_samples_leaf=10).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), DecisionTreeRegressor(min_samples_leaf=10).fit(X, y).predict(X))


def test_oblique_splits_follow_a_slanted_target():
    X = np.random.default_rng(0).normal(size=(3000, 20)) * np.logspace(-3, 3, 20)
    y = (X / X.std(0)).sum(1)
    scores = {
        split: spore.ForestRegressor(10, split=split, random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:])
        for split in ("axis", "oblique")
    }
    assert scores["axis"] < 0.7 and scores["oblique"] > 0.99


def test_exclusive_or_is_learned_although_no_first_split_gains():
    X, y = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]
    assert spore.ForestClassifier(1, bootstrap=False).fit(X, y).predict(X).tolist() == y


def test_more_features_are_drawn_while_those_drawn_are_constant():
    X = np.zeros((50, 40))
    X[:, 17] = y = np.arange(50)
    np.testing.assert_array_equal(spore.ForestRegressor(3, max_features=1, bootstrap=False).fit(X, y).predict(X), y)


@pytest.mark.parametrize("p_regression", [0.2, 0.9])
def test_mixed_draws_the_regression_gain_with_its_probability(p_regression):
    X = np.random.default_rng(0).normal(size=(200, 2))
    forest = spore.DensityForest(
        400, criterion=Mixed(p_regression=p_regression), max_depth=1, max_features=2, random_state=0
    )
    forest.fit(X, X[:, 0], labels=X[:, 1] > 0)
    assert np.mean(forest.trees_.feature == 0) == pytest.approx(p_regression, abs=0.06)


def test_mixed_tries_the_other_criterion_in_a_pure_node():
    X = np.arange(100.0)[:, None]
    forest = spore.DensityForest(5, criterion=Mixed(p_regression=0.99), bootstrap=False, random_state=0)
    labels = X[:, 0] > 30
    assert (forest.fit(X, np.zeros(100), labels=labels).predict_label(X) == labels).all()
