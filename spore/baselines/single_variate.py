"""SL-RF SV, of Asad and Slabaugh (2014): the targets are taken to be independent."""

from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.forests import ForestRegressor


class SingleVariateForest(Baseline, kind="single_variate_forest"):
    """One regression forest for each target. `Baseline` lists the parameters."""

    forests_: list[ForestRegressor]

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        return {"forests_": [self._new(ForestRegressor, random, criterion="gaussian").fit(X, target) for target in y.T]}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([forest.predict(X) for forest in self.forests_])
