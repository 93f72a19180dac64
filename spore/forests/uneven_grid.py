"""A grid whose cells follow the targets, for those that equal cells would misrepresent."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from spore import _forest
from spore.checks import all_within
from spore.forests.axes import fit_axis
from spore.forests.grid import Grid, count_default_cells
from spore.stored import require
from spore.trees.circles import wrap

_MAX_EDGES = 4096  # smoothing takes a matrix of their square
_NEIGHBOURS = 7  # cells on each side, which set how far smoothing reaches


@dataclass(frozen=True, kw_only=True)
class UnevenGrid(Grid, kind="uneven_grid"):
    """A `Grid` whose cells differ in size. Smoothing reaches as far as the cells near it are wide.

    Parameters
    ----------
    cuts : for each axis, the edges of its cells
    atoms : for each axis, cell numbers
        These hold one value that has a probability of its own, such as the 0 of a zero-inflated target. Smoothing
        neither adds to them nor takes from them. Unless the axis is of whole numbers, they have no width.
    is_whole : bool for each axis
        Whether its values are whole numbers. Its edges then lie halfway between two.
    """

    low: Any = field(init=False, metadata={"stored": False})
    high: Any = field(init=False, metadata={"stored": False})
    shape: Any = field(init=False, metadata={"stored": False})
    cuts: tuple[tuple[float, ...], ...] = field(repr=False)
    atoms: tuple[tuple[int, ...], ...] = field(repr=False)
    is_whole: tuple[bool, ...]

    def __post_init__(self) -> None:
        require(len(self.cuts) == len(self.atoms) == len(self.is_whole), "bad axes")
        for edges, atoms in zip(self.edges, self.atoms, strict=True):
            is_ordered = np.isfinite(edges).all() and all_within(np.diff(edges), 0, np.inf)
            require(is_ordered and all_within(np.array(atoms), 0, len(edges) - 1), "bad edges")
            require(len(edges) <= _MAX_EDGES, f"an uneven axis has at most {_MAX_EDGES:,} edges")
            require(np.delete(np.diff(edges), atoms).all(), "only an atom may have no width")
        self._set_axes(*zip(*((cuts[0], cuts[-1], len(cuts) - 1) for cuts in self.cuts), strict=True))

    @property
    def step(self) -> NoReturn:  # type: ignore[override]
        raise AttributeError("this grid's cells differ in size: see its `edges` and `volumes`")

    @cached_property
    def typical_step(self) -> np.ndarray:  # type: ignore[override]
        """(d,): the size of the median cell, where `bandwidth` holds as it is given."""
        return np.array([np.median(reach[reach > 0]) if reach.any() else 1.0 for reach in self._reaches])

    @cached_property
    def centres(self) -> tuple[np.ndarray, ...]:
        return tuple((edges[:-1] + edges[1:]) / 2 for edges in self.edges)

    @cached_property
    def edges(self) -> tuple[np.ndarray, ...]:
        return tuple(np.array(cuts, float) for cuts in self.cuts)

    @cached_property
    def _log_volumes(self) -> np.ndarray:
        logs = (np.log(np.where(widths > 0, widths, 1)) for widths in map(np.diff, self.edges))
        return functools.reduce(np.add.outer, logs).ravel()

    @cached_property
    def _relative_widths(self) -> list[np.ndarray]:
        """An atom counts as a typical cell, so that the targets' unit does not matter."""
        widths = zip(map(np.diff, self.edges), self.typical_step, strict=True)
        return [np.where(width > 0, width, typical) / typical for width, typical in widths]

    @cached_property
    def _reaches(self) -> list[np.ndarray]:
        """For each cell, the median width of those near it; 0 for an atom."""
        reaches = []
        for edges, atoms in zip(self.edges, self.atoms, strict=True):
            reach, spread = np.zeros(len(edges) - 1), np.delete(np.arange(len(edges) - 1), atoms)
            if len(spread):
                padded = np.pad(np.diff(edges)[spread], _NEIGHBOURS, "symmetric")
                reach[spread] = np.median(sliding_window_view(padded, 2 * _NEIGHBOURS + 1), axis=1)
            reaches.append(reach)
        return reaches

    @cached_property
    def _numbered(self) -> Grid:
        """The same cells, each of size 1."""
        return Grid(0, self.shape, self.shape, self.circular)

    def cell_of(self, y: ArrayLike) -> np.ndarray:
        points, cells = wrap(self._as_points(y), self.low, self.periods), []
        for edges, values in zip(self.edges, points.T, strict=True):
            cell = np.clip(edges.searchsorted(values, "right") - 1, 0, len(edges) - 2)
            cells.append(cell - ((cell > 0) & (edges[cell - 1] == values)))  # an atom comes before the cell it opens
        return np.ravel_multi_index(tuple(cells), self.shape)

    def smooth(self, density: np.ndarray, bandwidth: Any) -> np.ndarray:
        spreads = _spreads(self, tuple(np.broadcast_to(bandwidth, len(self.shape)).tolist()))
        smoothed = np.reshape(density, (-1, *self.shape))
        for spread in reversed(spreads):  # each round moves the last axis to the front
            rows = np.ascontiguousarray(smoothed, np.float32).reshape(-1, len(spread))
            smoothed = np.moveaxis(_forest.multiply(rows, spread)[:, : len(spread)].reshape(smoothed.shape), -1, 1)
        return self._numbered.smooth(smoothed, 0)

    def mode(self, density: np.ndarray) -> np.ndarray:
        return self._values(self._numbered.mode(self._heights(density)))

    def _quantiles(self, density: np.ndarray, levels: np.ndarray) -> np.ndarray:
        return self._values(self._numbered._quantiles(density, levels).swapaxes(1, 2)).swapaxes(1, 2)

    def _heights(self, density: np.ndarray) -> np.ndarray:
        sizes = functools.reduce(np.multiply.outer, self._relative_widths).ravel()
        return np.reshape(density, (-1, self.size)) / sizes

    def _values(self, places: np.ndarray) -> np.ndarray:
        values = [np.interp(places[..., axis], np.arange(len(edges)), edges) for axis, edges in enumerate(self.edges)]
        return self.nearest(np.stack(values, -1))

    def nearest(self, y: np.ndarray) -> np.ndarray:
        whole = np.clip(np.floor(y + 0.5), np.add(self.low, 0.5), np.subtract(self.high, 0.5))
        return np.where(self.is_whole, whole, super().nearest(y))


def fit_grid(y: np.ndarray, periods: np.ndarray) -> Grid:
    """The default grid for the targets `y`, (rows, d). Its cells are equal if such cells suit every target."""
    n_cells = count_default_cells(y.shape[1])
    axes = [fit_axis(column, n_cells, period) for column, period in zip(y.T, periods, strict=True)]
    edges, atoms, is_whole, is_even = zip(*axes, strict=True)
    if all(is_even):
        return Grid([each[0] for each in edges], [each[-1] for each in edges], n_cells, periods > 0)
    return UnevenGrid(cuts=edges, atoms=atoms, is_whole=is_whole, circular=periods > 0)


def _kernel(distances: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """A Gaussian for each row, with faint long tails: a count just past those in the leaves is rare, not impossible."""
    with np.errstate(over="ignore"):
        scores = np.minimum(np.abs(distances) / np.maximum(deviations, 1e-300)[:, None], 20)
    return (np.exp(-(scores**2) / 2) + 1e-3 * np.exp(-scores / 4)) * (scores < 20)


@functools.lru_cache(maxsize=16)
def _spreads(grid: UnevenGrid, bandwidth: tuple[float, ...]) -> list[np.ndarray]:
    """For each axis, the share of each cell's probability that goes to each cell. None of it leaves the grid."""
    require(all_within(np.array(bandwidth), 0, np.inf), f"bandwidth must not be negative, but is {bandwidth}")
    spreads = []
    for axis, (centres, reach, period) in enumerate(zip(grid.centres, grid._reaches, grid.periods, strict=True)):
        distances, deviations = centres - centres[:, None], bandwidth[axis] * reach / grid.typical_step[axis]
        if period:
            distances = wrap(distances, -period / 2, period)
        else:  # a kernel that an end cuts off would push its probability inwards
            room = np.minimum(centres - grid.low[axis], grid.high[axis] - centres)
            deviations = np.minimum(deviations, (room + reach) / 2)
        spread = _kernel(distances, deviations) * (grid._relative_widths[axis] * (reach > 0))
        spread[grid.atoms[axis], grid.atoms[axis]] = 1
        spread /= spread.sum(1, keepdims=True)
        padding = np.zeros((len(spread), max(0, 16 - len(spread))))  # `multiply` needs a vector's width
        spreads.append(np.hstack([spread, padding], dtype=np.float32))
    return spreads
