from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

import spore
from spore.methods import staging
from spore.methods.marginalization import marginalization_weights, marginalize


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(2400, 6))
    y = 40 * np.column_stack([X[:, 0] * X[:, 1], np.sin(3 * X[:, 2])]) + rng.normal(size=(2400, 2))
    return X, y, np.array(["a", "b", "c"])[np.digitize(X[:, 3] + X[:, 4], [-0.5, 0.5])]


@pytest.fixture(scope="module")
def paper(data):
    X, y, labels = data
    return spore.StagedForest.paper(random_state=0).fit(X[:1800], y[:1800], labels=labels[:1800])


def test_the_weights_reach_the_least_divergence_that_an_independent_optimizer_finds():
    rng = np.random.default_rng(0)
    posteriors, prior = rng.dirichlet(np.full(50, 0.5), (4, 12)), rng.dirichlet(np.ones(50), 12)
    weights = marginalization_weights(posteriors, prior)
    np.testing.assert_allclose(weights.sum(1), 1, rtol=1e-6)
    for row in range(12):

        def divergence(w, row=row):
            return prior[row] @ np.log(prior[row] / (w @ posteriors[:, row]))

        simplex = {"bounds": [(1e-9, 1)] * 4, "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1}}
        best = minimize(divergence, np.full(4, 0.25), method="SLSQP", tol=1e-12, **simplex)
        assert divergence(weights[row]) == pytest.approx(best.fun, abs=1e-3)
        np.testing.assert_allclose(weights[row], best.x, atol=0.02)


def test_the_second_stage_learns_the_rows_whose_angle_or_label_the_first_gets_wrong(data, paper):
    X, y, labels = (part[:1800] for part in data)
    first = paper.experts_[0]
    hard = (np.linalg.norm(first.predict(X) - y, axis=1) > 6) | (first.predict_label(X) != labels)
    assert paper.stage_sizes_[:2] == [1800, hard.sum()]
    assert len(paper.experts_) == 5 and paper.stage_sizes_[4] < paper.stage_sizes_[1]


def test_the_posterior_is_the_experts_mixed_by_the_regressors_weights(data, paper):
    X = data[0][1800:1900]
    weights = paper.weights_regressor_.predict(X)
    densities = marginalize([expert.predict_density(X) for expert in paper.experts_], weights[:, :5])
    proba = marginalize([expert.predict_proba(X) for expert in paper.experts_], weights[:, 5:])
    assert np.abs(paper.predict_density(X) - densities).sum((1, 2)).max() < 0.01  # they differ in what leaves the grid
    np.testing.assert_allclose(paper.predict_proba(X), proba)
    np.testing.assert_array_equal(paper.predict(X), paper.predict_posterior(X).mode())


def test_stages_improve_on_the_papers_weak_forest(data, paper):
    X, y, _ = (part[1800:] for part in data)
    assert np.abs(paper.predict(X) - y).mean() < np.abs(paper.experts_[0].predict(X) - y).mean()


def test_stages_that_do_not_clearly_help_out_of_bag_are_trained_and_then_dropped(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(1000, 6))
    y = X[:, 0] + rng.normal(size=1000)  # the hard rows are only noise
    fit_expert = Mock(wraps=staging.fit_expert)
    monkeypatch.setattr(staging, "fit_expert", fit_expert)
    staged = spore.StagedForest(spore.DensityForest(30), 3, random_state=0).fit(X, y)
    assert fit_expert.call_count == 3 and staged.stage_sizes_ == [1000]
    assert len(staged.set_params(out_of_bag=False).fit(X, y).experts_) == 3


def test_training_ends_when_no_row_is_hard(data):
    staged = spore.StagedForest(spore.DensityForest(10), threshold=1000).fit(*data[:2])
    assert len(staged.experts_) == 1 and staged.weights_regressor_ is None


def test_another_librarys_classifier_gains_from_stages(data, tmp_path):
    X = data[0]
    labels = np.where(X[:, 1] > 2 * abs(X[:, 0]) - 1, "inside", "outside")
    staged = spore.StagedForest(LogisticRegression(), random_state=0).fit(X[:1800], labels[:1800])
    assert staged.score(X[1800:], labels[1800:]) > staged.experts_[0].score(X[1800:], labels[1800:]) + 0.08
    with pytest.raises(TypeError, match="pickle"):
        staged.save(tmp_path / "foreign.spore")


def test_an_expert_with_no_distribution_is_refused_by_name(data):
    with pytest.raises(ValueError, match="a ForestRegressor has neither"):
        spore.StagedForest(spore.ForestRegressor()).fit(*data[:2])


def test_stages_name_a_data_frames_infinite_column(data):
    frame, y = pd.DataFrame(data[0][:300], columns=list("abcdef")), data[1][:300]
    staged = spore.StagedForest(spore.DensityForest(3), 2, out_of_bag=False).fit(frame, y)
    frame = frame.assign(c=np.inf)
    for call in (lambda: staged.predict(frame), lambda: staged.fit(frame, y)):
        with pytest.raises(ValueError, match="column 'c'"):
            call()


def test_the_default_stages_do_not_depend_on_the_targets_unit(data):
    X, y, _ = (part[:800] for part in data)
    expert = spore.DensityForest(10, max_depth=3, min_samples_leaf=5, max_features=2)
    small, large = (
        spore.StagedForest(expert, 3, out_of_bag=False, random_state=0).fit(X, y[:, 0] * unit) for unit in (1, 1e3)
    )
    assert 100 < small.stage_sizes_[1] < 500
    np.testing.assert_allclose(small.stage_sizes_, large.stage_sizes_, rtol=0.1)


def test_where_stages_cannot_help_the_model_is_its_expert(tmp_path):
    rng = np.random.default_rng(0)
    X = rng.random((1000, 3))
    y = np.round(1e5 * rng.lognormal(X[:, 0]))
    expert = spore.DensityForest(30, random_state=0)
    spore.StagedForest(expert).fit(X, y).save(tmp_path / "staged.spore")
    staged, expert = spore.load(tmp_path / "staged.spore"), expert.fit(X, y)
    np.testing.assert_array_equal(staged.predict(X), expert.predict(X))
    np.testing.assert_array_equal(staged.predict_quantiles(X, [0.1, 0.9]), expert.predict_quantiles(X, [0.1, 0.9]))
    np.testing.assert_array_equal(staged.predict_interval(X), expert.predict_interval(X))


def test_stages_that_help_a_weak_expert_are_kept_and_calibrated(data):
    X, y = data[0], np.exp(data[1][:, 0] / 15)
    weak = spore.DensityForest(40, max_depth=4, min_samples_leaf=5, max_features=1, random_state=0)
    staged = spore.StagedForest(weak).fit(X[:1400], y[:1400])
    assert len(staged.experts_) > 1 and staged.predict_quantiles(X, 0).min() >= 0
    errors = [np.abs(model.predict(X[1400:]) - y[1400:]).mean() for model in (staged, staged.experts_[0])]
    low, high = staged.predict_interval(X[1400:], 0.8).T
    assert errors[0] < errors[1] and np.mean((low <= y[1400:]) & (y[1400:] <= high)) == pytest.approx(0.8, abs=0.04)
