"""A causal forest (Wager and Athey, 2018): how the effect of a treatment varies, with confidence intervals."""

import numpy as np

import spore


class Effect(spore.criteria.Criterion):
    """The slope of the outcome on the treatment, which `fit` is given as `extras`."""

    def statistics(self, targets):
        w, y = targets.extras, targets.y[:, 0]
        return np.column_stack([w, y, w * w, w * y])

    def estimate(self, mean):
        w, y, ww, wy = mean.T
        return (wy - w * y) / (ww - w * w)

    def relabel(self, statistics, node):
        w, y = (statistics - node.mean).T[:2]
        return w * (y - w * node.estimate)  # how far each row pulls its node's slope


def residuals(X, values, **settings):
    """What X does not explain. Taking that out of outcome and treatment removes confounding, and noise."""
    forest = spore.ForestRegressor(min_samples_leaf=10, max_samples=0.5, oob_score=True, **settings)
    return values - forest.fit(X, values).oob_prediction_


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4000, 5))
    treated, effect = rng.random(4000) < 0.3 + 0.4 * X[:, 1], 2 * X[:, 0]
    outcome = 3 * X[:, 1] + effect * treated + rng.normal(size=4000)

    forest = spore.GeneralizedForest(400, criterion=Effect(), min_samples_leaf=8, random_state=0)
    forest.fit(X, residuals(X, outcome, random_state=1), extras=residuals(X, treated, random_state=2))
    low, high = forest.predict_interval(X, 0.95).T
    print(f"error of the effects: {np.sqrt(np.mean((forest.predict(X) - effect) ** 2)):.3f}")
    print(f"share within their intervals: {np.mean((low < effect) & (effect < high)):.3f}")
