"""Which rows each tree sees."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from spore import _forest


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
    ends : (units,) float64 or None
        The running sum of the units' chances, if those differ.
    """

    n_units: int
    n_draws: int
    ends: np.ndarray | None = None

    def counts(self, seed: int) -> np.ndarray:
        """(units,): how often each is drawn."""
        return _forest.draw_bag(seed, self.n_units, self.n_draws, self.ends)


def bag_weights(seed: int, weights: np.ndarray, units: np.ndarray | None, bootstrap: Bootstrap | None) -> np.ndarray:
    """The rows' weights in one tree: times the number of draws of their unit."""
    if bootstrap is None:
        return weights
    counts = bootstrap.counts(seed)
    return weights * (counts if units is None else counts[units])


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
