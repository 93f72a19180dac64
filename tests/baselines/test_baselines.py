"""Each comparison method does what its source says."""

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingRegressor

import spore
from spore.baselines import (
    AdaBoostForest,
    AlternatingForest,
    GradientBoostedTrees,
    MultiLayeredForest,
    SingleVariateForest,
    paper_methods,
)
from spore.baselines.multi_layered import regions
from spore.forests import DensityForest, ForestRegressor
from spore.methods.staging import StagedForest
from spore.metrics import cmae, constant_cmae

SMALL = DensityForest(10, max_depth=6, min_samples_leaf=5, max_features=2, cell_size=4.0, point="mode")


def hands(n, seed):
    """Angles, and features that are noisy mixtures of them."""
    random = np.random.default_rng(seed)
    angles = random.uniform(-40, 40, (n, 2))
    return angles @ [[1, 0, 1, 1], [0, 1, 1, -1]] + random.normal(0, 3, (n, 4)), angles


TRAIN, TEST = hands(600, 0), hands(200, 1)


@pytest.mark.parametrize("name", paper_methods())
def test_every_method_learns_and_survives_saving(name, tmp_path):
    model = paper_methods(forest=SMALL, n_jobs=1)[name].set_params(random_state=0).fit(*TRAIN)
    assert cmae(TEST[1], model.predict(TEST[0])) < constant_cmae(TEST[1]) / 4
    model.save(tmp_path / "model.spore")
    assert np.array_equal(spore.load(tmp_path / "model.spore").predict(TEST[0]), model.predict(TEST[0]))


def test_by_default_spore_is_the_papers_recipe_and_its_rivals_have_its_trees():
    methods = paper_methods(poses=True)
    assert repr(methods["SPORE"]) == repr(StagedForest.paper())
    for forest in (methods["RF Clf"], methods["SL-RF SV"].fit(*TRAIN).forests_[0]):
        assert (forest.n_estimators, forest.max_depth, forest.min_samples_leaf, forest.max_features) == (100, 10, 20, 1)


def test_regions_are_frontal_right_up_left_and_down():
    angles = np.array([[10, -10], [30, 29], [29, 30], [-20, -1], [-20, 1], [5, -15]])
    assert regions(angles, 15).tolist() == [0, 1, 2, 3, 3, 4]


def test_averaging_modes_falls_between_mirror_images_where_mixing_posteriors_picks_one():
    random = np.random.default_rng(0)
    X, angles = random.random((400, 2)), np.outer(random.choice([-30, 30], 400), [1, 0]) + random.normal(size=(400, 2))
    sizes = {
        way: np.abs(MultiLayeredForest(SMALL, marginalization=way, random_state=0).fit(X, angles).predict(X)[:, 0])
        for way in ("regression", "best", "modes", "posteriors")
    }
    assert np.median(sizes.pop("modes")) < 15
    assert all(size.min() > 25 for size in sizes.values())


def test_single_variate_forests_do_not_see_the_other_target():
    X, angles = TRAIN
    first, second = (
        SingleVariateForest(SMALL, random_state=0).fit(X, y)
        for y in (angles, np.column_stack([angles[:, 0], angles[:, 1] ** 2]))
    )
    assert np.array_equal(first.predict(X)[:, 0], second.predict(X)[:, 0])


def test_adaboost_votes_follow_the_weighted_error_rates():
    X, angles = TRAIN
    model = AdaBoostForest(SMALL, n_stages=2, threshold=3, random_state=0).fit(X, angles)
    first, second = (np.linalg.norm(forest.predict(X) - angles, axis=1) > 3 for forest in model.forests_)
    rates = [first.mean(), np.average(second, weights=np.where(first, 1, first.mean() ** 2))]
    assert model.votes_ == pytest.approx(-2 * np.log(rates))


def test_gradient_boosting_matches_scikit_learn_where_bins_are_exact():
    X, y = TRAIN[0].round(), TRAIN[1][:, 0]
    settings = {"max_depth": 3, "min_samples_leaf": 30, "max_features": None}
    ours = GradientBoostedTrees(DensityForest(**settings), n_trees=20, learning_rate=0.2).fit(X, y)
    theirs = GradientBoostingRegressor(n_estimators=20, learning_rate=0.2, random_state=0, **settings).fit(X, y)
    assert ours.predict(X) == pytest.approx(theirs.predict(X), abs=1e-3)


def test_an_alternating_forest_of_one_tree_is_an_ordinary_tree():
    X, y = TRAIN[0], TRAIN[1][:, 0]
    settings = {"max_depth": 4, "min_samples_leaf": 20, "max_features": None, "bootstrap": False}
    ordinary = ForestRegressor(1, criterion="gaussian", **settings).fit(X, y)
    alternating = AlternatingForest(DensityForest(1, **settings)).fit(X, y)
    assert alternating.predict(X) == pytest.approx(ordinary.predict(X), abs=1e-3)


def test_an_alternating_forest_corrects_weak_trees_that_a_plain_forest_only_averages():
    settings = {"max_depth": 4, "min_samples_leaf": 5, "max_features": 1}
    plain = ForestRegressor(30, criterion="gaussian", random_state=0, **settings).fit(*TRAIN)
    alternating = AlternatingForest(DensityForest(30, **settings), random_state=0).fit(*TRAIN)
    assert cmae(TEST[1], alternating.predict(TEST[0])) < 0.9 * cmae(TEST[1], plain.predict(TEST[0]))
