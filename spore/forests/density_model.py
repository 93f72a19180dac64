"""A fitted density forest."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from spore import _forest
from spore.forests.calibration import Calibration
from spore.forests.grid import Grid
from spore.forests.posterior import Posterior
from spore.forests.target_lists import TargetLists
from spore.stored import require
from spore.trees.leaves import LeafLists, LeafValues
from spore.trees.model import Labelled, check_shares, describe_shares


@dataclass(frozen=True, eq=False, repr=False)
class DensityModel(Labelled, kind="density_model"):
    """Trees whose leaves hold distributions. Most methods take each row's leaves, where -1 casts no vote.

    Attributes
    ----------
    leaves : TargetLists
    bandwidth : tuple of float
    target_shape : tuple of int
    classes, shares
        As in a `ClassModel`, or None without labels.
    calibration : Calibration, or None if no training row was out of bag
    """

    leaves: TargetLists
    bandwidth: tuple[float, ...]
    target_shape: tuple[int, ...]
    classes: np.ndarray | None = None
    shares: LeafLists | None = None
    calibration: Calibration | None = None

    @cached_property
    def grid(self) -> Grid:
        return self.leaves.grid

    def predict(self, X: np.ndarray, kind: str, n_jobs: int | None) -> np.ndarray:
        """(rows, *target_shape): each row's "median", "mode" or "mean"."""
        return self.map_leaves(partial(self.point, kind=kind), X, n_jobs, self.point_width(kind))

    def predict_quantiles(self, X: np.ndarray, levels: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, d, levels)"""
        width = len(levels) + self.point_width("median")
        return self.map_leaves(partial(self.quantiles, levels=levels), X, n_jobs, width)

    def point_width(self, kind: str) -> int:
        """The numbers that `point` works on for a row."""
        return len(self.grid.shape) if self.leaves.is_exact and kind != "mode" else self.grid.size

    def point(self, leaves: np.ndarray, kind: str) -> np.ndarray:
        """(rows, *target_shape): the "median", "mode" or "mean"."""
        if kind == "median":
            points = self.quantiles(leaves, np.array([0.5]))
        elif kind == "mean" and self.leaves.is_exact:
            points = _forest.average_vectors(leaves, self.leaves.means)
        else:
            points = self.grid.point(self.density(leaves), kind)
        return points.reshape(len(leaves), *self.target_shape)

    def quantiles(self, leaves: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """(rows, d, levels)"""
        if self.leaves.is_exact:
            return self.leaves.quantiles(leaves, levels)
        return self.grid.quantiles(self.density(leaves), levels)

    def density(self, leaves: np.ndarray) -> np.ndarray:
        """(rows, *grid.shape)"""
        return self.grid.smooth(self.leaves.cells.average(leaves), self.bandwidth)

    def posterior(self, leaves: np.ndarray) -> Posterior:
        self.grid.check_room(len(leaves))
        return Posterior(self.grid, self.density(leaves), None if self.shares is None else self.shares.average(leaves))

    def explained(self) -> LeafValues:
        """The mean of the targets."""
        return LeafValues(self.leaves.means) if self.leaves.is_exact else super().explained()

    def describe_leaf(self, leaf: int) -> str:
        quartiles = self.quantiles(np.array([[leaf]], np.int32), np.array([0.25, 0.5, 0.75]))[0]
        text = ", ".join(f"{median:.4g} ({low:.4g} to {high:.4g})" for low, median, high in quartiles)
        if self.shares is None or self.classes is None:
            return text
        return f"{text}; {describe_shares(self.shares, self.classes, leaf)}"

    def _check_loaded(self) -> None:
        super()._check_loaded()
        require(isinstance(self.leaves, TargetLists) and len(self.leaves.lists) == self.trees.n_leaves, "bad leaves")
        require((self.target_shape or (1,)) == (len(self.grid.shape),), "bad shape of the targets")
        require(len(self.bandwidth) == len(self.grid.shape) and min(self.bandwidth) >= 0, "bad bandwidth")
        require(self.calibration is None or len(self.calibration.coverage) == len(self.bandwidth), "bad calibration")
        if self.shares is not None or self.classes is not None:
            check_shares(self.shares, self.classes, self.trees.n_leaves)
