"""A distributional forest (Cevid and others, 2022): it splits where the targets' joint distribution changes at all."""

import numpy as np

import spore


class MMD(spore.criteria.Variance):
    """The maximum mean discrepancy under a Gaussian kernel, which is the variance of random Fourier features."""

    def statistics(self, targets):
        y = (targets.y - targets.y.mean(0)) / targets.y.std(0)
        angles = y @ np.random.default_rng(0).normal(size=(y.shape[1], 15))
        return np.hstack([np.cos(angles), np.sin(angles)])


def draw(n_rows, rng):
    """Two standard normal targets, of which only the correlation depends on X."""
    X, (a, b) = rng.uniform(-1, 1, size=(n_rows, 10)), rng.normal(size=(2, n_rows))
    correlation = 0.95 * X[:, 0]
    return X, np.column_stack([a, correlation * a + np.sqrt(1 - correlation**2) * b]), correlation


if __name__ == "__main__":
    X, y, correlation = draw(3000, np.random.default_rng(0))
    forest = spore.GeneralizedForest(200, criterion=MMD(), min_samples_leaf=20, random_state=0).fit(X, y)
    weights = forest.forest_weights()  # each row's distribution over the other rows' targets
    print(f"error of the correlations: {np.abs(weights @ (y[:, 0] * y[:, 1]) - correlation).mean():.3f}")
