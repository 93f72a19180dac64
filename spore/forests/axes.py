"""Cutting one target's range into cells that respect its bounds, skew, repeated values and whole numbers."""

from __future__ import annotations

from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

_FEW = 8  # rows: a value repeated this often is no accident, and as many show how fast a tail thins out
_CROWDED = 6  # times its even share of the rows. The fullest cell of a Gaussian has about 3
_COMMON = 0.05  # of the rows
_DISCRETE = 16  # a target with no more values than this takes no others


class Axis(NamedTuple):
    """One axis of an `UnevenGrid`, and whether a plain `Grid` could hold it."""

    edges: tuple[float, ...]
    atoms: tuple[int, ...]
    is_whole: bool
    is_even: bool


def fit_axis(targets: np.ndarray, n_cells: int, period: float = 0) -> Axis:
    """About `n_cells` cells for these targets. A circular axis is centred on 0 if any target is negative."""
    if period:
        return Axis(
            tuple((np.linspace(0, period, n_cells + 1) - period / 2 * (targets.min() < 0)).tolist()), (), False, True
        )
    ordered = np.sort(targets)
    is_whole = bool((ordered == np.round(ordered)).all() and np.abs(ordered).max() < 2**51)
    atoms = _find_atoms(ordered, n_cells, is_whole)
    rest = ordered[~np.isin(ordered, atoms)]
    edges, is_even = np.empty(0), False
    if len(rest):
        (low, high), (rest_low, rest_high) = _find_ends(ordered), _find_ends(rest)
        low, high = max(low, rest_low) - is_whole / 2, min(high, rest_high) + is_whole / 2
        edges = np.linspace(low, high, n_cells + 1)
        is_even = bool(np.diff(edges).all()) and (not _is_crowded(rest, edges) or (is_whole and high - low <= n_cells))
        if not is_even:
            edges = np.clip([low, high, *_cut_by_rank(rest, n_cells), *_fence_gaps(rest, n_cells)], low, high)
    if is_whole:
        edges = np.unique([*np.floor(edges) + 0.5, *atoms - 0.5, *atoms + 0.5])
        cells = edges.searchsorted(atoms) - 1
    else:
        edges = np.sort([*np.union1d(edges, atoms), *atoms])
        cells = edges.searchsorted(atoms)
    return Axis(tuple(edges.tolist()), tuple(cells.tolist()), is_whole, is_even and not is_whole and not len(atoms))


def _find_atoms(ordered: np.ndarray, n_cells: int, is_whole: bool) -> np.ndarray:
    """The values that are far more common than those beside them, or that are the only one."""
    values, counts = np.unique(ordered, return_counts=True)
    if len(values) == 1:
        return values
    is_adjacent = np.diff(values) == 1 if is_whole else len(values) > _DISCRETE
    beside = np.maximum(np.append(counts[1:] * is_adjacent, 0), np.append(0, counts[:-1] * is_adjacent))
    # Rounding heaps rows on many values, which smoothing should even out. A bound or a 0 means more.
    is_special = np.isin(values, [values[0], 0, values[-1]]) | (len(values) <= _DISCRETE)
    is_common = (counts >= _FEW) & (is_special | (counts >= _COMMON * len(ordered)))
    found = np.flatnonzero(is_common & (counts > 2 * beside))
    return np.sort(values[found[np.argsort(-counts[found], kind="stable")[: n_cells // 4]]])


def _find_ends(ordered: np.ndarray) -> tuple[float, float]:
    """Room for new targets, as far out as the last few span, but only to the roundest number within that.

    Bounds are round numbers, such as 0, 1 and 100, or else many rows lie on them, and then the last few span nothing.
    """
    few = min(_FEW, len(ordered)) - 1
    low, high = float(ordered[0]), float(ordered[-1])
    return 0 - _roundest(-low, float(ordered[few]) - low), _roundest(high, high - float(ordered[-1 - few]))


def _roundest(start: float, reach: float) -> float:
    """The number with the fewest digits from `start` to `start + reach`."""
    if start <= 0 <= start + reach:
        return 0.0
    rounded = (float(Context(digits, ROUND_CEILING).create_decimal(repr(start))) for digits in range(1, 18))
    return next(number for number in rounded if number - start <= reach)


def _is_crowded(ordered: np.ndarray, edges: np.ndarray) -> bool:
    fullest = np.diff([0, *ordered.searchsorted(edges[1:-1]), len(ordered)]).max()
    return len(edges) > 3 and fullest > _FEW + len(ordered) * min(_CROWDED / (len(edges) - 1), 0.9)


def _cut_by_rank(ordered: np.ndarray, n_cells: int) -> np.ndarray:
    """Edges between values, at quantiles that lie closer in the tails: even in the arcsine, as in a t-digest."""
    levels = np.sin(np.arange(1, n_cells) * np.pi / (2 * n_cells)) ** 2
    firsts = ordered.searchsorted(ordered[(levels * len(ordered)).astype(int)])
    firsts = firsts[firsts > 0]
    return (ordered[firsts - 1] + ordered[firsts]) / 2


def _fence_gaps(ordered: np.ndarray, n_cells: int) -> np.ndarray:
    """Edges on both sides of each wide gap, as between clusters or before an outlier, so that no cell spans it."""
    values = np.unique(ordered)
    count = _FEW + len(values) // n_cells
    if len(values) <= count:
        return np.empty(0)
    spans = np.pad(values[count:] - values[:-count], count, constant_values=np.inf)
    reach, gaps = np.minimum(spans[: len(values) - 1], spans[count + 1 :]), np.diff(values)
    wide = np.flatnonzero(gaps > 4 * reach)
    wide = wide[np.argsort(reach[wide] / gaps[wide], kind="stable")[: n_cells // 16]]
    return np.concatenate([values[wide] + reach[wide] / 2, values[wide + 1] - reach[wide] / 2])
