import numpy as np
import pytest


@pytest.fixture
def table():
    """Features, a smooth noisy target of two of them, and a label of a third."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 5))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.1 * rng.normal(size=1200), np.where(X[:, 2] > 0, "high", "low")
