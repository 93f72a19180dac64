import numpy as np
import pytest

import spore


@pytest.fixture
def copies():
    """Pure noise in groups of near copies: only a leak can predict it."""
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 8)
    X = rng.normal(size=(150, 4))[groups] + 1e-3 * rng.normal(size=(1200, 4))
    return X, 10 * rng.normal(size=150)[groups], np.array([f"person {group}" for group in groups])


@pytest.mark.parametrize(
    "model",
    [
        spore.ForestRegressor(40),
        spore.DensityForest(40, min_samples_leaf=1),
        spore.StagedForest(spore.DensityForest(40, min_samples_leaf=1), threshold=1),
        spore.StagedForest(spore.DensityForest(40, min_samples_leaf=1), n_stages=3, threshold=0.01, out_of_bag=False),
    ],
)
def test_no_tree_votes_on_a_row_whose_group_it_saw(copies, model):
    X, y, groups = copies
    model.set_params(oob_score=True, random_state=0)
    assert model.fit(X, y).oob_score_ > 0.9
    assert model.fit(X, y, groups=groups).oob_score_ < 0.05


def test_a_row_of_no_weight_is_judged_only_by_trees_that_missed_its_group(copies):
    X, y, groups = copies
    weights = np.arange(len(X)) % 2
    forest = spore.ForestClassifier(40, oob_score=True, random_state=0).fit(X, y > 0, weights, groups)
    assert np.mean((forest.oob_decision_function_[:, 1] > 0.5) == (y > 0), where=weights == 0) < 0.65


def test_the_out_of_bag_score_is_close_to_the_test_score(table):
    X, y, _ = table
    forest = spore.ForestRegressor(oob_score=True, random_state=0).fit(X[:800], y[:800])
    assert forest.oob_score_ == pytest.approx(forest.score(X[800:], y[800:]), abs=0.02)


def test_rows_that_every_tree_saw_are_reported(table):
    with pytest.warns(UserWarning, match="in every tree's bag"):
        forest = spore.ForestRegressor(1, oob_score=True, random_state=0).fit(*table[:2])
    assert np.isnan(forest.oob_prediction_).mean() == pytest.approx(1 - 1 / np.e, abs=0.04)
