"""Splits that test whether a value is in a set of categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore.checks import all_within, is_array
from spore.stored import Stored, require

MAX_CATEGORIES = 2**24  # float32 holds every whole number below this


@dataclass(frozen=True, eq=False)
class Categories(Stored, kind="categories"):
    """A row goes right if the whole part of its value is in the split's set. Any other number goes left.

    Attributes
    ----------
    splits : (sets,) int32
        The splits that have a set, ascending. Their thresholds are 0.
    sizes : (sets,) int32
        Each set's number of words. The sets follow one another.
    words : uint32
        Category c is in a set if bit `c % 32` of its word `c // 32` is 1.
    """

    splits: np.ndarray
    sizes: np.ndarray
    words: np.ndarray

    def __post_init__(self) -> None:
        require(is_array(self.splits, np.int32, None) and (np.diff(self.splits) > 0).all(), "bad categorical splits")
        require(
            is_array(self.sizes, np.int32, len(self.splits))
            and all_within(self.sizes, 1, MAX_CATEGORIES // 32 + 1)
            and is_array(self.words, np.uint32, int(self.sizes.sum(dtype=np.int64))),
            "bad sets of categories",
        )

    @classmethod
    def of(cls, splits: np.ndarray, sets: Sequence[np.ndarray]) -> Categories:
        """From each split's categories, as whole numbers."""
        members = np.concatenate(sets).astype(np.int64)
        require(all_within(members, 0, MAX_CATEGORIES), f"categories must be from 0 to {MAX_CATEGORIES - 1:,}")
        owner = np.repeat(np.arange(len(sets)), list(map(len, sets)))
        sizes = np.ones(len(sets), np.int32)
        np.maximum.at(sizes, owner, members // 32 + 1)
        words = np.zeros(sizes.sum(), np.uint32)
        np.bitwise_or.at(
            words, (np.cumsum(sizes) - sizes)[owner] + members // 32, (1 << members % 32).astype(np.uint32)
        )
        return cls(splits.astype(np.int32), sizes, words)

    @cached_property
    def _first_word(self) -> np.ndarray:
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    def members(self, split: int) -> np.ndarray | None:
        """The categories that go right at a split, ascending, or None if it has no set."""
        number = np.searchsorted(self.splits, split)
        if number == len(self.splits) or self.splits[number] != split:
            return None
        words = self.words[self._first_word[number] :][: self.sizes[number]]
        return np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little"))

    def boundaries(self) -> tuple[np.ndarray, np.ndarray]:
        """Each category that goes another way than the one before it: the numbers of the sets, and the categories."""
        words = np.insert(self.words, self._first_word + self.sizes, 0)  # every set ends in a word with no members
        changes = words ^ (words << 1 | np.roll(words, 1) >> 31)
        changing = np.flatnonzero(changes)
        found, bit = np.nonzero(changes[changing, None] >> np.arange(32, dtype=np.uint32) & 1)
        first = self._first_word + np.arange(len(self.sizes))
        number = np.searchsorted(first, changing[found], "right") - 1
        return number, 32 * (changing[found] - first[number]) + bit
