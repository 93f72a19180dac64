"""Columns that are looked up by a combination of categories, as CatBoost derives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from spore import _forest
from spore.checks import all_within, is_array
from spore.formats.foreign.cityhash import city_hash
from spore.stored import Stored, require

TESTS = ("category", "equal", "above", "above or missing")  # in the order of the engine's


class Lookup(NamedTuple):
    """One table of `Statistics`."""

    elements: list[tuple[str, int, float]]  # a test, a column and an operand
    keys: np.ndarray
    values: np.ndarray  # (keys + 1, columns)

    @classmethod
    def one_hot(cls, column: int, category: int) -> Lookup:
        """1 where a column has this category. Otherwise the element is 0, and so is its key."""
        return cls([("equal", column, category)], np.zeros(1, np.uint64), np.array([[0], [1]], np.float32))


@dataclass(frozen=True, eq=False, repr=False)
class Statistics(Stored, kind="statistics"):
    """Tables, each of which turns some *elements* of a row into a key, and the key into values.

    An element is a column's category, as its signed 32-bit hash, or a test of a column, as 0 or 1. A key starts at 0,
    and each element makes it `m * (key + m * element)` modulo 2**64, where m is 0x4906ba494954cb65.

    Attributes
    ----------
    shapes : (tables, 3) int32
        Each table's number of elements, of keys, and of values for a key. The tables follow one another.
    tests, columns : (elements,) int32
        A test is a place in `TESTS`.
    operands : (elements,) float64
    keys : uint64
    values : float32
        For each table, a row for each key, and a last one for any other key.
    """

    shapes: np.ndarray
    tests: np.ndarray
    columns: np.ndarray
    operands: np.ndarray
    keys: np.ndarray
    values: np.ndarray

    def __post_init__(self) -> None:
        require(is_array(self.shapes, np.int32, None, 3) and all_within(self.shapes, 0, 2**28), "bad statistics")
        n_elements, n_keys, widths = self.shapes.T.astype(object)
        require(
            is_array(self.tests, np.int32, n_elements.sum())
            and is_array(self.columns, np.int32, len(self.tests))
            and is_array(self.operands, np.float64, len(self.tests))
            and is_array(self.keys, np.uint64, n_keys.sum())
            and is_array(self.values, np.float32, (n_keys + 1) @ widths),
            "bad statistics",
        )

    @classmethod
    def of(cls, lookups: Sequence[Lookup]) -> Statistics:
        tests, columns, operands = zip(*(element for each in lookups for element in each.elements), strict=True)
        return cls(
            np.array([(len(each.elements), len(each.keys), each.values.shape[1]) for each in lookups], np.int32),
            np.array(list(map(TESTS.index, tests)), np.int32),
            np.array(columns, np.int32),
            np.array(operands, np.float64),
            np.concatenate([each.keys for each in lookups]),
            np.concatenate([each.values.ravel() for each in lookups], dtype=np.float32),
        )

    @property
    def width(self) -> int:
        return int(self.shapes[:, 2].sum())

    @cached_property
    def compiled(self) -> _forest.Lookups:
        return _forest.Lookups(self)


@lru_cache(1 << 16, typed=True)
def hash_category(label: Any) -> int | None:
    """CatBoost takes text and whole numbers, and hashes them as text. None for anything else."""
    if isinstance(label, int | np.integer | np.bool_) or (isinstance(label, float) and label.is_integer()):
        label = str(int(label))
    if not isinstance(label, str | bytes):
        return None
    return (city_hash(label.encode() if isinstance(label, str) else label) + 2**31) % 2**32 - 2**31
