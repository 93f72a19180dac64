"""ML-RF: an expert for each of five fixed regions of the two angles, and four ways to combine them."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.checks import check_choice
from spore.forests import DensityForest, ForestClassifier, ForestRegressor, Grid
from spore.forests.docstrings import lists_inherited
from spore.methods.marginalization import marginalization_weights, marginalize
from spore.stored import require

MARGINALIZATIONS = ("regression", "best", "modes", "posteriors")
BLOCK_ROWS = 256  # every row's posteriors at once would take gigabytes


def regions(angles: np.ndarray, frontal: float) -> np.ndarray:
    """Number each (azimuth, elevation): 0 within `frontal` degrees of frontal, else 1 to 4: right, up, left, down."""
    quadrant = np.round(np.arctan2(angles[:, 1], angles[:, 0]) / (np.pi / 2)).astype(int) % 4
    return np.where(np.linalg.norm(angles, axis=1) <= frontal, 0, 1 + quadrant)


@lists_inherited
@dataclass(eq=False, repr=False)
class MultiLayeredForest(Baseline, kind="multi_layered_forest"):
    """ML-RF: an expert for each of five regions of azimuth and elevation, and a first layer that weights them.

    Parameters
    ----------
    marginalization : {"regression", "best", "modes", "posteriors"}, default="regression"
        With "regression" (ML-RF MtR), a forest learns the weights that bring the mixture nearest to the truth. The
        others take their weights from a classifier of the regions. "best" (ML-RF1) uses the likeliest region's expert
        alone, "modes" (ML-RF2) averages the experts' modes, and "posteriors" (ML-RF3) takes the mode of their mixture.
    frontal : float, default=15.0
        The radius of the central region, in degrees.
    prior_width : float, default=3.0
        With "regression", the standard deviation of the Gaussian around the truth that the mixture should match.

    Examples
    --------
    >>> import numpy as np, spore
    >>> angles = np.random.default_rng(0).uniform(-40, 40, (400, 2))
    >>> model = spore.baselines.MultiLayeredForest(random_state=0).fit(angles / 40, angles)
    >>> model.score(angles / 40, angles) > 0.8
    True
    """

    _: KW_ONLY
    marginalization: str = "regression"
    frontal: float = 15.0
    prior_width: float = 3.0

    experts_: list[DensityForest] = field(init=False)
    grid_: Grid = field(init=False)
    first_layer_: Any = field(init=False)

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        check_choice(self.marginalization, "marginalization", MARGINALIZATIONS)
        require(y.shape[1] == 2, f"the regions need two targets, azimuth and elevation, not {y.shape[1]}")
        region = regions(y, self.frontal)
        # All experts need the grid that one forest would choose for all the rows; a stump finds it at no cost.
        stump: Any = self._new(DensityForest, random, n_estimators=1, max_depth=1).fit(X[:, :1], y)
        grid, bandwidth = stump.grid_, stump.bandwidth_
        experts = [
            self._new(DensityForest, random, grid=grid, bandwidth=bandwidth).fit(X[region == one], y[region == one])
            for one in np.unique(region)
        ]
        if self.marginalization != "regression":
            first_layer = self._new(ForestClassifier, random, criterion="entropy").fit(X, region)
            return {"experts_": experts, "grid_": grid, "first_layer_": first_layer}

        def best_weights(rows: slice) -> np.ndarray:
            return marginalization_weights(_posteriors(experts, X[rows]), grid.gaussian(y[rows], self.prior_width))

        weights = np.concatenate([best_weights(rows) for rows in _blocks(len(X))])
        regressor = self._new(ForestRegressor, random, criterion="variance").fit(X, weights)
        return {"experts_": experts, "grid_": grid, "first_layer_": regressor}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.concatenate([self._combine(X[rows]) for rows in _blocks(len(X))])

    def _combine(self, X: np.ndarray) -> np.ndarray:
        layer, posteriors = self.first_layer_, _posteriors(self.experts_, X)
        weights = (
            layer.predict(X).reshape(len(X), len(posteriors))
            if self.marginalization == "regression"
            else layer.predict_proba(X)
        )
        if self.marginalization == "best":  # equations 24 and 25
            return self.grid_.mode(posteriors[weights.argmax(1), np.arange(len(X))])
        if self.marginalization == "modes":  # equation 26
            return marginalize([self.grid_.mode(posterior) for posterior in posteriors], weights)
        return self.grid_.mode(marginalize(posteriors, weights))  # equations 27 and 28


def _blocks(n_rows: int) -> list[slice]:
    return [slice(start, start + BLOCK_ROWS) for start in range(0, max(n_rows, 1), BLOCK_ROWS)]


def _posteriors(experts: list[DensityForest], X: np.ndarray) -> np.ndarray:
    return np.array([expert.predict_density(X) for expert in experts])
