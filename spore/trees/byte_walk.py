"""Compiling trees for the byte walk, which takes a vector of rows down a level at once.

The head of each tree is padded to a complete tree. A row's *position* there has bit l set if it went right at level l.
A level has two byte tables by position: the *slot*, which picks among the columns that the level uses, and the cut. A
last pair of tables has the two bytes of each position's label.

A level costs as much as the columns that it uses, so the byte walk goes deeper than the sweep. It needs a permute that
reads 128 bytes, which only AVX-512 has.
"""

from __future__ import annotations

import numpy as np

from spore import _forest
from spore.trees.layout import KEYED_STEP, KEYED_WALK, OPERATION, FirstNodes, WalkPlan, choose_columns
from spore.trees.structure import Trees

_MAX_LEVELS = 10
_CHUNK = 128  # also the most columns in a level


def plan_byte_walk(trees: Trees, walks: np.ndarray, knows_missing: bool) -> WalkPlan | None:
    """The byte walk for trees whose keyed walks take about `walks` steps."""
    if _forest.VECTOR_BYTES < 64 or trees.categories is not None or trees.sizes.max() < _CHUNK:
        return None
    first = FirstNodes(trees, 2**_MAX_LEVELS - 1)
    nodes = np.zeros((len(trees), 1), np.int64)
    levels: list[np.ndarray] = []  # each has its splits by position, and -1 for a leaf
    while True:
        is_split, before = (np.take_along_axis(table, nodes, 1) for table in (first.is_split, first.splits_before))
        if len(levels) == _MAX_LEVELS or not is_split.any():
            break
        levels.append(np.where(is_split, before, -1))
        nodes = np.hstack([np.where(is_split, 2 * before + child, nodes) for child in (1, 2)])
    is_whole = is_split.sum(1) == 0
    labels = nodes - is_whole[:, None] * before

    is_used = np.arange(first.exists.shape[1]) <= np.hstack(levels).max(1, keepdims=True)
    splits = first.splits[is_used]
    columns, column, cut = choose_columns(trees, splits, trees.threshold[splits], knows_missing)
    # A leaf reads the last entry here. It stays where it is, since no rank is above its cut.
    column_of, cut_of = (np.full((len(trees), is_used.shape[1] + 1), filler) for filler in (len(columns.sizes), 127))
    column_of[:, :-1][is_used], cut_of[:, :-1][is_used] = column, cut

    pairs, listed = [], []
    for level in levels:
        slots, distinct = _number_within_rows(np.take_along_axis(column_of, level, 1), len(columns.sizes))
        if slots.max() >= _CHUNK:
            return None
        pairs.append(_in_chunks(slots, np.take_along_axis(cut_of, level, 1)))
        listed.append(distinct)
    tables = np.hstack([*pairs, _in_chunks(labels, labels >> 8)])
    counts, used = np.column_stack([(distinct >= 0).sum(1) for distinct in listed]), np.hstack(listed)

    cost = OPERATION * (5 * (counts // 4 + 2).sum() + 5 * tables.size / (2 * _CHUNK)) + columns.cost
    spared = np.where(is_whole, KEYED_STEP * walks + KEYED_WALK, KEYED_STEP * np.minimum(walks, len(levels))).sum()
    depths, least_rows = np.full(len(trees), len(levels)), 2 * _forest.VECTOR_BYTES * cost / max(spared, 1)
    return WalkPlan(
        _forest.ByteWalk, columns, (tables, counts, used[used >= 0]), depths, is_whole, spared - cost, least_rows
    )


def _in_chunks(*tables: np.ndarray) -> np.ndarray:
    """Each tree's tables as bytes, a chunk of each in turn."""
    padded = np.pad(np.array(tables).astype(np.int8), ((0, 0), (0, 0), (0, -tables[0].shape[1] % _CHUNK)))
    return np.concatenate(padded.reshape(*padded.shape[:2], -1, _CHUNK), axis=2).reshape(len(tables[0]), -1)


def _number_within_rows(columns: np.ndarray, nothing: int) -> tuple[np.ndarray, np.ndarray]:
    """Number each row's distinct columns. Returns those numbers, and the distinct columns padded with -1."""
    order = np.argsort(columns)
    ordered = np.take_along_axis(columns, order, 1)
    is_new = (np.diff(ordered, prepend=-1) > 0) & (ordered != nothing)
    slots = np.empty_like(columns)
    np.put_along_axis(slots, order, np.cumsum(is_new, 1) - 1, 1)
    return slots, np.where(is_new, ordered, -1)
