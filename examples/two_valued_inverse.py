"""Stages on a problem that is not hands: from a two-link arm's tip, find its elbow angle.

The elbow can bend either way, so each tip has two answers, and their mean is the one pose that is surely wrong.
The expert is no forest either: any learner with `fit` and `predict_density` will do.
"""

from typing import Self

import numpy as np

import spore

GRID = spore.Grid(-180, 180, 90)


class Neighbours:
    """A density from the targets of the nearest training rows."""

    grid_ = GRID

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.X, self.y = X, y
        return self

    def predict_density(self, X: np.ndarray) -> np.ndarray:
        nearest = np.argsort(((X[:, None] - self.X) ** 2).sum(2))[:, :10]
        return GRID.gaussian(self.y[nearest].ravel(), 4).reshape(len(X), 10, -1).mean(1)


def tip(shoulder: np.ndarray, elbow: np.ndarray) -> np.ndarray:
    z = np.exp(1j * np.radians(shoulder)) * (1 + np.exp(1j * np.radians(elbow)))
    return np.column_stack([z.real, z.imag])


rng = np.random.default_rng(0)
elbow = rng.uniform(30, 150, 2000) * rng.choice([-1, 1], 2000)
X = tip(rng.uniform(-180, 180, 2000), elbow)
models = {
    "the mean of a regression forest": spore.ForestRegressor(min_samples_leaf=5, random_state=0),
    "the mode of staged forests": spore.StagedForest(spore.DensityForest(point="mode"), random_state=0),
    "the mode of staged neighbours": spore.StagedForest(Neighbours(), n_stages=3, point="mode", random_state=0),
}
for name, model in models.items():
    predicted = model.fit(X[:1500], elbow[:1500]).predict(X[1500:])
    print(f"{name}: {np.abs(np.abs(predicted) - np.abs(elbow[1500:])).mean():.1f} degrees from the nearer answer")
