"""Two split criteria in plain NumPy: one is an impurity, and one a gain that reads a treatment flag."""

import numpy as np

import spore
from spore.criteria import Criterion, Side, Targets, check_criterion


class Poisson(Criterion):
    def statistics(self, targets: Targets) -> np.ndarray:
        return targets.y

    def impurity(self, mean: np.ndarray) -> np.ndarray:
        return -mean[:, 0] * np.log(mean[:, 0] + 1e-12)


class Uplift(Criterion):
    """Splits where the effect of a treatment differs most between the sides."""

    def statistics(self, targets: Targets) -> np.ndarray:
        treated, y = targets.extras["treated"], targets.y[:, 0]
        return np.column_stack([treated, treated * y, (1 - treated) * y])

    def gain(self, left: Side, right: Side) -> np.ndarray:
        share = left.weight / (left.weight + right.weight)
        return np.nan_to_num(share * (1 - share) * (self.effect(left) - self.effect(right)) ** 2)

    def effect(self, side: Side) -> np.ndarray:
        treated = np.where(abs(side.mean[:, 0] - 0.5) < 0.4, side.mean[:, 0], np.nan)  # a side needs both arms
        return side.mean[:, 1] / treated - side.mean[:, 2] / (1 - treated)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 5))

    check_criterion(Poisson())
    counts = spore.ForestRegressor(20, criterion=Poisson(), min_samples_leaf=20, random_state=0)
    counts.fit(X, rng.poisson(np.exp(X[:, 0])))
    print("The counts depend on feature", counts.feature_importances_.argmax())

    treated = rng.integers(2, size=len(X))
    outcome = 2 * X[:, 1] + 2 * treated * (X[:, 3] > 0) + rng.normal(size=len(X))
    check_criterion(Uplift(), outcome, extras={"treated": treated})
    uplift = spore.ForestRegressor(20, criterion=Uplift(), min_samples_leaf=200, random_state=0)
    uplift.fit(X, outcome, extras={"treated": treated})
    print("The treatment's effect depends on feature", uplift.feature_importances_.argmax())
