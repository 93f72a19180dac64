"""A quantile forest that splits where the quantiles change (Athey, Tibshirani and Wager, 2019), not the mean."""

import numpy as np

import spore


class Quantiles(spore.criteria.Criterion):
    """Quantiles at `levels`, read from the share of the targets below each of the rising `knots`."""

    def __init__(self, levels, knots):
        self.levels, self.knots = np.asarray(levels), knots

    def statistics(self, targets):
        return np.hstack([targets.y, targets.y <= self.knots])

    def estimate(self, mean):
        below, rise = mean[:, None, 1:-1], np.diff(mean[:, None, 1:]) + 1e-12
        passed = np.clip((self.levels[:, None] - below) / rise, 0, 1)  # of each step from one knot to the next
        return self.knots[0] + passed @ np.diff(self.knots)

    def relabel(self, statistics, node):
        return statistics[:, :1] > node.estimate


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(3000, 10))
    spread = np.where(X[:, 0] > 0, 2, 1)
    y = spread * rng.normal(size=3000)

    criterion = Quantiles([0.1, 0.5, 0.9], np.quantile(y, np.linspace(0.01, 0.99, 24)))
    forest = spore.GeneralizedForest(200, criterion=criterion, min_samples_leaf=20, random_state=0).fit(X, y)
    print(f"error of the 90% quantiles: {np.abs(forest.predict(X)[:, 2] - 1.2816 * spread).mean():.3f}")
