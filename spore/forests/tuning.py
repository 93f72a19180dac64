"""Choosing a density forest's settings, by the CRPS that a few trial trees reach out of bag."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from spore import _forest
from spore.trees.circles import wrap
from spore.trees.leaves import LeafLists

N_TRIAL_TREES = 16
MAX_TRIAL_ROWS = 20_000
_MARGIN = 0.025  # a smaller lead in CRPS may be chance

Settings = dict[str, Any]

_NAMES = ("criterion", "max_features", "min_samples_leaf", "min_samples_split", "split")
_FINE, _FINEST = ("variance", 0.5, 1, 5, "axis"), ("variance", 1.0, 1, 2, "axis")
_COARSE, _COARSEST = ("gaussian", 0.5, 4, 2, "axis"), ("gaussian", 0.5, 15, 2, "axis")
_OBLIQUE = ("variance", 1 / 3, 2, 8, "oblique")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def with_settings(forest: Any, **settings: Any) -> Any:
    """A copy of the forest's parameters, with these in their place."""
    changed = copy.copy(forest)
    vars(changed).update(settings)
    return changed


def choose_settings(forest: Any, criterion: Any, try_settings: Callable[[Settings], np.ndarray]) -> Settings:
    """Values for the parameters that are "auto", and for the criterion if it is None. The others stay as they are.

    `try_settings` gives losses whose geometric mean counts, so that their units do not.
    """

    def complete(values: tuple[Any, ...]) -> Settings:
        settings = dict(zip(_NAMES, values, strict=True))
        given = {name: getattr(forest, name) for name in _NAMES[1:] if not is_auto(getattr(forest, name))}
        return settings | given | ({} if criterion is None else {"criterion": criterion})

    if not (is_auto(forest.max_features) or is_auto(forest.min_samples_leaf)):
        return complete(("gaussian", None, None, 2, "axis"))
    tried: list[Settings] = []
    losses: list[float] = []

    def loss(values: tuple[Any, ...]) -> float:
        settings = complete(values)
        if settings not in tried:
            tried.append(settings)
            losses.append(np.log(np.maximum(try_settings(settings), 1e-300)).mean())
        return losses[tried.index(settings)]

    lead = loss(_FINE) - loss(_COARSE)
    is_noisy, is_quiet = lead > _MARGIN, lead < -_MARGIN  # where that is clear, trials of the other kind are saved
    best = min([_FINE, _FINEST] * (not is_noisy) + [_COARSE, _COARSEST] * (not is_quiet), key=loss)
    if not is_noisy and loss(_OBLIQUE) < loss(best) - _MARGIN:
        best = _OBLIQUE
    return complete(best)


def out_of_bag_crps(
    lists: LeafLists, leaves: np.ndarray, y: np.ndarray, weights: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """The CRPS of endless trees like these, whose `lists` hold rows of `y`, and in which `y` reaches `leaves`.

    It is `E|a - y| - E|a - b| / 2` for draws a and b. Taking those from different trees removes the cost of having few.
    There is one figure for each target, and one for its ranks, since in a long tail a few rows decide the first.
    """
    n_votes = (leaves >= 0).sum(1)
    rows = np.flatnonzero(n_votes > 1)
    if not len(rows):
        return np.ones(1)
    leaves, n_votes = -np.sort(-leaves[rows])[:, : n_votes.max()], n_votes[rows, None]
    fractions = _forest.random_fractions(0, leaves.size).reshape(leaves.shape)
    drawn = lists.items[(np.cumsum(lists.sizes) - lists.sizes)[leaves] + (lists.sizes[leaves] * fractions).astype(int)]
    votes = (leaves >= 0) * weights[rows, None] / n_votes
    # Among ordered draws, the sum of the distances between all pairs is linear in them.
    signs = (2 * np.arange(leaves.shape[1]) + 1 - n_votes) / (n_votes - 1)

    def crps(values: np.ndarray, period: float = 0) -> float:
        errors = values[drawn] - values[rows, None]
        errors = wrap(errors, -period / 2, period) if period else errors
        errors = np.sort(np.where(leaves >= 0, errors, errors.max()))
        return (votes * (np.abs(errors) - signs * errors)).sum()

    ranks = (np.sort(column).searchsorted(column) for column in y.T[periods == 0])
    return np.array([*map(crps, y.T, periods), *map(crps, ranks)])
