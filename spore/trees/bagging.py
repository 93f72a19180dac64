"""Which rows each tree sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore import _forest

_HELD_OUT = 0.1  # the least share of the trees that leave a unit out, where out-of-bag figures are wanted


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """One seed for each tree, from None, a whole number, or a NumPy generator."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        random_state = int.from_bytes(random_state.bytes(8), "little")
    if not (random_state is None or (isinstance(random_state, int | np.integer) and random_state >= 0)):
        raise ValueError(f"random_state must be None, a whole number from 0 or a NumPy generator, not {random_state!r}")
    return np.random.SeedSequence(random_state).generate_state(count, np.uint64).tolist()


@dataclass(frozen=True)
class Bootstrap:
    """How a tree's bag is drawn from the units, which are groups or else rows.

    Attributes
    ----------
    n_units, n_draws : int
    chances : (units,) float64 or None
        In proportion to which they are drawn, if those differ.
    absences : (units,) float64 or None
        The probability that a unit takes no part in a tree's draw.
    """

    n_units: int
    n_draws: int
    chances: np.ndarray | None = None
    absences: np.ndarray | None = None

    @classmethod
    def by_weight(cls, weights: np.ndarray, n_draws: int, holds_out: bool) -> Bootstrap:
        """With `holds_out`, a unit that every bag would draw stays out of some, whose trees can then judge it."""
        if weights.min() == weights.max():
            return cls(len(weights), n_draws)
        missed = np.exp(-n_draws * weights / weights.sum())
        absences = np.maximum(_HELD_OUT - missed, 0) / (1 - np.minimum(missed, _HELD_OUT))
        if not holds_out or not absences.any():
            return cls(len(weights), n_draws, weights)
        return cls(len(weights), n_draws, weights / (1 - absences), absences)

    def counts(self, seed: int) -> np.ndarray:
        """(units,): how often each is drawn."""
        chances: Any = self.chances
        if self.absences is not None:
            takes_part = _forest.random_fractions(seed ^ 1, self.n_units) >= self.absences
            chances = chances * (takes_part | ~takes_part.any())
        return _forest.draw_bag(seed, self.n_units, self.n_draws, None if chances is None else np.cumsum(chances))


def bag_weights(seed: int, weights: np.ndarray, units: np.ndarray | None, bootstrap: Bootstrap | None) -> np.ndarray:
    """The rows' weights in one tree. For a bootstrap, `weights` must be relative to their unit's mean."""
    if bootstrap is None:
        return weights
    counts = bootstrap.counts(seed)
    if units is None:
        return counts.astype(np.float64)
    # Rounding at random leaves a light row out of most bags. Were it only weighted, a pure leaf would forget that.
    return np.floor(weights * counts[units] + _forest.random_fractions(seed ^ 2, len(units)))


@dataclass(frozen=True)
class Bags:
    """A record of the bootstrap, for out-of-bag predictions.

    Attributes
    ----------
    units : (training rows,) int32
        Each row's unit, or -1 if no row of that unit has any weight.
    seen : (units + 1, bytes) uint8
        A bit for each tree that drew the unit. The last row is empty.
    """

    units: np.ndarray
    seen: np.ndarray

    @classmethod
    def record(cls, units: np.ndarray, seeds: list[int], bootstrap: Bootstrap) -> Bags:
        seen = np.zeros((-(-len(seeds) // 8), bootstrap.n_units + 1), np.uint8)
        for tree, seed in enumerate(seeds):
            seen[tree // 8, :-1] |= (bootstrap.counts(seed) > 0).view(np.uint8) << (7 - tree % 8)
        return cls(units, seen.T)

    def exclude(self, leaves: np.ndarray, rows: Any) -> np.ndarray:
        """The training `rows`' leaves, (rows, trees), with -1 for each tree that saw the row or its group."""
        return leaves | -np.unpackbits(self.seen[self.units[rows]], axis=1, count=leaves.shape[1]).view(np.int8)
