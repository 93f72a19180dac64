"""Default densities respect their targets, and intervals hold what they say."""

import numpy as np
import pytest
from scipy import stats

import spore
from spore.criteria import Circular

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
TARGETS = {
    "skewed": lambda x, rng: rng.lognormal(3 * x, 1.5),
    "bounded": lambda x, rng: rng.beta(0.4 + 2 * x, 0.6),
    "even": lambda x, rng: 100 * (x + rng.random(len(x))) / 2,
    "inflated": lambda x, rng: (rng.random(len(x)) < 0.2 + 0.5 * x) * rng.lognormal(3 + x, 1),
    "censored": lambda x, rng: np.minimum(rng.normal(3 * x), 2.37),
    "counts": lambda x, rng: rng.poisson(0.5 + 4 * x),
    "votes": lambda x, rng: 5 + np.floor(rng.lognormal(2 + 3 * x, 1.5)),
    "stars": lambda x, rng: 0.5 + rng.binomial(9, 0.2 + 0.6 * x) / 2,
}


def draw(name, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 3))
    return X, TARGETS[name](X[:, 0], rng)


def crps(model, X, y):
    above = y[:, None] - model.predict_quantiles(X, levels := (np.arange(20) + 0.5) / 20)
    return 2 * np.mean(above * (levels - (above < 0)))


@pytest.mark.parametrize("name", TARGETS)
def test_a_posterior_keeps_to_its_targets_values_and_agrees_with_the_exact_quantiles(name, tmp_path):
    (X, y), (new, _) = draw(name, 3000), draw(name, 200, 1)
    spore.DensityForest(30, random_state=0).fit(X, y).save(tmp_path / "model.spore")
    forest = spore.load(tmp_path / "model.spore")
    posterior = forest.predict_posterior(new)
    samples = posterior.sample(200, random_state=0)
    low, high = {"bounded": (0, 1), "even": (0, 100), "censored": (-9, 2.37), "votes": (5, 1e9)}.get(name, (0, 1e9))
    for found in (samples, posterior.quantiles([0, 1]), posterior.mode(), forest.predict_interval(new, 0.9999)):
        assert low <= found.min() and found.max() <= high
        assert name not in ("counts", "votes") or (found % 1 == 0).all()
    assert name != "stars" or (samples % 0.5 == 0).all()
    for atom in (0, 2.37, 5):
        assert np.mean(samples == atom) == pytest.approx(np.mean(y == atom), abs=0.03)
    exact, smoothed = forest.predict_quantiles(new, LEVELS), posterior.quantiles(LEVELS)[:, 0]
    ordered = np.sort(y)
    assert np.abs(ordered.searchsorted(exact) - ordered.searchsorted(smoothed)).mean() < 0.02 * len(y)
    assert posterior.mean().mean() == pytest.approx(forest.set_params(point="mean").predict(new).mean(), rel=0.05)


@pytest.mark.parametrize(
    ("name", "truth"),
    [
        ("skewed", lambda x, y: stats.lognorm.logpdf(y, 1.5, scale=np.exp(3 * x))),
        ("counts", lambda x, y: stats.poisson.logpmf(y, 0.5 + 4 * x)),
        (
            "inflated",
            lambda x, y: np.log(np.where(y, (0.2 + x / 2) * stats.lognorm.pdf(y, 1, 0, np.exp(3 + x)), 0.8 - x / 2)),
        ),
    ],
)
def test_likelihoods_on_uneven_cells_are_close_to_the_true_ones(name, truth):
    (X, y), (new, y_new) = draw(name, 4000), draw(name, 2000, 1)
    posterior = spore.DensityForest(30, random_state=0).fit(X, y).predict_posterior(new)
    assert -0.15 < posterior.log_likelihood(y_new).mean() - truth(new[:, 0], y_new).mean() < 0.01
    region = posterior.credible_region(0.8)
    assert 0.77 < region[np.arange(len(new)), posterior.grid.cell_of(y_new)].mean() < 0.92


def test_the_mode_on_uneven_cells_is_that_of_the_density_and_not_the_widest_cell():
    y = np.random.default_rng(0).lognormal(0, 0.9, 20_000)
    forest = spore.DensityForest(2, point="mode", random_state=0).fit(np.zeros((len(y), 1)), y)
    assert forest.predict([[0]]) == pytest.approx(np.exp(-(0.9**2)), abs=0.15)
    with pytest.raises(AttributeError, match="volumes"):
        _ = forest.grid_.step


def test_no_probability_lies_between_clusters_or_on_the_way_to_an_outlier():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 1))
    y = rng.normal(size=2000) + 1e4 * (X[:, 0] > 0.5)
    y[0] = 1e12
    samples = spore.DensityForest(20, random_state=0).fit(X, y).predict_posterior(X).sample(20, random_state=0)
    assert (np.abs(samples - [0, 1e4, 1e12]).min(-1) < 6).mean() > 0.998


def test_each_of_several_targets_gets_the_axis_that_suits_it():
    rng = np.random.default_rng(0)
    X, counts = draw("counts", 3000)
    y = np.column_stack([counts, (90 * X[:, 1] + rng.normal(0, 20, 3000) - 45) % 360, rng.lognormal(X[:, 2], 2)])
    forest = spore.DensityForest(20, criterion=Circular((None, 360, None)), min_samples_leaf=20, random_state=0)
    samples = forest.fit(X[:2000], y[:2000]).predict_posterior(X[:50]).sample(50, random_state=0)
    assert (samples[..., 0] % 1 == 0).all() and samples.min() >= 0 and np.median(abs(samples[..., 1] - 180)) > 135
    low, high = np.moveaxis(forest.predict_interval(X[2000:], 0.8), 2, 0)
    assert np.mean((y[2000:, 1] - low[:, 1]) % 360 <= (high - low)[:, 1] % 360) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    "y", [[7.5], [3, 3, 3], [0, 1] * 9, [1e-300, 2e-300, 9e-300], [1e15, 1e15 + 0.125], [-1e150, 1e150]]
)
def test_few_or_extreme_targets_still_get_a_density(y):
    X = np.arange(len(y))[:, None]
    posterior = spore.DensityForest(5, random_state=0).fit(X, y).predict_posterior(X)
    np.testing.assert_allclose(posterior.density.sum(1), 1, rtol=1e-5)
    assert posterior.grid.contains(y).all() and posterior.grid.contains(posterior.median()).all()


@pytest.mark.parametrize(("noise", "n_trees"), [(0.003, 100), (1, 20)])
def test_intervals_hold_new_targets_as_often_as_they_say(noise, n_trees):
    rng = np.random.default_rng(0)
    X = rng.random((8000, 4))
    y = np.exp(X[:, 0] * X[:, 1] + noise * X[:, 2] * rng.normal(size=8000))
    forest = spore.DensityForest(n_trees, random_state=0).fit(X[:4000], y[:4000])
    for level in (0.2, 0.5, 0.9, 0.99):
        low, high = forest.predict_interval(X[4000:], level).T
        assert np.mean((low <= y[4000:]) & (y[4000:] <= high)) == pytest.approx(level, abs=0.03)


def test_intervals_are_calibrated_for_new_groups():
    rng, groups = np.random.default_rng(0), np.arange(6000) // 4
    X, y = (
        (rng.normal(size=(1500, 3))[groups] + 0.01 * rng.normal(size=(6000, 3))).T[[0, 1]].T,
        rng.normal(size=1500)[groups],
    )
    low, high = (
        spore.DensityForest(30, random_state=0)
        .fit(X[:3000], y[:3000], groups=groups[:3000])
        .predict_interval(X[3000:])
        .T
    )
    assert np.mean((low <= y[3000:]) & (y[3000:] <= high)) == pytest.approx(0.9, abs=0.04)


def test_an_interval_that_cannot_be_calibrated_is_refused(table):
    X, y, _ = table
    with pytest.raises(ValueError, match="predict_quantiles"):
        spore.DensityForest(2, bootstrap=False).fit(X, y).predict_interval(X)
    with pytest.raises(ValueError, match="below 1"):
        spore.DensityForest(2).fit(X, y).predict_interval(X, 90)


@pytest.mark.parametrize("noise", [0.01, 3])
def test_the_defaults_suit_both_a_quiet_and_a_noisy_table(noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 9))
    y = np.abs(X[:, 0]) + noise * rng.normal(size=3000)
    settings = [{}, {"min_samples_leaf": 1, "max_features": 1.0}, {"min_samples_leaf": 15, "max_features": 0.5}]
    forests = [spore.DensityForest(30, random_state=0, **each).fit(X[:1500], y[:1500]) for each in settings]
    default, *fixed = (crps(forest, X[1500:], y[1500:]) for forest in forests)
    assert default < 1.05 * min(fixed) and default < 0.95 * max(fixed)


def test_given_settings_are_kept_while_the_others_are_chosen(table):
    forest = spore.DensityForest(3, min_samples_leaf=200, split="axis", random_state=0).fit(*table[:2])
    assert forest.chosen_params_.keys() == {"criterion", "max_features", "min_samples_split"}
    assert forest.leaves_.lists.sizes.min() >= 200 and forest.max_features == "auto"
