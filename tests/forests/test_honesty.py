"""Honest trees, draws without replacement, and the weights that a forest gives its training rows."""

import pickle

import numpy as np
import pytest

import spore

ROWS = np.arange(1200)


@pytest.mark.parametrize("kind", [spore.ForestRegressor, spore.ForestClassifier, spore.DensityForest])
@pytest.mark.parametrize("groups", [None, ROWS // 5])
def test_the_rows_that_fill_an_honest_trees_leaves_have_no_say_in_its_splits(table, kind, groups):
    X, y = table[0], np.round(table[1])
    forest = kind(1, honest=True, min_samples_leaf=3, max_features=3, max_bins=255, random_state=0).fit(
        X, y, groups=groups
    )
    leaves, fills = forest.apply(X), forest.forest_weights(X).sum(0) > 0
    assert fills.mean() == pytest.approx((1 - 1 / np.e) / 2, abs=0.04)
    assert groups is None or (fills.reshape(-1, 5).std(1) == 0).all()
    shuffled = y.copy()
    shuffled[fills] = np.random.default_rng(0).permutation(y[fills])
    np.testing.assert_array_equal(forest.fit(X, shuffled, groups=groups).apply(X), leaves)


@pytest.mark.parametrize("settings", [{}, {"split": "oblique"}, {"max_bins": 7}, {"max_bins": 999}], ids=str)
def test_each_leaf_of_an_honest_tree_holds_the_mean_of_the_rows_that_walk_to_it(table, settings):
    X, y, _ = table
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    forest = spore.ForestRegressor(1, honest=True, bootstrap=False, random_state=0, **settings).fit(X, y)
    fills = forest.forest_weights(X).sum(0) > 0
    leaves = forest.apply(X)[fills, 0]
    assert fills.sum() == 600 and 100 < forest.trees_.n_leaves < 500
    np.testing.assert_allclose(forest.values_, np.bincount(leaves, y[fills]) / np.bincount(leaves))


@pytest.mark.parametrize("groups", [None, ROWS // 4])
def test_without_replacement_a_tree_draws_its_share_once_each(table, groups):
    X, y, _ = table
    forest = spore.ForestRegressor(1, bootstrap=False, max_samples=0.3, random_state=0)
    weights = forest.fit(0 * X, y, groups=groups).forest_weights(X[:1])
    np.testing.assert_allclose(weights.data, np.full(360, 1 / 360))
    assert forest.set_params(n_estimators=30, oob_score=True).fit(X, y, groups=groups).oob_score_ > 0.8
    with pytest.raises(ValueError, match="needs bootstrap=True"):
        forest.set_params(max_samples=1.1).fit(X, y)


@pytest.mark.parametrize("n_rows", [1, 2, 3])
def test_a_few_rows_still_grow_honest_trees(n_rows):
    forest = spore.GeneralizedForest(8, min_samples_leaf=1, random_state=0).fit(ROWS[:n_rows, None], np.full(n_rows, 4))
    assert forest.predict([[0]]) == 4


@pytest.mark.parametrize("groups", [None, ROWS // 3])
@pytest.mark.parametrize("sample_weight", [None, ROWS % 3 * 0.7], ids=["even", "weighted"])
@pytest.mark.parametrize("settings", [{}, {"honest": True}, {"bootstrap": False, "max_samples": 0.6}], ids=str)
def test_forest_weights_give_the_predictions_in_and_out_of_bag(table, settings, sample_weight, groups):
    X, y, _ = table
    forest = spore.ForestRegressor(40, min_samples_leaf=4, oob_score=True, random_state=0, **settings)
    forest.fit(X, y, sample_weight, groups)
    np.testing.assert_allclose(forest.forest_weights(X[:50] + 0.1) @ y, forest.predict(X[:50] + 0.1))
    out_of_bag = forest.forest_weights()
    np.testing.assert_allclose(out_of_bag @ y, forest.oob_prediction_)
    units, (rows, others) = ROWS if groups is None else groups, out_of_bag.nonzero()
    assert (units[rows] != units[others]).all()


def test_forest_weights_give_a_classifiers_probabilities(table):
    X, _, labels = table
    forest = spore.ForestClassifier(10, max_depth=2, random_state=0).fit(X, labels)
    np.testing.assert_allclose(forest.forest_weights(X) @ (labels == "low"), forest.predict_proba(X)[:, 1], atol=1e-7)


def test_quantiles_and_densities_out_of_bag_follow_those_weights(table):
    X, y, _ = table
    forest = spore.DensityForest(30, min_samples_leaf=9, max_features=3, random_state=0).fit(X, y)
    weights, order = forest.forest_weights(), np.argsort(y)
    expected = y[order][(weights.toarray()[:, order].cumsum(1) >= 0.31).argmax(1)]
    np.testing.assert_array_equal(forest.oob_quantiles(0.31), expected)
    np.testing.assert_allclose(forest.oob_posterior().mean()[:, 0], weights @ y, atol=0.1)


def test_weights_are_refused_where_the_training_rows_are_gone_or_changed(table):
    X, y, _ = table
    forest = spore.ForestRegressor(5, max_depth=2, random_state=0).fit(X, y)
    pickled = pickle.dumps(forest)
    assert len(pickled) < X.nbytes / 10
    with pytest.raises(ValueError, match="needs the training rows"):
        pickle.loads(pickled).forest_weights(X)
    with pytest.raises(ValueError, match="no row is out of bag"):
        spore.ForestRegressor(1, bootstrap=False).fit(X, y).forest_weights()
    X *= 2
    with pytest.raises(ValueError, match="changed since"):
        forest.forest_weights(X)
