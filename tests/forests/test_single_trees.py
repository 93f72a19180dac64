"""A forest's trees one by one, as scikit-learn's users reach them."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.tree import DecisionTreeRegressor

import spore

X = np.random.default_rng(0).normal(size=(200, 4)).astype(np.float32)
y = X[:, 0] + X[:, 1] ** 2


def test_a_classifiers_trees_average_to_the_forest():
    labels = np.column_stack([y > 1, X[:, 2] > 0])
    for target, first in ((labels[:, 0], lambda proba: proba), (labels, lambda proba: proba[1])):
        forest = spore.ForestClassifier(5, min_samples_leaf=9).fit(X, target)
        mean = np.mean([first(tree.predict_proba(X)) for tree in forest.estimators_], axis=0)
        np.testing.assert_allclose(mean, first(forest.predict_proba(X)))
        mean = np.mean([tree.feature_importances_ for tree in forest], axis=0)
        np.testing.assert_allclose(mean, forest.feature_importances_)


def test_a_tree_grows_again_from_its_samples():
    forest = spore.ForestRegressor(3, max_features=2, max_depth=4).fit(X, y, sample_weight=np.arange(200) % 3)
    for tree, rows in zip(forest, forest.estimators_samples_, strict=True):
        assert (rows % 3).all() and tree.tree_.n_node_samples[0] == len(set(rows))
        np.testing.assert_allclose(clone(tree).fit(X[rows], y[rows]).predict(X[rows]), tree.predict(X[rows]))


def test_the_nodes_are_those_that_scikit_learn_finds():
    ours = spore.ForestRegressor(1, bootstrap=False, max_depth=3, min_samples_leaf=9).fit(X, y).estimators_[0].tree_
    theirs = DecisionTreeRegressor(max_depth=3, min_samples_leaf=9).fit(X, y).tree_
    assert (ours.node_count, ours.n_leaves, ours.max_depth) == (theirs.node_count, theirs.n_leaves, theirs.max_depth)
    pairs = [(0, 0)]
    for a, b in pairs:
        for name in ("feature", "n_node_samples", "weighted_n_node_samples", "value", "threshold"):
            assert getattr(ours, name)[a] == pytest.approx(
                getattr(theirs, name)[b], abs=0.05 * (name == "threshold") + 1e-6
            )
        np.testing.assert_array_equal(ours.apply(X) == a, theirs.apply(X) == b)
        if ours.children_left[a] >= 0:
            pairs += [
                (ours.children_left[a], theirs.children_left[b]),
                (ours.children_right[a], theirs.children_right[b]),
            ]


def test_a_trees_apply_gives_its_nodes():
    tree = spore.ForestRegressor(3, max_depth=4).fit(X, y).estimators_[2]
    np.testing.assert_array_equal(tree.tree_.value[tree.apply(X)].ravel(), tree.predict(X))


def test_they_follow_a_new_fit_and_stay_out_of_files(tmp_path):
    forest = spore.ForestRegressor(2).fit(X, y)
    assert len(forest.estimators_) == 2 and not hasattr(forest, "tree_")
    assert len(forest.set_params(n_estimators=3).fit(X, y).estimators_) == 3
    forest.save(tmp_path / "forest.spore")
    loaded = spore.load(tmp_path / "forest.spore")
    np.testing.assert_array_equal(loaded.estimators_[2].predict(X), forest.estimators_[2].predict(X))
    assert not hasattr(loaded, "estimators_samples_") and not hasattr(spore.ForestRegressor(), "estimators_")
