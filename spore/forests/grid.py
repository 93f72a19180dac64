"""A grid over the targets, and what can be read from densities on it."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.checks import check_choice
from spore.parallel import in_blocks
from spore.stored import Stored, require
from spore.trees.circles import wrap

MAX_CELLS = 1 << 22
MAX_AXES = 16
MAX_DENSITY_BYTES = 4 << 30  # of one call's result
POINTS = ("median", "mode", "mean")
_BLOCK_CELLS = 1 << 16  # of densities that are worked on together, in the cache
_HALF = np.array([0.5])


@dataclass(frozen=True)
class Grid(Stored, kind="grid"):
    """Equal cells between `low` and `high`, with one axis for each target.

    A density on it is an array of (rows, *shape) whose cells sum to 1 in each row.

    Parameters
    ----------
    low, high : float or one for each axis
        The outer edges, in the targets' units.
    shape : int or one for each axis
        The number of cells.
    circular : bool or one for each axis
        Whether `high` is the same place as `low`.
    """

    low: Any
    high: Any
    shape: Any
    circular: Any = False

    def __post_init__(self) -> None:
        self._set_axes(self.low, self.high, self.shape)
        require(np.isfinite(self.step).all() and (self.step > 0).all(), "a grid's high must be above its low")

    def _set_axes(self, low: Any, high: Any, shape: Any) -> None:
        fields = {"low": float, "high": float, "shape": int, "circular": bool}
        arrays = np.broadcast_arrays(*map(np.atleast_1d, (low, high, shape, self.circular)))
        for (name, kind), values in zip(fields.items(), arrays, strict=True):
            object.__setattr__(self, name, tuple(map(kind, values)))
        require(0 < len(self.shape) <= MAX_AXES, f"a grid has from 1 to {MAX_AXES} axes, one for each target")
        require(
            min(self.shape) > 0 and self.size <= MAX_CELLS,
            f"a grid of {' x '.join(map(str, self.shape))} cells is empty or over the limit of {MAX_CELLS:,}: "
            "raise cell_size, or lower the grid's shape",
        )

    @classmethod
    def covering(
        cls, y: ArrayLike, cell_size: ArrayLike | None = None, margin: ArrayLike | None = None, periods: ArrayLike = 0
    ) -> Grid:
        """A grid around the targets `y`, (rows,) or (rows, d), leaving out far outliers.

        Parameters
        ----------
        cell_size : optional
            By default there are about 256 cells for one target, 64 x 64 for two, and fewer along each axis for more.
        margin : optional
            Room beyond the targets; three cells by default.
        periods : optional
            Of circular targets, and 0 for others. Such an axis is centred on 0 if any target is negative.
        """
        targets = np.sort(np.asarray(y, float).reshape(len(np.asarray(y)), -1), axis=0)
        trim = min(1 + len(targets) // 200, (len(targets) - 1) // 8)
        inner_low, inner_high = targets[trim], targets[-1 - trim]
        reach = np.where(inner_high > inner_low, 4 * (inner_high - inner_low), np.inf)
        is_near = (targets >= inner_low - reach) & (targets <= inner_high + reach)
        low, high = targets.min(0, where=is_near, initial=np.inf), targets.max(0, where=is_near, initial=-np.inf)

        periods = np.broadcast_to(periods, low.shape)
        span = np.where(periods > 0, periods, high - low)
        n_cells = count_default_cells(len(low))
        if cell_size is None:
            step_of_constant = 1e-3 * (abs(low) + (low == 0))
            step = np.where(span > 0, np.maximum(span / n_cells, 8 * np.spacing(abs(low))), step_of_constant)
        else:
            step = np.broadcast_to(np.asarray(cell_size, float), low.shape)
            require((step > 0).all(), f"cell_size must be positive, not {cell_size!r}")
        margin = step * min(3, n_cells // 8) if margin is None else np.asarray(margin, float)
        n_with_margins = np.floor((span + 2 * margin) / step + 1e-6) + 1
        shape = np.where(periods > 0, np.maximum(np.round(span / step), 1), n_with_margins)
        width = np.where(periods > 0, periods, shape * step)
        start = np.where(periods > 0, -periods / 2 * (low < 0), (low + high) / 2 - width / 2)
        return cls(start, start + width, np.minimum(shape, 1e15), periods > 0)

    @cached_property
    def size(self) -> int:
        """The number of cells."""
        return math.prod(self.shape)

    @cached_property
    def step(self) -> np.ndarray:
        """(d,): the cells' size."""
        return (np.array(self.high) - self.low) / self.shape

    @property
    def typical_step(self) -> np.ndarray:
        """(d,): the size of the median cell, which here is that of all."""
        return self.step

    @cached_property
    def edges(self) -> tuple[np.ndarray, ...]:
        """The cells' edges along each axis."""
        return tuple(
            np.linspace(low, high, n + 1) for low, high, n in zip(self.low, self.high, self.shape, strict=True)
        )

    @cached_property
    def volumes(self) -> np.ndarray:
        """(*shape): what turns probabilities into densities per unit of the targets. An atom's width counts as 1."""
        return np.exp(self._log_volumes).reshape(self.shape)

    @cached_property
    def centres(self) -> tuple[np.ndarray, ...]:
        """The cells' centres along each axis."""
        return tuple(
            low + (np.arange(n) + 0.5) * step for low, n, step in zip(self.low, self.shape, self.step, strict=True)
        )

    @cached_property
    def points(self) -> np.ndarray:
        """(cells, d): the centre of every cell."""
        return np.stack(np.meshgrid(*self.centres, indexing="ij"), -1).reshape(self.size, -1)

    @cached_property
    def periods(self) -> np.ndarray:
        """(d,): the length of each circular axis, and 0 for the others."""
        return (np.array(self.high) - self.low) * self.circular

    @cached_property
    def _log_volumes(self) -> np.ndarray:
        return np.full(self.size, np.log(self.step).sum())

    @cached_property
    def _relative_widths(self) -> list[np.ndarray]:
        """For each axis, the cells' widths in typical steps."""
        return [np.ones(n) for n in self.shape]

    @cached_property
    def _lattice(self) -> _forest.Lattice:
        return _forest.Lattice(self.shape, self.low, self.step, self.circular)

    @property
    def _block_rows(self) -> int:
        return 1 + _BLOCK_CELLS // self.size

    def check_room(self, n_rows: int) -> None:
        """Refuse a batch of densities that would not fit in memory."""
        if 4 * n_rows * self.size > MAX_DENSITY_BYTES:
            raise ValueError(
                f"{n_rows:,} densities of {self.size:,} cells are over the limit of {MAX_DENSITY_BYTES >> 30} GB: "
                f"ask for at most {MAX_DENSITY_BYTES // (4 * self.size):,} rows at a time, or raise cell_size"
            )

    def difference(self, a: ArrayLike, b: ArrayLike) -> np.ndarray:
        """`a - b` for points (..., d), the short way round on circular axes."""
        return wrap(np.subtract(a, b), -self.periods / 2, self.periods)

    def cell_of(self, y: ArrayLike) -> np.ndarray:
        """(rows,): the flat index of the cell that holds each point, or of the nearest one."""
        places = (wrap(self._as_points(y), self.low, self.periods) - self.low) // self.step
        return np.ravel_multi_index(tuple(np.clip(places, 0, np.array(self.shape) - 1).astype(np.intp).T), self.shape)

    def contains(self, y: ArrayLike) -> np.ndarray:
        """(rows,): whether each point lies on the grid."""
        points = self._as_points(y)
        return (((points >= self.low) & (points <= self.high)) | self.circular).all(1)

    def nearest(self, y: np.ndarray) -> np.ndarray:
        """The points (..., d) nearest to `y` that a density on this grid can give."""
        return np.clip(wrap(y, self.low, self.periods), self.low, self.high)

    def gaussian(self, y: ArrayLike, width: ArrayLike) -> np.ndarray:
        """Densities of Gaussians around the points `y`, with standard deviation `width`."""
        points, widths = self._as_points(y), np.broadcast_to(width, len(self.shape))
        density = np.ones((len(points), 1), np.float32)
        for axis, (centres, period) in enumerate(zip(self.centres, self.periods, strict=True)):
            squares = (wrap(centres - points[:, axis, None], -period / 2, period) / widths[axis]) ** 2
            factor = np.exp((squares.min(1, keepdims=True) - squares) / 2) * self._relative_widths[axis]
            factor = np.where(factor > 1e-12, factor / factor.sum(1, keepdims=True), 0).astype(np.float32)
            density = (density[:, :, None] * factor[:, None, :]).reshape(len(points), density.shape[1] * len(centres))
        return density.reshape(-1, *self.shape)

    def smooth(self, density: np.ndarray, bandwidth: Any) -> np.ndarray:
        """Blur by a Gaussian whose standard deviation is `bandwidth`, and scale each row to sum to 1."""
        taps = _gaussian_taps(self, bandwidth if isinstance(bandwidth, tuple) else tuple(np.ravel(bandwidth)))
        return self._lattice.smooth(np.ascontiguousarray(density, np.float64).reshape(-1, self.size), taps)

    def point(self, density: np.ndarray, kind: str) -> np.ndarray:
        """(rows, d): the "median", "mode" or "mean"."""
        if kind not in POINTS:
            check_choice(kind, "point", POINTS)
        return getattr(self, kind)(density)

    def mode(self, density: np.ndarray) -> np.ndarray:
        """(rows, d): the highest point, refined within its cell."""
        return self._lattice.mode(density)

    def mean(self, density: np.ndarray) -> np.ndarray:
        """(rows, d): the mean, or on a circular axis the mean direction."""
        return np.stack([self._mean(self.marginal(density, axis), axis) for axis in range(len(self.shape))], 1)

    def median(self, density: np.ndarray) -> np.ndarray:
        """(rows, d): each target's own median."""
        return self._quantiles(density, _HALF)[..., 0]

    def marginal(self, density: np.ndarray, axis: int) -> np.ndarray:
        """(rows, shape[axis]): the density of one target."""
        others = tuple(1 + other for other in range(len(self.shape)) if other != axis)
        return np.reshape(density, (-1, *self.shape)).sum(others).astype(np.float64)

    def quantiles(self, density: np.ndarray, q: ArrayLike) -> np.ndarray:
        """(rows, d, len(q)), or (rows, d) for a single level. A circular axis is cut opposite to its mean."""
        result = self._quantiles(density, check_levels(q))
        return result if np.ndim(q) else result[..., 0]

    def credible_region(self, density: np.ndarray, level: float = 0.9) -> np.ndarray:
        """(rows, *shape) bool: the smallest region, in whole cells, that holds `level` of the probability."""
        check_levels(level)

        def find_region(block: np.ndarray) -> np.ndarray:
            heights = self._heights(block)
            order = np.argsort(-heights)
            held = np.cumsum(np.take_along_axis(block, order, 1), 1, dtype=np.float64)
            last = np.take_along_axis(order, (held >= level * held[:, -1:]).argmax(1)[:, None], 1)
            return heights >= np.take_along_axis(heights, last, 1)

        return in_blocks(find_region, np.reshape(density, (-1, self.size)), self._block_rows).reshape(-1, *self.shape)

    def log_likelihood(self, density: np.ndarray, y: ArrayLike) -> np.ndarray:
        """(rows,): the log of the probability density at `y`, per unit of the targets. A cell holds at least 1e-12."""
        flat, cells = np.reshape(density, (-1, self.size)), self.cell_of(y)
        mass = flat[np.arange(len(flat)), cells] * self.contains(y)
        return np.log(np.maximum(mass, 1e-12), dtype=np.float64) - self._log_volumes[cells]

    def sample(self, density: np.ndarray, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """(rows, n_samples, d): random draws."""
        rng = np.random.default_rng(random_state)

        def draw_cells(block: np.ndarray) -> np.ndarray:
            held = np.cumsum(block, 1, dtype=np.float64)
            cells = [row.searchsorted(rng.random(n_samples) * row[-1]) for row in held]
            return np.array(cells, np.intp).reshape(len(block), n_samples)

        cells = in_blocks(draw_cells, np.reshape(density, (-1, self.size)), self._block_rows)
        corners = np.stack(np.unravel_index(cells, self.shape), -1)
        return self._values(corners + rng.random(corners.shape))

    def _heights(self, density: np.ndarray) -> np.ndarray:
        """(rows, cells): in proportion to the density per unit."""
        return density

    def _values(self, places: np.ndarray) -> np.ndarray:
        """The points (..., d) that lie so many cells along each axis."""
        return self.low + places * self.step

    def _quantiles(self, density: np.ndarray, levels: np.ndarray) -> np.ndarray:
        if not any(self.circular):
            return self._lattice.quantiles(density, levels, None)
        opposite = np.nan_to_num((self.mean(density) - self.low) / self.step + np.divide(self.shape, 2)).round()
        result = self._lattice.quantiles(density, levels, (opposite % self.shape * self.circular).astype(np.int64))
        return wrap(result, np.array(self.low)[:, None], self.periods[:, None])

    def _as_points(self, y: ArrayLike) -> np.ndarray:
        return np.asarray(y, float).reshape(-1, len(self.shape))

    def _mean(self, marginal: np.ndarray, axis: int) -> np.ndarray:
        if not self.circular[axis]:
            return (marginal * self.centres[axis]).sum(1) / marginal.sum(1)
        period = self.periods[axis]
        direction = np.angle((marginal * np.exp(2j * np.pi * self.centres[axis] / period)).sum(1))
        return wrap(direction * period / (2 * np.pi), self.low[axis], period)


def count_default_cells(n_axes: int) -> int:
    """Along each axis."""
    return min(256, max(1, int(4096 ** (1 / n_axes))))


def check_levels(q: ArrayLike) -> np.ndarray:
    levels = np.array(q, float, ndmin=1)
    if levels.ndim != 1 or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(f"probability levels must be from 0 to 1, not {q!r}")
    return levels


@functools.lru_cache(maxsize=64)
def _gaussian_taps(grid: Grid, bandwidth: tuple[float, ...]) -> np.ndarray:
    """(d, odd length): each axis's kernel, to four standard deviations."""
    widths = np.array(bandwidth, float) / grid.step
    require(np.isfinite(widths).all() and (widths >= 0).all(), f"bandwidth must not be negative, but is {bandwidth}")
    radius = int(min(4 * widths.max(), max(grid.shape)))
    distances = np.arange(-radius, radius + 1) / np.maximum(widths, 1e-9)[:, None]
    return np.where(abs(distances) <= 4, np.exp(-(distances**2) / 2), 0).astype(np.float32)
