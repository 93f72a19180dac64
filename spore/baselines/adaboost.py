"""RF AdaBoost: AdaBoost.RT, of Solomatine and Shrestha (2004), with forests as its weak learners."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.checks import check_count
from spore.forests import ForestRegressor


@dataclass(eq=False, repr=False)
class AdaBoostForest(Baseline, kind="adaboost_forest"):
    """Forests in sequence, each giving more weight to the rows that those before it got wrong.

    Beside the parameters of `Baseline`:

    Parameters
    ----------
    n_stages : int
    threshold : float
        A row is wrong when its Euclidean error passes this. The original's relative error fails for angles near 0.
    power : float
        Right rows' weights are multiplied by the error rate to this power.
    """

    _: KW_ONLY
    n_stages: int = 5
    threshold: float = 6.0
    power: float = 2.0

    forests_: list[ForestRegressor] = field(init=False)
    votes_: np.ndarray = field(init=False)

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        weights, forests, votes = np.ones(len(X)), [], []
        for _ in range(check_count(self.n_stages, "n_stages", 1)):
            forests.append(self._new(ForestRegressor, random, criterion="gaussian").fit(X, y, weights))
            wrong = np.linalg.norm(forests[-1].predict(X).reshape(y.shape) - y, axis=1) > self.threshold
            beta = np.clip(np.average(wrong, weights=weights), 1e-6, 1 - 1e-6) ** self.power
            weights = np.where(wrong, weights, beta * weights)
            votes.append(np.log(1 / beta))
        return {"forests_": forests, "votes_": np.array(votes)}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.average([forest.predict(X) for forest in self.forests_], axis=0, weights=self.votes_)
