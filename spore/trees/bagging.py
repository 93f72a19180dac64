"""Which rows each tree sees."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.checks import check_choice, check_count, check_weights, number_values
from spore.stored import require

_HELD_OUT = 0.1  # the least share of the trees that leave a unit out, where out-of-bag figures are wanted
_OWN_BITS = 24  # of a tree's seed. It shares the others with the trees of its little bag
# A tree draws its bag from its seed. Its other draws take that seed with one of these bits flipped, to be independent.
_ABSENCE, _ROUNDING, _HALVING = 1, 2, 3


def draw_seeds(random_state: Any, count: int) -> list[int]:
    """One seed for each tree, from None, a whole number or a NumPy generator; or a tuple of those seeds themselves."""
    if isinstance(random_state, tuple) and len(random_state) >= count:
        return [check_count(seed, "a tree's seed", 0, 2**64 - 1) for seed in random_state[:count]]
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
            takes_part = _forest.random_fractions(seed ^ _ABSENCE, self.n_units) >= self.absences
            chances = chances * (takes_part | ~takes_part.any())
        return _forest.draw_bag(seed, self.n_units, self.n_draws, None if chances is None else np.cumsum(chances))


@dataclass(frozen=True)
class Subsample:
    """A draw without replacement. In little bags, it is from a half of the units, which a few trees share."""

    n_units: int
    n_draws: int
    in_little_bags: bool

    def counts(self, seed: int) -> np.ndarray:
        """(units,): 1 for each that is drawn."""
        if self.in_little_bags:
            half = _forest.draw_subset(seed >> _OWN_BITS, self.n_units, (self.n_units + 1) // 2)
            drawn = half[_forest.draw_subset(seed, len(half), self.n_draws)]
        else:
            drawn = _forest.draw_subset(seed, self.n_units, self.n_draws)
        return np.bincount(drawn, minlength=self.n_units)


def balancing_factors(codes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(rows,): what gives each class the same weight in all, over all outputs of `codes`, (outputs, rows)."""
    factors = np.ones(len(weights))
    for classes in codes:
        totals = np.bincount(classes, weights)
        factors *= (totals[totals > 0].mean() / np.where(totals, totals, 1))[classes]
    return factors


@dataclass(frozen=True)
class Sampler:
    """How each tree's rows follow from its seed. Without a `draw`, its bag is all of them."""

    draw: Bootstrap | Subsample | None
    is_honest: bool

    def weights(
        self, seed: int, weights: np.ndarray | None, units: np.ndarray | None, balanced: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows' weights in one tree: where it chooses splits, and where it fills leaves. See `Sampling`."""
        bag: Any = weights
        if self.draw is not None:
            counts = self.draw.counts(seed)
            bag = (counts if units is None else counts[units]).astype(np.float64)
            if weights is not None:
                # Rounding at random leaves a light row out of most bags. A small leaf would forget a mere weight.
                rounded = np.floor(weights * bag + _forest.random_fractions(seed ^ _ROUNDING, len(bag)))
                bag = rounded if rounded.any() else weights * bag
        if balanced is not None:
            bag = bag * balancing_factors(balanced, bag)
        if not self.is_honest:
            return bag, bag
        present = np.flatnonzero(bag if units is None else np.bincount(units, bag))
        if len(present) == 1:
            return bag, bag
        splits = np.zeros(len(bag), bool)
        splits[present[_forest.draw_subset(seed ^ _HALVING, len(present), len(present) // 2)]] = True
        splits = splits if units is None else splits[units]
        return bag * splits, bag * ~splits


@dataclass(frozen=True)
class Bags:
    """A record of the draws, for out-of-bag predictions.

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
    def record(cls, units: np.ndarray, seeds: list[int], draw: Bootstrap | Subsample) -> Bags:
        seen = np.zeros((-(-len(seeds) // 8), draw.n_units + 1), np.uint8)
        for tree, seed in enumerate(seeds):
            seen[tree // 8, :-1] |= (draw.counts(seed) > 0).view(np.uint8) << (7 - tree % 8)
        return cls(units, seen.T)

    def exclude(self, leaves: np.ndarray, rows: Any) -> np.ndarray:
        """The training `rows`' leaves, (rows, trees), with -1 for each tree that saw the row or its group."""
        return leaves | -np.unpackbits(self.seen[self.units[rows]], axis=1, count=leaves.shape[1]).view(np.int8)


class Sampling:
    """The rows of every tree of a forest, by the parameters of `forest`.

    As in scikit-learn, a row's weight is its chance of being drawn, and only without a draw its weight within the
    trees. `holds_out` says that out-of-bag figures are wanted whatever `oob_score` is. A `bag_size` over 1 asks for
    little bags of that many trees, if those draw at most half of the units without replacement. Each tree
    gives the classes `balanced`, (outputs, rows), the same weight in its bag. `first_seeds` are an earlier fit's.

    Attributes
    ----------
    rows : slice or (kept rows,)
        Those whose weight is not 0. All that follows is about these.
    weights : (kept rows,)
    seeds : list of int
    sampler : Sampler
    arrays : tuple
        The last arguments of `Sampler.weights`: each row's weight beyond its unit's chance, its group, and `balanced`.
    bag_size : int
    """

    def __init__(
        self,
        forest: Any,
        n_rows: int,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        holds_out: bool = False,
        bag_size: int = 1,
        balanced: np.ndarray | None = None,
        first_seeds: Sequence[int] = (),
    ) -> None:
        check_choice(forest.bootstrap, "bootstrap", (True, False))
        check_choice(forest.honest, "honest", (True, False))
        check_choice(callable(forest.oob_score) or forest.oob_score, "oob_score, if it is no function,", (True, False))
        weights = check_weights(sample_weight, n_rows)
        self.n_rows = n_rows
        self.rows: np.ndarray | slice = slice(None) if weights.all() else np.flatnonzero(weights)
        self.weights, self._units = weights[self.rows], _number_units(groups, weights)
        units = self._units[self.rows]
        unit_weights = np.bincount(units, self.weights) / np.bincount(units)

        draw: Bootstrap | Subsample | None = None
        within: np.ndarray | None = self.weights
        if forest.bootstrap:
            heaviest = 1.0 if sample_weight is None else float(np.max(np.asarray(sample_weight, float)))
            n_draws = _count_draws(forest.max_samples, len(unit_weights), heaviest * float(unit_weights.sum()))
            draw = Bootstrap.by_weight(unit_weights, n_draws, holds_out or forest.oob_score)
            within = None if groups is None or sample_weight is None else self.weights / unit_weights[units]
        elif forest.max_samples is not None:
            n_units = len(unit_weights)
            n_draws = _count_draws(forest.max_samples, n_units, 0)
            require(n_draws <= n_units, f"max_samples asks for {n_draws:,} of {n_units:,}, which needs bootstrap=True")
            draw = Subsample(n_units, n_draws, bag_size > 1 and 2 * n_draws <= n_units + 1)
            within = None if sample_weight is None else self.weights / self.weights.mean()
        require(draw or not forest.oob_score, "oob_score needs bootstrap=True, or else max_samples")
        self.sampler = Sampler(draw, forest.honest)
        self.arrays = within, None if groups is None else units, None if balanced is None else balanced[:, self.rows]

        self.seeds = draw_seeds(forest.random_state, check_count(forest.n_estimators, "n_estimators", 1))
        self.seeds[: len(first_seeds)] = first_seeds
        self.bag_size = bag_size if isinstance(draw, Subsample) and draw.in_little_bags else 1
        for tree, seed in enumerate(self.seeds):
            shared = self.seeds[tree - tree % self.bag_size] >> _OWN_BITS << _OWN_BITS
            self.seeds[tree] = shared + seed % 2**_OWN_BITS

    @cached_property
    def bags(self) -> Bags | None:
        """The record for out-of-bag predictions, or None if every tree has all rows."""
        return None if self.sampler.draw is None else Bags.record(self._units, self.seeds, self.sampler.draw)

    def drawn_rows(self, seed: int) -> np.ndarray:
        """int32: the rows in one tree's bag, ascending, each as often as it or its group was drawn."""
        rows, draw = np.arange(self.n_rows, dtype=np.int32)[self.rows], self.sampler.draw
        return rows if draw is None else rows.repeat(draw.counts(seed)[self._units[rows]])

    def tree_weights(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """As `Sampler.weights`."""
        return self.sampler.weights(seed, *self.arrays)


def _number_units(groups: ArrayLike | None, weights: np.ndarray) -> np.ndarray:
    """Number what bags draw, groups or else rows, with -1 for those of no weight."""
    units = np.arange(len(weights)) if groups is None else number_values(groups, len(weights), "groups")[1]
    is_used = np.bincount(units, weights) > 0
    return np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)[units]


def _count_draws(max_samples: Any, n_units: int, total_weight: float) -> int:
    """A float is a share of the total weight, since weights count as repeats, but never of less than the units."""
    if not isinstance(max_samples, float | np.floating):
        return check_count(n_units if max_samples is None else max_samples, "max_samples", 1)
    n_draws = max_samples * max(n_units, total_weight)
    require(
        0 < n_draws < 2**31,
        f"max_samples={max_samples} asks for {n_draws:.3g} draws, as a share of the rows' total weight, where it"
        " must be from 1 to 2**31 - 1: give their number",
    )
    return max(1, math.ceil(n_draws - 1e-9))
