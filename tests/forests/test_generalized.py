"""A criterion's own leaves, labels and intervals."""

import numpy as np
import pytest

import spore
from spore.criteria import Criterion, Variance, check_criterion


class Moments(Variance):
    """The mean and the standard deviation."""

    def statistics(self, targets):
        return np.hstack([targets.y, targets.y**2])

    def estimate(self, mean):
        return np.column_stack([mean[:, 0], np.sqrt(mean[:, 1] - mean[:, 0] ** 2)])


class Deviations(Criterion):
    def relabel(self, statistics, node):
        return np.abs(statistics[:, 0] - node.estimate)


def test_the_answer_is_the_estimate_of_the_statistics_under_the_forests_weights(table):
    X, y, _ = table
    forest = spore.GeneralizedForest(80, criterion=Moments(), oob_score=True, random_state=0).fit(X, y)
    statistics = np.column_stack([y, y**2])
    np.testing.assert_allclose(forest.predict_statistics(X), forest.forest_weights(X) @ statistics)
    np.testing.assert_allclose(forest.predict(X), Moments().estimate(forest.predict_statistics(X)))
    np.testing.assert_allclose(forest.oob_prediction_, Moments().estimate(forest.forest_weights() @ statistics))
    assert forest.predict_interval(X[:7]).shape == (7, 2, 2) and forest.predict_interval(X[:0]).shape == (0, 2, 2)


def test_with_a_built_in_criterion_it_is_a_regressor(table):
    X, y, _ = table
    settings = {"bootstrap": True, "max_samples": None, "honest": True, "min_samples_leaf": 5, "random_state": 0}
    ours, regressor = (kind(5, **settings).fit(X, 9 + y) for kind in (spore.GeneralizedForest, spore.ForestRegressor))
    np.testing.assert_allclose(ours.predict(X), regressor.predict(X))
    with pytest.raises(ValueError, match="bootstrap=False"):
        ours.predict_interval(X)


def test_a_saved_model_gives_its_statistics_and_says_what_predict_needs(table, tmp_path):
    X, y, _ = table
    forest = spore.GeneralizedForest(16, criterion=Moments()).fit(X, y)
    forest.save(tmp_path / "moments.spore")
    loaded = spore.load(tmp_path / "moments.spore")
    np.testing.assert_array_equal(loaded.predict_statistics(X), forest.predict_statistics(X))
    with pytest.raises(ValueError, match=r"needs your Moments\.estimate"):
        loaded.predict(X)
    np.testing.assert_array_equal(
        loaded.set_params(criterion=Moments()).predict_interval(X), forest.predict_interval(X)
    )


@pytest.mark.parametrize("group_size", [1, 4])
def test_intervals_of_trees_without_splits_are_those_of_the_delta_method(group_size):
    groups = np.arange(400 * group_size) // group_size
    y, X = np.random.default_rng(0).normal(5, 2, 400)[groups], np.zeros((len(groups), 1))
    forest = spore.GeneralizedForest(4000, criterion=Moments(), random_state=0).fit(X, y, groups=groups)
    errors = np.diff(forest.predict_interval(X[:1], 0.95)).ravel() / (2 * 1.96)
    np.testing.assert_allclose(errors, [2 / 400**0.5, 2 / 800**0.5], rtol=0.15)


def test_intervals_hold_the_truth_in_repeated_samples():
    rng, held = np.random.default_rng(0), []
    for seed in range(8):
        X, points = rng.random((600, 2)), rng.random((100, 2))
        forest = spore.GeneralizedForest(200, random_state=seed).fit(X, X[:, 0] + rng.normal(size=600))
        low, high = forest.predict_interval(points, 0.9).T
        held.append((low < points[:, 0]) & (points[:, 0] < high))
    assert 0.87 < np.mean(held) < 0.98


def test_weights_count_in_small_honest_leaves(table):
    X, is_doubtful = table[0], np.arange(1200) % 2 == 0
    forest = spore.GeneralizedForest(40, min_samples_leaf=1, random_state=0)
    forest.fit(X, X[:, 0] + 8 * is_doubtful, np.where(is_doubtful, 1e-3, 1))
    assert abs(np.mean(forest.predict(X) - X[:, 0])) < 0.05


def test_each_split_is_the_best_for_the_labels_of_its_own_node(table):
    X, y, _ = table
    weights, settings = np.linspace(0.2, 1, len(y)), {"bootstrap": False, "min_samples_leaf": 10, "max_bins": 1200}
    trees = spore.ForestRegressor(1, criterion=Deviations(), max_depth=4, **settings).fit(X, y, weights).trees_
    waiting = [(0, np.arange(len(y)))]
    for split, rows in waiting:
        labels = np.abs(y[rows] - np.average(y[rows], weights=weights[rows]))
        stump = spore.ForestRegressor(1, max_depth=1, **settings).fit(X[rows], labels, weights[rows])
        right = X[rows, trees.feature[split]] > trees.threshold[split]
        np.testing.assert_array_equal(right, stump.apply(X[rows])[:, 0])
        sides = zip(trees.children[split], (rows[~right], rows[right]), strict=True)
        waiting += [(child, side) for child, side in sides if child >= 0]
    assert len(waiting) > 7


@pytest.mark.parametrize("split", ["axis", "oblique"])
def test_relabelling_takes_a_call_a_level_and_does_not_depend_on_the_threads(table, split):
    X, y, _ = table
    calls = []

    class Counting(Deviations):
        def relabel(self, statistics, node):
            calls.append(len(statistics))
            return super().relabel(statistics, node)

        def impurity(self, mean):
            return -(mean[:, 0] ** 2)

    forest = spore.GeneralizedForest(8, criterion=Counting(), max_depth=6, split=split, n_jobs=1, random_state=0)
    expected = forest.fit(X, y).predict(X)
    assert len(calls) <= 1 + 8 * 6
    np.testing.assert_array_equal(forest.set_params(n_jobs=3).fit(X, y).predict(X), expected)


def test_a_node_whose_labels_are_undefined_is_a_leaf():
    class Shares(Criterion):
        def relabel(self, statistics, node):
            return statistics / np.maximum(node.mean, 0)

    x = np.arange(-50.0, 100)
    forest = spore.ForestRegressor(1, criterion=Shares(), bootstrap=False).fit(x[:, None], x + 100 * np.sign(x + 0.5))
    assert len(np.unique(forest.apply(x[:50, None]))) == 1 and forest.trees_.n_leaves == 101


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"estimate": lambda self, mean: mean[0]}, "estimate returned the wrong shape"),
        ({"estimate": lambda self, mean: np.log(-1 - mean)}, "estimate gives NaN"),
        ({"estimate": lambda self, mean: mean - mean.mean()}, "estimate of one mean depends"),
        ({"relabel": lambda self, rows, node: rows.T}, "relabel returned the wrong shape"),
        ({"relabel": lambda self, rows, node: rows / 0}, "relabel returned NaN"),
        ({"relabel": lambda self, rows, node: rows - rows.mean(0)}, "relabel of one node depends"),
        ({"relabel": lambda self, rows, node: node.mean}, "the same label"),
    ],
)
def test_mistakes_in_the_estimate_and_the_labels_are_named(members, message):
    check_criterion(Deviations())
    check_criterion(Moments())
    with pytest.raises(ValueError, match=message):
        check_criterion(type("Mine", (Deviations,), members)())
