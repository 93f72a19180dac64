"""The criteria that come with spore. Each is some statistics and one of the engine's native gains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore import _forest
from spore.criteria.base import Criterion, Node, Targets
from spore.stored import Stored, require

_N_KNOTS = 30  # the candidates for a median, as in the engine's absolute gain


def _standardize(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The targets less their medians, and each one's typical size then, which outliers do not sway."""
    centred = y - np.median(y, axis=0)
    sizes = np.abs(centred)
    typical = np.array([np.median(column[column > 0]) if column.any() else 0 for column in sizes.T])
    # 1.5 median absolute deviations are about one standard deviation. The floor keeps scaled outliers finite.
    return centred, np.maximum(1.5 * typical, 1e-30 * sizes.max(0))


@dataclass(frozen=True)
class Variance(Criterion, Stored, kind="variance"):
    """The fall in squared error, summed over the targets."""

    native_gain = _forest.GAINS["variance"]

    def statistics(self, targets: Targets) -> np.ndarray:
        centred, scales = _standardize(targets.y)
        return centred / (scales.max() or 1)


@dataclass(frozen=True)
class AbsoluteError(Criterion, Stored, kind="absolute_error"):
    """The fall in absolute error, summed over the targets. A regressor's leaves then hold medians.

    A side's median is taken to be the best of 30 of its node's targets, evenly spread in rank. So a split of up to 30
    rows is exact, and a larger one nearly so.
    """

    native_gain = _forest.GAINS["absolute"]

    def statistics(self, targets: Targets) -> np.ndarray:
        return Variance().statistics(targets)

    def relabel(self, statistics: np.ndarray, node: Node) -> np.ndarray:
        # A row's labels are its distances to the candidates, so the least of a side's means is its absolute error.
        sizes = node.sizes[:, None]
        places = np.cumsum(sizes, 0) - sizes + (2 * np.arange(_N_KNOTS) + 1) * sizes // (2 * _N_KNOTS)
        nodes = np.arange(len(sizes)).repeat(node.sizes)
        return np.hstack([np.abs(y[:, None] - y[np.lexsort((y, nodes))[places]][nodes]) for y in statistics.T])


@dataclass(frozen=True)
class GaussianEntropy(Criterion, Stored, kind="gaussian_entropy"):
    """The fall in half the log determinant of the covariance of up to 16 targets. It also sees changes of spread."""

    native_gain = _forest.GAINS["gaussian"]

    def statistics(self, targets: Targets) -> np.ndarray:
        require(targets.y.shape[1] <= 16, "Gaussian entropy takes at most 16 targets: use criterion='variance'")
        centred, scales = _standardize(targets.y)
        # Far outliers are drawn in, since their squares would drown the other rows' in rounding.
        y = np.clip(centred / np.where(scales, scales, 1), -1e5, 1e5)
        first, second = np.tril_indices(y.shape[1])
        return np.hstack([y, y[:, first] * y[:, second]])


@dataclass(frozen=True)
class Poisson(Criterion, Stored, kind="poisson"):
    """The fall in half the Poisson deviance, for counts and other targets that are not negative."""

    native_gain = _forest.GAINS["entropy"]  # up to terms that cancel in a split, both are -mean * log(mean)

    def statistics(self, targets: Targets) -> np.ndarray:
        require((targets.y >= 0).all(), "the Poisson criterion needs targets that are not negative")
        return targets.y / (targets.y.mean() or 1)


@dataclass(frozen=True)
class Circular(Criterion, Stored, kind="circular"):
    """The fall in variance of angles, as points on a circle. Leaves and densities wrap round too.

    Parameters
    ----------
    period : float, or one for each target
        A full turn in the targets' units. 0 or None marks a target that is not circular.

    Examples
    --------
    The mean of 350 and 20 degrees is 5.

    >>> import spore
    >>> forest = spore.ForestRegressor(1, criterion=Circular(360), bootstrap=False).fit([[0], [0]], [350, 20])
    >>> forest.predict([[0]]).round().tolist()
    [5.0]
    """

    period: Any = 360.0
    native_gain = _forest.GAINS["variance"]

    def periods(self, targets: Targets) -> np.ndarray:
        periods = np.nan_to_num(np.array(self.period, float, ndmin=1))
        n_targets = targets.y.shape[1]
        require(len(periods) in (1, n_targets) and periods.min() >= 0, f"period needs 1 or {n_targets} positive values")
        return np.resize(periods, n_targets)

    def statistics(self, targets: Targets) -> np.ndarray:
        periods = self.periods(targets)
        radii = periods[periods > 0] / (2 * np.pi)
        angles = targets.y[:, periods > 0] / radii
        points = np.hstack([targets.y[:, periods == 0], radii * np.cos(angles), radii * np.sin(angles)])
        return Variance().statistics(Targets(points))


class OnClasses(Criterion):
    """A criterion on the shares of the classes. The engine reads the labels, without writing out these rows."""

    def labels(self, targets: Targets) -> np.ndarray:
        require(targets.labels is not None, f"{type(self).__name__} needs labels")
        return targets.labels

    def statistics(self, targets: Targets) -> np.ndarray:
        outputs = self.labels(targets).reshape(len(targets.y), -1).T
        return np.hstack([labels[:, None] == np.arange(labels.max() + 1) for labels in outputs]).astype(np.float64)


@dataclass(frozen=True)
class Entropy(OnClasses, Stored, kind="entropy"):
    """The fall in the Shannon entropy of the labels."""

    native_gain = _forest.GAINS["entropy"]


@dataclass(frozen=True)
class Gini(OnClasses, Stored, kind="gini"):
    """The fall in the Gini impurity of the labels, which is the variance of their one-hot rows."""

    native_gain = _forest.GAINS["variance"]


@dataclass(frozen=True)
class Mixed(Criterion, Stored, kind="mixed"):
    """Draws one of two criteria at each node, as in equation 19 of the SPORE paper.

    If the one that was drawn finds no split, the node tries the other.

    Parameters
    ----------
    regression : Criterion or str, default="gaussian"
        The criterion on the targets.
    classification : Criterion or str, default="entropy"
        The criterion on the labels.
    p_regression : float, default=0.9
        The probability of drawing the first.
    """

    regression: Any = "gaussian"
    classification: Any = "entropy"
    p_regression: float = 0.9

    def __post_init__(self) -> None:
        require(0 <= self.p_regression <= 1, f"p_regression must be from 0 to 1, not {self.p_regression!r}")
        require(not any(isinstance(part, Mixed) for part in self.parts), "Mixed cannot hold another Mixed")

    @property
    def parts(self) -> tuple[Criterion, Criterion]:
        return as_criterion(self.regression), as_criterion(self.classification)

    def usable_parts(self, targets: Targets) -> list[Criterion]:
        """Without labels, a criterion on classes has nothing to say."""
        first, second = self.parts
        return [first] if targets.labels is None and isinstance(second, OnClasses) else [first, second]

    def periods(self, targets: Targets) -> np.ndarray:
        return np.maximum(*(part.periods(targets) for part in self.parts))


@dataclass(frozen=True)
class Unavailable(Criterion, Stored, kind="unavailable"):
    """Stands for a user's criterion in a loaded model, which predicts without it."""

    name: str

    def statistics(self, targets: Targets) -> np.ndarray:
        raise ValueError(f"a model file holds no code: to fit again, set criterion to your {self.name}")

    def estimate(self, mean: np.ndarray) -> np.ndarray:
        raise ValueError(
            f"a model file holds no code, and this needs your {self.name}.estimate: "
            f"call set_params(criterion={self.name}(...)), or use predict_statistics"
        )


_BY_NAME = {
    "variance": Variance,
    "squared_error": Variance,
    "friedman_mse": Variance,
    "absolute_error": AbsoluteError,
    "gaussian": GaussianEntropy,
    "poisson": Poisson,
    "circular": Circular,
    "entropy": Entropy,
    "log_loss": Entropy,
    "gini": Gini,
}


def gain_unit(criterion: Criterion, targets: Targets) -> float:
    """What a gain of 1 is in scikit-learn's impurity: in the targets' units or in bits, averaged over outputs."""
    kind, n_outputs = type(criterion), targets.y.shape[1]
    if kind in (Variance, AbsoluteError):
        return float(_standardize(targets.y)[1].max() or 1) ** (2 if kind is Variance else 1) / n_outputs
    if kind is Poisson:
        return float(targets.y.mean() or 1) / n_outputs
    if kind in (Gini, Entropy):
        return (1 if kind is Gini else 1 / np.log(2)) * len(targets.y) / np.size(targets.labels)
    return 1.0


def as_criterion(criterion: Any) -> Criterion:
    """Return the built-in criterion of this name. A criterion is returned as it is."""
    if isinstance(criterion, str) and criterion in _BY_NAME:
        return _BY_NAME[criterion]()
    require(
        isinstance(criterion, Criterion),
        f"criterion must be an instance of spore.criteria.Criterion or one of {', '.join(_BY_NAME)}, not {criterion!r}",
    )
    return criterion
