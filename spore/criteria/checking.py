"""Finding the usual mistakes in a user's criterion."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.criteria.base import Criterion, Targets, checked_estimate
from spore.criteria.built_in import Mixed, as_criterion
from spore.criteria.native_gains import call_native
from spore.criteria.objectives import Gain, checked_statistics
from spore.stored import require


def check_criterion(criterion: Criterion, y: Any = None, labels: Any = None, extras: Any = None) -> None:
    """Try a criterion on sample splits, and raise a ValueError that says what is wrong with it.

    It looks for wrong shapes, NaN, gains that depend on the other candidates, a reward for a split that changes
    nothing, and a gain that is never positive; and likewise at `estimate` and `relabel`.

    Parameters
    ----------
    y, labels, extras : optional
        A sample of the data that the criterion is meant for, as for `fit`. By default, small counts and three classes.

    Examples
    --------
    >>> class WrongSign(Criterion):
    ...     def impurity(self, mean):
    ...         return mean[:, 0] ** 2
    >>> check_criterion(WrongSign())
    Traceback (most recent call last):
    ValueError: WrongSign gives no split a positive gain: is its sign the wrong way round?
    """
    rng = np.random.default_rng(0)
    n_rows = next((len(given) for given in (y, labels) if given is not None), 200)
    if y is None and labels is None and extras is not None:
        n_rows = len(next(iter(extras.values())) if isinstance(extras, dict) else extras)
    y = rng.poisson(2, n_rows) if y is None else y
    labels = rng.integers(3, size=n_rows) if labels is None else np.unique(labels, return_inverse=True)[1]
    targets = Targets(np.asarray(y, float).reshape(n_rows, -1), labels.astype(np.int32), extras)
    criterion = as_criterion(criterion)
    for part in criterion.parts if isinstance(criterion, Mixed) else [criterion]:
        statistics = checked_statistics(part, targets)
        _check_estimate(part, statistics, rng)
        _check_relabel(Gain(part), statistics, rng)
        _check_gain(part, Gain(part).root_labels(statistics), rng)


def _check_estimate(criterion: Criterion, statistics: np.ndarray, rng: np.random.Generator) -> None:
    name, weights = type(criterion).__name__, rng.exponential(size=(statistics.shape[1] + 3, len(statistics)))
    means = weights @ statistics / weights.sum(1, keepdims=True)
    with np.errstate(all="ignore"):
        together, alone = checked_estimate(criterion, means.copy()), checked_estimate(criterion, means[-1:].copy())
    require(np.isfinite(together).all(), f"{name}.estimate gives NaN or infinity for a mean of all rows")
    require(
        _agree(together[-1:], alone),
        f"{name}.estimate of one mean depends on the others, or on an earlier call: reduce along axis 1 only",
    )


def _check_relabel(gain: Gain, statistics: np.ndarray, rng: np.random.Generator) -> None:
    labels, rows = gain.root_labels(statistics), rng.permutation(len(statistics)).astype(np.int32)
    if not gain.relabels or len(rows) < 3:
        return
    require(
        np.ptp(labels, 0).any(), f"{type(gain.criterion).__name__}.relabel gives all of a node's rows the same label"
    )
    sizes, weights = np.array([len(rows) // 3, len(rows) - len(rows) // 3], np.int32), np.ones(len(rows))
    together = gain.relabel(statistics, labels.shape[1], sizes, rows, weights)
    require(
        _agree(together[sizes[0] :], gain.relabel(statistics, labels.shape[1], sizes[1:], rows[sizes[0] :], weights)),
        f"{type(gain.criterion).__name__}.relabel of one node depends on the other nodes' rows, or on an earlier call: "
        "take a node's averages from node.mean",
    )


def _agree(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, 1e-6, 1e-9 * np.abs(first).max())


def _check_gain(criterion: Criterion, statistics: np.ndarray, rng: np.random.Generator) -> None:
    name = type(criterion).__name__
    # The candidates are all prefixes of the rows: in a random order, and sorted by each statistic for high gains.
    rows = np.column_stack([np.ones(len(statistics)), statistics])
    orders = [rng.permutation(len(rows)), *(np.argsort(column, kind="stable") for column in statistics.T[:8])]
    left = np.vstack([np.cumsum(rows[order], 0)[:-1] for order in orders]).T
    total = rows.sum(0)[:, None]
    gains = _gains(criterion, left, total - left)
    require(
        not (np.isnan(gains) | np.isposinf(gains)).any(),
        f"{name} gives NaN or infinity for some splits, as a side with one row, one class or only zeros can cause: "
        "guard its logarithms and divisions",
    )
    require(gains.max() > 0, f"{name} gives no split a positive gain: is its sign the wrong way round?")
    tolerance = 1e-6 * gains.max()
    half = len(gains) // 2
    require(
        np.allclose(_gains(criterion, left[:, half:], total - left[:, half:]), gains[half:], atol=tolerance),
        f"{name}'s gain for a candidate depends on the others, or on an earlier call: reduce along axis 1 only",
    )
    shares = np.array([0.1, 0.5, 0.8])
    require(
        _gains(criterion, total * shares, total * (1 - shares)).max() <= tolerance,
        f"{name} rewards a useless split, whose sides have the same means as their parent: that must gain at most 0",
    )


def _gains(criterion: Criterion, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """The gains of candidates with one parent, computed as the engine would compute them."""
    gain = Gain(criterion).resolve()
    with np.errstate(all="ignore"):
        return gain(left, right, np.array([left.shape[1]])) if callable(gain) else call_native(gain, left, right)
