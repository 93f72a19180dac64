import numpy as np
import pytest
from scipy import ndimage, stats

import spore
from spore.criteria import Circular


@pytest.fixture(scope="module")
def spreading():
    """A target whose noise grows with the first feature, and a forest fitted on its first part."""
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(7000, 2))
    y = 3 * X[:, 1] + (0.2 + X[:, 0]) * rng.normal(size=7000)
    return spore.DensityForest(40, min_samples_leaf=40, random_state=0).fit(X[:5000], y[:5000]), X[5000:], y[5000:]


def test_quantiles_are_those_of_the_training_targets_weighted_by_shared_leaves(table):
    X, y, _ = table
    weights = np.random.default_rng(1).uniform(0.1, 1, len(X))
    forest = spore.DensityForest(7, bootstrap=False, random_state=0).fit(X, y, weights)
    leaves, levels = forest.apply(X), np.array([0, 0.05, 0.5, 0.9, 1])
    for row, found in zip(leaves[:20], forest.predict_quantiles(X[:20], levels), strict=True):
        shared = (leaves == row) * weights[:, None]
        mass = (shared / shared.sum(0)).mean(1)
        order = np.flatnonzero(mass)[np.argsort(y[mass > 0])]
        np.testing.assert_array_equal(found, y[order[np.searchsorted(mass[order].cumsum(), levels - 1e-12)]])


def test_intervals_and_credible_regions_hold_the_truth_as_often_as_they_say(spreading):
    forest, X, y = spreading
    low, high = forest.predict_quantiles(X, [0.05, 0.95]).T
    region = forest.predict_posterior(X).credible_region(0.9)
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.03)
    assert region[np.arange(len(y)), forest.grid_.cell_of(y)].mean() == pytest.approx(0.9, abs=0.03)


def test_the_log_likelihood_is_close_to_that_of_the_true_distribution(spreading):
    forest, X, y = spreading
    true = stats.norm.logpdf(y, 3 * X[:, 1], 0.2 + X[:, 0]).mean()
    assert true - 0.1 < forest.predict_posterior(X).log_likelihood(y).mean() < true + 0.01


def test_samples_follow_the_posterior(spreading):
    forest, X, _ = spreading
    posterior = forest.predict_posterior(X[:5])
    samples = posterior.sample(20_000, random_state=0)
    np.testing.assert_allclose(np.quantile(samples, 0.8, axis=1), posterior.quantiles(0.8), atol=0.04)


def test_the_mean_is_that_of_a_regression_forest(table):
    X, y, _ = table
    settings = {"criterion": "variance", "min_samples_leaf": 5, "max_features": 2, "random_state": 0}
    mean = spore.DensityForest(10, point="mean", **settings).fit(X, y).predict(X)
    np.testing.assert_allclose(mean, spore.ForestRegressor(10, **settings).fit(X, y).predict(X))


@pytest.mark.parametrize("circular", [False, True])
def test_smoothing_is_a_gaussian_filter(circular):
    grid = spore.Grid([0, 0, 0], [37, 42, 5], [37, 21, 5], circular)
    histograms = np.random.default_rng(0).random((3, *grid.shape)) ** 8
    expected = ndimage.gaussian_filter(histograms, (0, 2, 1.5, 0), mode="wrap" if circular else "constant")
    np.testing.assert_allclose(
        grid.smooth(histograms, (2, 3, 0)), expected / expected.sum((1, 2, 3), keepdims=True), rtol=1e-4
    )


@pytest.mark.parametrize("kind", ["mode", "median", "mean"])
def test_each_point_estimate_finds_a_gaussians_centre_within_its_cell(kind):
    grid = spore.Grid([-180, -40], [180, 40], [180, 40], [True, False])
    centres = np.array([[179.6, 3.3], [-179.9, -10.9], [12.2, 0]])
    assert np.abs(grid.difference(grid.point(grid.gaussian(centres, 4), kind), centres)).max() < 0.05


@pytest.mark.parametrize("low", [-180, 0])
@pytest.mark.parametrize(
    "forest", [spore.ForestRegressor(), *(spore.DensityForest(point=point) for point in ("mode", "median", "mean"))]
)
def test_angles_either_side_of_the_seam_are_predicted_at_the_seam(forest, low):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 2)), rng.normal(0, 5, 400) % 360 + low
    predicted = forest.set_params(criterion=Circular(360), min_samples_leaf=30, random_state=0).fit(X, y).predict(X)
    assert (abs(predicted - (low + 180)) > 174).all() and (abs(predicted - (low + 180)) <= 180).all()


def test_circular_and_plain_targets_can_stand_together():
    X = np.random.default_rng(0).uniform(size=(2000, 2))
    y = np.column_stack([(X[:, 0] * 48) % 24, 1000 + 10 * X[:, 1]])
    assert (
        spore.ForestRegressor(10, criterion=Circular((24, None))).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:])
        > 0.97
    )


def test_too_many_cells_or_densities_are_refused_with_the_remedy(table):
    X = table[0]
    with pytest.raises(ValueError, match="raise cell_size"):
        spore.DensityForest(cell_size=1e-4).fit(X, X[:, :2])
    with pytest.raises(ValueError, match="rows at a time"):
        spore.DensityForest(1).fit(X, X[:, :2]).predict_density(np.broadcast_to(X[0], (10**7, 5)))


def test_the_default_grid_holds_sixteen_targets():
    y = np.random.default_rng(0).normal(size=(60, 16))
    forest = spore.DensityForest(3, bootstrap=False, min_samples_leaf=1, max_features=None).fit(y, y)
    np.testing.assert_array_equal(forest.predict(y), y)
    assert forest.predict_density(y[:1]).sum() == pytest.approx(1, rel=1e-4)


def test_a_circular_target_refuses_a_grid_that_does_not_wrap(table):
    with pytest.raises(ValueError, match="circular=True"):
        spore.DensityForest(1, criterion="circular", grid=spore.Grid(-180, 180, 72)).fit(*table[:2])
