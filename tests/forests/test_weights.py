"""A weight is a row's chance of being drawn, as in scikit-learn."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import spore

ROWS = np.arange(2000)


@pytest.mark.parametrize("groups", [None, ROWS, ROWS // 10, ROWS % 100], ids=["none", "single", "mixed", "alike"])
@pytest.mark.parametrize(
    "model",
    [spore.ForestRegressor(20), spore.DensityForest(20, point="mean"), spore.StagedForest(spore.DensityForest(20), 2)],
    ids=lambda model: type(model).__name__,
)
def test_rows_of_little_weight_hardly_count_although_leaves_are_pure(model, groups):
    X = np.random.default_rng(0).normal(size=(len(ROWS), 2))
    is_doubtful = ROWS % 2 == 0
    model.set_params(random_state=0).fit(X, X[:, 0] + 8 * is_doubtful, np.where(is_doubtful, 1e-3, 1), groups=groups)
    assert abs(np.mean(model.predict(X) - X[:, 0])) < 0.05


@pytest.mark.parametrize("groups", [None, ROWS // 7])
def test_a_row_is_drawn_in_proportion_to_its_weight(groups):
    labels = np.random.default_rng(1).integers(3, size=len(ROWS))
    weights = np.array([0.2, 1, 3])[labels]
    forest = spore.ForestClassifier(random_state=0).fit(np.zeros((len(ROWS), 1)), labels, weights, groups)
    np.testing.assert_allclose(forest.predict_proba([[0]])[0], np.bincount(labels, weights) / weights.sum(), atol=0.005)


def test_balancing_weights_raise_the_rare_class_as_in_scikit_learn():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(3000, 4))
    y = X[:, 0] + rng.normal(size=3000) > 1.3
    weights = 1 / np.bincount(y)[y.astype(int)]
    forests = spore.ForestClassifier(50, random_state=0), RandomForestClassifier(50, random_state=0)
    ours, theirs = (forest.fit(X[:1500], y[:1500], weights[:1500]).predict_proba(X[1500:])[:, 1] for forest in forests)
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.01) and ours.mean() > y.mean() + 0.04


@pytest.mark.parametrize("groups", [None, ROWS])
def test_rows_that_every_bag_would_draw_are_still_judged_out_of_bag(groups):
    X, y = np.random.default_rng(3).normal(size=(len(ROWS), 3)), ROWS % 50 == 0
    forest = spore.ForestClassifier(class_weight="balanced", oob_score=True, random_state=0).fit(X, y, groups=groups)
    assert not np.isnan(forest.oob_decision_function_).any()
    assert forest.oob_score_ == pytest.approx(0.98, abs=0.005)  # nothing tells the rare rows apart


@pytest.mark.parametrize(
    ("max_samples", "weight", "n_draws"), [(1.5, 1, 150), (0.5, 3, 150), (0.5, 0.01, 50), (7, 3, 7)]
)
def test_a_share_of_the_samples_counts_weights_as_repeats(max_samples, weight, n_draws):
    forest = spore.ForestRegressor(1, max_samples=max_samples).fit(ROWS[:100, None], ROWS[:100], np.full(100, weight))
    assert forest.trees_.weight[0] == n_draws
