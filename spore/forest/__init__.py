"""Forests: the estimators, their trees, grids and posteriors, and model files."""

from spore.forest.base import Forest
from spore.forest.classifier import ForestClassifier
from spore.forest.density import DensityForest
from spore.forest.estimator import Estimator, NotFittedError, clone
from spore.forest.grid import Grid
from spore.forest.posterior import Posterior
from spore.forest.regressor import ForestRegressor
from spore.forest.trees import Trees
from spore.stored import Stored

__all__ = [
    "DensityForest",
    "Estimator",
    "Forest",
    "ForestClassifier",
    "ForestRegressor",
    "Grid",
    "NotFittedError",
    "Posterior",
    "Stored",
    "Trees",
    "clone",
]
