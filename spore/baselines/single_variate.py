"""SL-RF SV, of Asad and Slabaugh (2014): the targets are taken to be independent."""

from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.forests import ForestRegressor
from spore.forests.docstrings import lists_inherited


@lists_inherited
class SingleVariateForest(Baseline, kind="single_variate_forest"):
    """SL-RF SV: one regression forest for each target.

    Examples
    --------
    >>> import numpy as np, spore
    >>> angles = np.random.default_rng(0).uniform(-40, 40, (400, 2))
    >>> model = spore.baselines.SingleVariateForest(random_state=0).fit(angles / 40, angles)
    >>> model.score(angles / 40, angles) > 0.9
    True
    """

    forests_: list[ForestRegressor]

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        return {"forests_": [self._new(ForestRegressor, random, criterion="gaussian").fit(X, target) for target in y.T]}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([forest.predict(X) for forest in self.forests_])
