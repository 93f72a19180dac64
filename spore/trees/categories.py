"""Splits that test whether a value is in a set of categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spore.checks import all_within, is_array
from spore.stored import Stored, require

MAX_CATEGORIES = 2**24  # float32 holds every whole number below this
_SPACING = 2 * MAX_CATEGORIES


@dataclass(frozen=True, eq=False)
class Categories(Stored, kind="categories"):
    """A row goes right if the whole part of its value is in the split's set. Any other number goes left.

    Attributes
    ----------
    splits : (sets,) int32
        The splits that have a set, ascending. Their thresholds are 0.
    sizes : (sets,) int32
        Each set's number of members.
    members : int32
        Those of each set in turn, ascending.
    """

    splits: np.ndarray
    sizes: np.ndarray
    members: np.ndarray

    def __post_init__(self) -> None:
        require(is_array(self.splits, np.int32, None) and (np.diff(self.splits) > 0).all(), "bad categorical splits")
        require(
            is_array(self.sizes, np.int32, len(self.splits))
            and all_within(self.sizes, 0, MAX_CATEGORIES + 1)
            and is_array(self.members, np.int32, int(self.sizes.sum(dtype=np.int64)))
            and all_within(self.members, 0, MAX_CATEGORIES)
            and (np.diff(self._keys()) > 0).all(),
            "bad sets of categories",
        )

    @classmethod
    def of(cls, splits: np.ndarray, sets: Sequence[np.ndarray]) -> Categories:
        """From each split's categories, as whole numbers in any order."""
        members = np.concatenate(sets).astype(np.int64)
        require(all_within(members, 0, MAX_CATEGORIES), f"categories must be from 0 to {MAX_CATEGORIES - 1:,}")
        numbers = np.arange(len(sets)).repeat(list(map(len, sets)))
        numbers, members = np.divmod(np.unique(numbers * _SPACING + members), _SPACING)
        sizes = np.bincount(numbers, minlength=len(sets))
        return cls(splits.astype(np.int32), sizes.astype(np.int32), members.astype(np.int32))

    @cached_property
    def _first_member(self) -> np.ndarray:
        return np.cumsum(self.sizes, dtype=np.int64) - self.sizes

    def _keys(self) -> np.ndarray:
        """A number for each member, which orders them by their sets first."""
        return (np.arange(len(self.sizes)) * _SPACING).repeat(self.sizes) + self.members

    def set_of(self, split: int) -> np.ndarray | None:
        """The categories that go right at a split, ascending, or None if it has no set."""
        number = np.searchsorted(self.splits, split)
        if number == len(self.splits) or self.splits[number] != split:
            return None
        return self.members[self._first_member[number] :][: self.sizes[number]]

    def boundaries(self, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At some splits, each category that goes another way than the one before it. Returns both, in order."""
        keys = self._keys()[np.isin(self.splits, splits).repeat(self.sizes)]
        numbers, categories = np.divmod(np.setxor1d(keys, keys + 1, assume_unique=True), _SPACING)
        return self.splits[numbers], categories
