"""The learned projection on functions whose answers are known."""

import numpy as np
import pytest

from spore.methods.projection import Projection

SMALL = {"hidden": (32, 16), "components": 6, "steps": 600, "random_state": 0}


@pytest.fixture(scope="module")
def table():
    """Rows of 20 features that lie in 3 dimensions, and their coordinates there."""
    rng = np.random.default_rng(0)
    latent = rng.standard_normal((2000, 3))
    return latent @ rng.standard_normal((3, 20)), latent


def test_it_learns_a_curved_target_and_a_label_together(table):
    X, latent = table
    y, labels = np.abs(latent[:, :1]) - latent[:, 1:2], np.where(latent[:, 0] * latent[:, 2] > 0, "same", "opposite")
    projection = Projection(**SMALL).fit(X[:1500], y[:1500], labels[:1500])
    outputs = projection.transform(X[1500:])
    assert np.abs(outputs[:, :1] - y[1500:]).mean() < 0.1
    assert np.mean(projection.classes_[outputs[:, 1:].argmax(axis=1)] == labels[1500:]) > 0.9
    np.testing.assert_allclose(outputs[:, 1:].sum(axis=1), 1, atol=1e-5)


def test_a_row_is_projected_by_the_network_that_did_not_see_its_fold(table):
    folds = np.arange(2000) % 2
    projection = Projection(**SMALL).fit(table[0], folds[:, None], folds=folds)
    assert np.abs(projection.transform(table[0], folds)[:, 0] - (1 - folds)).mean() < 0.05
    assert projection.transform(table[0]).mean() == pytest.approx(0.5, abs=0.05)


def test_novelty_is_the_squared_distance_from_the_training_span(table):
    X, latent = table
    projection = Projection(**SMALL | {"components": 3, "steps": 1}).fit(X, latent)
    away = np.linalg.svd(X, full_matrices=False)[2][-1]
    _, novelty = projection.transform_with_novelty(X[:5] + 4 * away)
    np.testing.assert_allclose(novelty, 16 / X.var(axis=0).sum(), rtol=1e-3)
