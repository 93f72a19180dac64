"""A survival forest (Ishwaran and others, 2008): each row's cumulative hazard, from times that may be censored."""

import numpy as np

import spore


class Hazard(spore.criteria.Criterion):
    """Nelson and Aalen's estimate at the end of each period. `y` has the times, and `extras` which are events."""

    def __init__(self, ends):
        self.ends = ends

    def statistics(self, targets):
        period, periods = np.searchsorted(self.ends, targets.y), np.arange(len(self.ends))
        return np.hstack([(period == periods) * targets.extras[:, None], period >= periods])  # events; rows at risk

    def estimate(self, mean):
        return self.hazards(mean).cumsum(1)

    def relabel(self, statistics, node):
        events, at_risk = np.hsplit(statistics, 2)
        return (events - at_risk * self.hazards(node.mean)).sum(1)  # the log-rank test's scores

    def hazards(self, mean):
        events, at_risk = np.hsplit(mean, 2)
        return events / np.maximum(at_risk, 1e-12)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(3000, 5))
    rate = np.exp(2 * X[:, 0] - 1)
    death, leaving = rng.exponential(1 / rate), rng.exponential(2, 3000)
    time, is_event = np.minimum(death, leaving), death < leaving

    ends = np.quantile(time[is_event], np.arange(1, 17) / 17)
    forest = spore.GeneralizedForest(200, criterion=Hazard(ends), min_samples_leaf=20, random_state=0)
    survival = np.exp(-forest.fit(X, time, extras=is_event).predict(X))
    print(f"error of the survival curves: {np.abs(survival - np.exp(-rate[:, None] * ends)).mean():.3f}")
