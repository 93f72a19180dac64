"""scikit-learn's parameters mean here what they mean there."""

import numpy as np
import pytest
from sklearn import ensemble, metrics, tree

import spore

ONE_TREE = {"bootstrap": False, "max_features": None, "max_bins": 2000, "random_state": 0}
LIMITS = [
    {"max_leaf_nodes": 17},
    {"max_leaf_nodes": 9, "max_depth": 4},
    {"min_weight_fraction_leaf": 0.04},
    {"min_impurity_decrease": 0.004},
    {"ccp_alpha": 0.004},
    {"monotonic_cst": [1, 0, -1, 0], "max_depth": 5, "min_samples_leaf": 8},
]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 4)).astype(np.float32)
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 3] - X[:, 2] / 2 + 0.5 * rng.normal(size=500)
    return X, signal, rng.uniform(1, 3, 500)


@pytest.mark.parametrize("limit", LIMITS, ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "gini", "entropy"])
def test_a_limit_gives_the_tree_of_scikit_learn(data, criterion, limit):
    X, y, weights = data
    if criterion in ("gini", "entropy"):
        kinds, y, method = (spore.ForestClassifier, tree.DecisionTreeClassifier), y > 0, "predict_proba"
    else:
        kinds, y, method = (spore.ForestRegressor, tree.DecisionTreeRegressor), 3 * np.exp(y / 4), "predict"
    ours = kinds[0](1, criterion=criterion, **ONE_TREE, **limit).fit(X, y, weights)
    theirs = kinds[1](criterion=criterion, **limit).fit(X, y, weights)
    assert ours.trees_.n_leaves > 3
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)


@pytest.mark.parametrize("split", ["axis", "random"])
def test_a_monotonic_forest_never_turns_back(data, split):
    X, y, _ = data
    forest = spore.ForestRegressor(5, monotonic_cst=[1, 0, -1, 0], split=split, random_state=0).fit(X, y)
    for step in ([0.3, 0, 0, 0], [0, 0, -0.3, 0]):
        change = forest.predict(X + step) - forest.predict(X)
        assert change.min() > -1e-12 and change.mean() > 0.01


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "each of the 4 features"),
        ({"monotonic_cst": {"age": 1}}, "X lacks"),
        ({"monotonic_cst": [1] * 4, "honest": True}, "cannot hold"),
        ({"monotonic_cst": [1] * 4, "criterion": "absolute_error"}, "needs one target"),
        ({"ccp_alpha": -1}, "ccp_alpha must not be negative"),
        ({"min_weight_fraction_leaf": 0.6}, "above 0.5"),
        ({"max_leaf_nodes": 1}, "max_leaf_nodes"),
    ],
)
def test_a_limit_that_cannot_hold_is_refused(data, settings, message):
    with pytest.raises(ValueError, match=message):
        spore.ForestRegressor(1, **settings).fit(*data)


@pytest.mark.parametrize(("n_rows", "n_targets", "tolerance"), [(30, 1, 1e-9), (30, 2, 1e-9), (500, 1, 0.01)])
def test_the_absolute_error_is_that_of_scikit_learn(data, n_rows, n_targets, tolerance):
    X, y, weights = (part[:n_rows] for part in data)
    y = np.column_stack([y**3, X[:, 0]])[:, :n_targets].squeeze()
    settings = {"criterion": "absolute_error", "max_depth": 2 if n_rows <= 30 else 1}
    models = spore.ForestRegressor(1, **ONE_TREE, **settings), tree.DecisionTreeRegressor(**settings)
    ours, theirs = (weights @ np.abs(model.fit(X, y, weights).predict(X) - y) for model in models)
    assert ours.sum() == pytest.approx(theirs.sum(), rel=tolerance)
    assert models[0].fit([[0]] * 4, [1, 2, 4, 9]).predict([[0]]) == 3


def test_random_thresholds_are_even_over_a_features_range():
    x = np.random.default_rng(0).random(2000) ** 4
    thresholds = (
        spore.ForestRegressor(400, split="random", max_depth=1, random_state=0).fit(x[:, None], x).trees_.threshold
    )
    np.testing.assert_allclose(np.quantile(thresholds, [0.1, 0.5, 0.9]), [0.1, 0.5, 0.9], atol=0.06)


def test_random_splits_do_as_well_as_extra_trees(table):
    X, y, _ = table
    X[::9, 1] = np.nan
    models = spore.ForestRegressor(30, split="random", bootstrap=False), ensemble.ExtraTreesRegressor(30)
    ours, theirs = (model.set_params(random_state=0).fit(X[:600], y[:600]).score(X[600:], y[600:]) for model in models)
    assert ours == pytest.approx(theirs, abs=0.02)
    np.testing.assert_allclose(models[0].predict(X[:600]), y[:600])


@pytest.mark.parametrize("kind", [spore.ForestRegressor, spore.ForestClassifier])
@pytest.mark.parametrize("split", ["axis", "oblique"])
def test_a_warm_start_ends_as_one_fit_would(data, kind, split, tmp_path):
    X, y = data[0], np.round(data[1])
    kind(7, split=split, warm_start=True, random_state=0).fit(X, y).save(tmp_path / "first.spore")
    forest = spore.load(tmp_path / "first.spore").set_params(n_estimators=25, oob_score=True).fit(X, y)
    expected = kind(25, split=split, oob_score=True, random_state=0).fit(X, y)
    np.testing.assert_array_equal(forest.predict(X), expected.predict(X))
    assert len(forest) == 25 and forest.oob_score_ == expected.oob_score_
    with pytest.raises(ValueError, match="cannot be less"):
        forest.set_params(n_estimators=3).fit(X, y)


def test_a_warm_start_on_other_rows_keeps_the_old_trees(data):
    X, y = 1.7e9 + data[0].astype(float), data[1]
    forest = spore.ForestRegressor(3, warm_start=True).fit(X[:200], y[:200])
    before = forest.apply(X)
    np.testing.assert_array_equal(forest.set_params(n_estimators=6).fit(X[200:], y[200:]).apply(X)[:, :3], before)
    with pytest.raises(ValueError, match="changed since"):
        forest.set_params(n_estimators=9, oob_score=True).fit(X[200:], y[200:])


def test_balanced_subsample_gives_each_class_half_of_every_tree():
    forest = spore.ForestClassifier(1, class_weight="balanced_subsample").fit(np.zeros((200, 1)), np.arange(200) < 30)
    np.testing.assert_allclose(forest.predict_proba([[0]]), 0.5, atol=1e-6)


def test_a_function_gives_the_out_of_bag_score(data, tmp_path):
    X, y, _ = data
    forest = spore.ForestRegressor(30, oob_score=metrics.mean_absolute_error, random_state=0).fit(X, y)
    assert forest.oob_score_ == pytest.approx(np.abs(forest.oob_prediction_ - y).mean())
    forest.save(tmp_path / "scored.spore")
    assert spore.load(tmp_path / "scored.spore").oob_score_ == forest.oob_score_


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_a_classifier_of_several_outputs_grows_the_tree_of_scikit_learn(data, criterion, tmp_path):
    X, y, weights = data
    labels = np.column_stack([np.where(y > 0, "up", "down"), np.array(list("abc"))[np.digitize(X[:, 1] + y, [-1, 1])]])
    settings = {"criterion": criterion, "min_impurity_decrease": 0.005}
    spore.ForestClassifier(1, **ONE_TREE, **settings).fit(X, labels, weights).save(tmp_path / "outputs.spore")
    ours, theirs = (
        spore.load(tmp_path / "outputs.spore"),
        tree.DecisionTreeClassifier(**settings).fit(X, labels, weights),
    )
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(np.hstack(ours.predict_proba(X)), np.hstack(theirs.predict_proba(X)), atol=1e-6)
    assert (ours.n_outputs_, ours.n_classes_) == (2, [2, 3])


def test_the_decision_path_is_that_of_scikit_learn(data):
    X, y, _ = data
    theirs = ensemble.RandomForestRegressor(3, max_leaf_nodes=30, random_state=0).fit(X, y)
    (found, starts), (expected, expected_starts) = spore.from_sklearn(theirs).decision_path(X), theirs.decision_path(X)
    np.testing.assert_array_equal(starts, expected_starts)
    assert (found @ found.T != expected @ expected.T).nnz == 0  # the nodes' numbers differ, but not who shares them


@pytest.mark.parametrize("is_label", [False, True])
def test_permutation_importance_sees_through_noise_with_many_values(is_label):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(2, size=1000), rng.normal(size=(1000, 2)), np.zeros(1000)])
    y = rng.random(1000) < 0.2 + 0.6 * X[:, 0]
    forest = (spore.ForestClassifier if is_label else spore.ForestRegressor)(40, random_state=0).fit(X, y)
    expected = (1 + is_label) * 0.6**2 / 2  # half the rows get the other value
    np.testing.assert_allclose(forest.permutation_importances(), [expected, 0, 0, 0], atol=expected / 5)
    assert forest.feature_importances_[1] > 0.2
