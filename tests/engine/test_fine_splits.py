"""Default splits find what exact ones find, also where the table's bins are too coarse."""

import numpy as np
import pytest

import spore

EXACT = 65535


def compare(kind, X, y, n_test):
    forests = (kind(10, max_bins=bins, random_state=0).fit(X[n_test:], y[n_test:]) for bins in (None, EXACT, 255))
    return [forest.score(X[:n_test], y[:n_test]) for forest in forests]


@pytest.mark.parametrize("never", [0, 0.05])
def test_weekends_are_found_in_years_of_timestamps(never):
    rng = np.random.default_rng(1)
    days = rng.uniform(0, 1400, 20_000)
    y = (days % 7 < 2) + 0.1 * rng.normal(size=len(days))
    X = np.column_stack([1.7e9 + 86400 * days, rng.random(len(days))])
    X[rng.random(len(X)) < never, 0] = 0
    default, exact, binned = compare(spore.ForestRegressor, X, y, 3000)
    assert default > exact - 0.05 and exact > 0.6 > binned


def test_each_of_many_ids_keeps_its_own_label():
    rng = np.random.default_rng(2)
    ids = rng.integers(1000, size=12_000)
    X, labels = np.column_stack([ids, rng.random(len(ids))]), rng.integers(3, size=1000)[ids]
    default, exact, binned = compare(spore.ForestClassifier, X, labels, 2000)
    assert default > exact - 0.02 and exact > binned + 0.1


def test_a_repeated_value_is_parted_from_its_neighbours():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(30_000, 2))
    X[::700, 0] = 0.25
    forest = spore.ForestClassifier(20, random_state=0).fit(X, X[:, 0] == 0.25)
    rows = np.column_stack([np.repeat([0.245, 0.25, 0.255], 100), rng.normal(size=300)])
    np.testing.assert_array_equal(forest.predict(rows), rows[:, 0] == 0.25)


def test_a_far_stand_in_does_not_blur_a_tail():
    x = np.random.default_rng(4).pareto(2, 30_000)
    limit = np.sort(x)[-40:-38].mean()
    y = x > limit
    x[:3], y[:3] = 1e9, False
    forest = spore.ForestClassifier(1, bootstrap=False).fit(x[:, None], y)
    assert forest.predict([[0.999 * limit], [1.001 * limit]]).tolist() == [False, True]


@pytest.mark.parametrize("max_bins", [None, 255])
def test_a_threshold_lies_midway_between_the_nodes_own_values(max_bins):
    fill = 10 * np.random.default_rng(5).random(3000) ** 8
    X = np.vstack([np.column_stack([0 * fill, fill]), [[1, 0], [1, 10]] * 20])
    y = np.concatenate([np.full(len(fill), -1000), [0, 1] * 20])
    forest = spore.ForestRegressor(1, bootstrap=False, max_bins=max_bins).fit(X, y)
    assert forest.predict([[1, 4.8], [1, 5.2]]).tolist() == [0, 1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32])
def test_a_full_tree_parts_all_rows_that_differ(dtype):
    rng = np.random.default_rng(6)
    X, y = np.asfortranarray(rng.permutation(5000).repeat(2).reshape(-1, 2) ** 2, dtype), rng.normal(size=5000)
    np.testing.assert_array_equal(spore.ForestRegressor(1, bootstrap=False).fit(X, y).predict(X), y)


def test_a_smooth_target_keeps_few_enough_thresholds_for_one_table_of_the_byte_walk():
    rng = np.random.default_rng(7)
    X = rng.normal(size=(20_000, 16))
    y = X[:, :6].sum(1) + rng.normal(size=len(X))
    trees = spore.ForestRegressor(30, max_depth=8, min_samples_leaf=5, max_features=5, random_state=0).fit(X, y).trees_
    assert 150 < len(np.unique(trees.threshold[trees.feature == 0])) <= 255


def test_values_below_the_range_of_float32_are_split(tmp_path):
    X = np.random.default_rng(8).normal(size=(600, 2))
    expected = spore.ForestRegressor(5, random_state=0).fit(X, X[:, 0]).predict(X)
    spore.ForestRegressor(5, random_state=0).fit(X * 2.0**-200, X[:, 0]).save(tmp_path / "tiny.spore")
    np.testing.assert_array_equal(spore.load(tmp_path / "tiny.spore").predict(X * 2.0**-200), expected)


def test_nodes_record_their_weight_and_gain_as_scikit_learn_does():
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(9)
    X, weights = rng.integers(50, size=(900, 3)), rng.uniform(0.1, 1, 900)
    y, weights[0] = X.sum(1) + rng.normal(0, 9, 900) > 70, 1
    ours = spore.ForestClassifier(1, bootstrap=False, max_depth=3, max_features=None).fit(X, y, weights)
    theirs = spore.from_sklearn(DecisionTreeClassifier(max_depth=3).fit(X, y, weights))
    np.testing.assert_allclose(ours.trees_.weight, theirs.trees_.weight, rtol=1e-5)
    np.testing.assert_allclose(ours.trees_.gain, theirs.trees_.gain, rtol=1e-5)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-5)
