"""RF AdaBoost: AdaBoost.RT, of Solomatine and Shrestha (2004), with forests as its weak learners."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.checks import check_count
from spore.forests import ForestRegressor
from spore.forests.docstrings import lists_inherited


@lists_inherited
@dataclass(eq=False, repr=False)
class AdaBoostForest(Baseline, kind="adaboost_forest"):
    """RF AdaBoost: forests in sequence, each giving more weight to the rows that those before it got wrong.

    Parameters
    ----------
    n_stages : int, default=5
        The number of forests.
    threshold : float, default=6.0
        A row is wrong when its Euclidean error is above this. AdaBoost.RT's relative error fails for angles near 0.
    power : float, default=2.0
        The weights of the right rows are multiplied by the error rate to this power.

    Examples
    --------
    >>> import numpy as np, spore
    >>> angles = np.random.default_rng(0).uniform(-40, 40, (400, 2))
    >>> model = spore.baselines.AdaBoostForest(random_state=0).fit(angles / 40, angles)
    >>> model.score(angles / 40, angles) > 0.9
    True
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
            # The error rate is kept off 0 and 1, where a forest's vote would be infinite or 0.
            beta = np.clip(np.average(wrong, weights=weights), 1e-6, 1 - 1e-6) ** self.power
            weights = np.where(wrong, weights, beta * weights)
            votes.append(np.log(1 / beta))
        return {"forests_": forests, "votes_": np.array(votes)}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.average([forest.predict(X) for forest in self.forests_], axis=0, weights=self.votes_)
