"""The forest estimators, with their grids and posteriors."""

from spore.forests.base import Forest
from spore.forests.classifier import ForestClassifier
from spore.forests.density import DensityForest
from spore.forests.generalized import GeneralizedForest
from spore.forests.grid import Grid
from spore.forests.posterior import Posterior
from spore.forests.regressor import ForestRegressor

__all__ = ["DensityForest", "Forest", "ForestClassifier", "ForestRegressor", "GeneralizedForest", "Grid", "Posterior"]
