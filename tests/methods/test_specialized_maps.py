"""Specialized maps invert a many-to-one function, where one network can only average its branches."""

import numpy as np
import pytest

from spore.formats.files import load
from spore.methods.networks import Networks
from spore.methods.specialized_maps import SpecializedMaps


def fingertip(angles):
    """Where a two-link arm ends. Each place is reached with the elbow bent either way."""
    shoulder, total = angles[:, 0], angles.sum(1)
    return np.column_stack([np.cos(shoulder) + 0.7 * np.cos(total), np.sin(shoulder) + 0.7 * np.sin(total)])


def arm(n, seed):
    random = np.random.default_rng(seed)
    angles = np.column_stack([random.uniform(-1, 1, n), random.uniform(0.8, 2, n) * random.choice([-1, 1], n)])
    return fingertip(angles), angles


@pytest.fixture(scope="module")
def maps():
    return SpecializedMaps(6, batch_size=256, random_state=0).fit(*arm(1500, 0))


def test_the_hypotheses_hold_both_branches(maps):
    X, angles = arm(300, 1)
    nearest = np.linalg.norm(maps.predict_hypotheses(X) - angles[:, None], axis=2).min(1)
    assert np.quantile(nearest, 0.9) < 0.1
    assert maps.priors_.sum() == pytest.approx(1)


def test_feedback_beats_the_prior_and_one_network(maps):
    X, _ = arm(300, 1)
    one = SpecializedMaps(1, hidden_units=30, batch_size=256, random_state=0).fit(*arm(1500, 0))
    picked, by_prior, averaged = (
        np.linalg.norm(fingertip(answer) - X, axis=1).mean()
        for answer in (maps.predict(X, fingertip), maps.predict(X), one.predict(X))
    )
    assert picked < 0.03
    assert picked < min(by_prior / 2, averaged / 5)


def test_maps_start_on_the_clusters_that_they_are_given():
    X, angles = arm(600, 0)
    for column in range(2):
        two = SpecializedMaps(2, max_iter=1, random_state=0).fit(X, angles, cluster_by=angles[:, column] > 0)
        assert np.ptp(two.predict_hypotheses(X).mean(0), axis=0).argmax() == column


def test_distances_are_mahalanobis_under_the_training_features(maps):
    X, _ = arm(5, 1)
    selection = maps.select(X, fingertip)
    gaps = fingertip(selection.hypotheses[:, 2]) - X
    expected = [gap @ np.linalg.inv(np.cov(arm(1500, 0)[0].T)) @ gap for gap in gaps]
    assert selection.distances[:, 2] == pytest.approx(expected, rel=1e-3)


def test_inputs_that_no_answer_explains_are_unreliable(maps):
    X, _ = arm(100, 1)
    assert maps.select(X + 10, fingertip).reliability.max() < np.median(maps.select(X, fingertip).reliability) / 2


def test_impossible_hypotheses_are_never_picked(maps):
    X, _ = arm(50, 1)
    assert (maps.predict(X, lambda angles: np.where(angles[:, 1:] > 0, fingertip(angles), np.nan))[:, 1] > 0).all()
    assert not maps.select(X, lambda angles: np.full_like(angles, np.nan)).reliability.any()


def test_a_saved_model_gives_the_same_hypotheses(maps, tmp_path):
    X, _ = arm(5, 1)
    maps.save(tmp_path / "maps.spore")
    assert np.array_equal(load(tmp_path / "maps.spore").predict_hypotheses(X), maps.predict_hypotheses(X))


def test_one_target_keeps_its_shape_and_its_units():
    x = np.linspace(-1, 1, 200)[:, None]
    y = 1e8 + 1e-3 * x[:, 0]
    prediction = SpecializedMaps(1, max_iter=60, random_state=0).fit(x, y).predict(x)
    assert prediction.shape == (200,)
    assert np.abs(prediction - y).mean() < 5e-5


def test_mistakes_are_named(maps):
    with pytest.raises(ValueError, match="not fitted"):
        SpecializedMaps().predict([[0, 0]])
    with pytest.raises(ValueError, match="column 1"):
        maps.predict([[0, np.nan]])
    with pytest.raises(ValueError, match=r"feedback must return shape \(6, 2\)"):
        maps.predict([[0, 1]], lambda angles: angles[:, 0])


def test_gradients_match_finite_differences():
    random = np.random.default_rng(0)
    X, y, weights = random.normal(size=(9, 3)), random.normal(size=(9, 2)), random.random((4, 9))
    precisions = np.tile([[2, 0.5], [0.5, 1]], (4, 1, 1))
    networks = Networks.initial(3, 5, y[:4], random)
    direction = [random.normal(size=value.shape) for value in networks.parameters]

    def loss(step):
        moved = Networks(*(value + step * way for value, way in zip(networks.parameters, direction, strict=True)))
        return np.einsum("kn,kni,kij,knj", weights, moved(X) - y, precisions, moved(X) - y) / 2 / len(X)

    slope = sum(map(np.vdot, networks.gradients(X, y, weights, precisions), direction))
    assert slope == pytest.approx((loss(1e-6) - loss(-1e-6)) / 2e-6, rel=1e-5)


def test_a_failed_fit_leaves_the_last_one(maps):
    X = np.random.default_rng(0).normal(size=(50, 2))
    before = maps.predict(X)
    with pytest.raises(ValueError, match="cluster_by"):
        maps.fit(X, X, cluster_by=[1, 2])
    np.testing.assert_array_equal(maps.predict(X), before)
