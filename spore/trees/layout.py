"""Compiling trees for the byte walk, which takes a vector of rows down a tree at once.

A *column* is a feature with up to 255 of its thresholds. A row's *rank* in it, the number of those thresholds below
its value, fits a byte, and decides every split that uses one of them exactly as the float comparison would.

The top levels of each tree are padded to a complete tree. A row's *position* there has bit l set if it went right at
level l. A level has two byte tables by position: the *slot*, which picks among the columns that the level uses, and
the *cut*, the highest rank that goes left. `exits` says what each final position has reached.
"""

from __future__ import annotations

import numpy as np

from spore import _forest
from spore.trees.structure import Trees

MIN_BATCH = 32  # rows; fewer are walked one by one
MAX_LEVELS = 10
_MIN_TABLE = 128
_COLUMN_SIZE = 255


def compile_byte_layout(trees: Trees, knows_missing: bool) -> _forest.ByteLayout | None:
    """The byte walk's tables, or None where plain walks are faster.

    With `knows_missing`, splits that send NaN different ways use different columns, which makes the walk slower.
    """
    if _forest.VECTOR_BYTES < 32 or trees.oblique is not None:
        return None
    levels = _top_levels(trees)
    n_features = len(trees.offsets)
    if 4 * len(trees) * len(levels) < n_features or not levels:  # ranking the features would take longer than walking
        return None

    used = np.zeros(len(trees.feature) + 1, bool)
    for nodes in levels:
        used[np.maximum(nodes, -1)] = True
    splits = np.flatnonzero(used[:-1])
    sources = 2 * trees.feature[splits].astype(np.int64) + (trees.missing_right[splits] & knows_missing)
    column_sources, counts, thresholds, columns, ranks = _choose_columns(sources, trees.threshold[splits])

    # A leaf above the last level stays where it is: no rank is above its cut. It takes the tables' last entry.
    column_of, cut_of = np.full(len(used), len(counts), np.int32), np.full(len(used), 127, np.int8)
    column_of[splits], cut_of[splits] = columns, ranks - 128
    tables, level_columns = [], []
    for nodes in levels:
        slots, distinct = _number_within_rows(column_of[np.maximum(nodes, -1)], len(counts))
        if slots.max() > 255:
            break
        padding = ((0, 0), (0, max(0, _MIN_TABLE - nodes.shape[1])))
        tables += [np.pad(slots.astype(np.int8), padding), np.pad(cut_of[np.maximum(nodes, -1)], padding)]
        level_columns.append(distinct)
    listed = np.hstack(level_columns)
    exits = _next_level(trees, levels[len(level_columns) - 1])
    return _forest.ByteLayout(
        first_column=np.searchsorted(column_sources // 2, np.arange(n_features + 1)).astype(np.int32),
        missing_right=column_sources % 2 == 1,
        thresholds=thresholds,
        threshold_counts=counts,
        tables=np.hstack(tables),
        level_counts=np.column_stack([(distinct >= 0).sum(1) for distinct in level_columns]),
        level_columns=listed[listed >= 0],
        exits=exits,
        tile=_choose_tile(n_features, len(counts), is_whole=exits.max() < 0),
        knows_missing=knows_missing,
    )


def _next_level(trees: Trees, nodes: np.ndarray) -> np.ndarray:
    splits = np.maximum(nodes, 0)
    return np.hstack([np.where(nodes >= 0, trees.children[splits, side], nodes) for side in (0, 1)])


def _top_levels(trees: Trees) -> list[np.ndarray]:
    """The node at each position, (trees, 2**level), for each level."""
    levels: list[np.ndarray] = []
    nodes = trees.roots[:, None]
    while len(levels) < MAX_LEVELS and (nodes >= 0).any():
        levels.append(nodes)
        nodes = _next_level(trees, nodes)
    return levels


def _choose_columns(sources: np.ndarray, thresholds: np.ndarray) -> tuple[np.ndarray, ...]:
    """Share the splits, given in tree order, out among columns.

    Returns
    -------
    sources, counts : (columns,)
        What each column reads, in ascending order, and its number of thresholds.
    thresholds
        Those of each column in turn, ascending.
    columns, ranks : (splits,)
        Each split's column, and its threshold's place in it.
    """
    values, value_of = np.unique(thresholds, return_inverse=True)
    pairs, pair_of = np.unique(sources * len(values) + value_of, return_inverse=True)
    pair_sources = pairs // len(values)
    # A feature with few thresholds is cut up by value. One with many is cut up by tree, so a tree reads few columns.
    by_value = _place_among_equals(pair_sources)[pair_of]
    by_tree = _place_among_equals(sources)
    has_few = np.bincount(pair_sources)[sources] <= 2 * _COLUMN_SIZE
    part = np.where(has_few, by_value, by_tree) // _COLUMN_SIZE
    n_parts = np.zeros(sources.max() + 1, np.int64)
    np.maximum.at(n_parts, sources, part + 1)
    columns = (np.cumsum(n_parts) - n_parts)[sources] + part

    entries, entry_of = np.unique(columns * len(values) + value_of, return_inverse=True)
    entry_columns = entries // len(values)
    return (
        np.repeat(np.arange(len(n_parts)), n_parts),
        np.bincount(entry_columns),
        values[entries % len(values)],
        columns,
        _place_among_equals(entry_columns)[entry_of],
    )


def _place_among_equals(keys: np.ndarray) -> np.ndarray:
    """For each key, how many equal keys come before it."""
    counts = np.bincount(keys)
    places = np.empty(len(keys), np.int64)
    places[np.argsort(keys, kind="stable")] = np.arange(len(keys)) - np.repeat(np.cumsum(counts) - counts, counts)
    return places


def _number_within_rows(columns: np.ndarray, nothing: int) -> tuple[np.ndarray, np.ndarray]:
    """Number each row's distinct columns. Returns those numbers, and the distinct columns padded with -1."""
    order = np.argsort(columns)
    ordered = np.take_along_axis(columns, order, 1)
    is_new = (np.diff(ordered, prepend=-1) > 0) & (ordered != nothing)
    slots = np.empty_like(columns)
    np.put_along_axis(slots, order, np.cumsum(is_new, 1) - 1, 1)
    return slots, np.where(is_new, ordered, -1)


def _choose_tile(n_features: int, n_columns: int, is_whole: bool) -> int:
    """Rows to take through all trees together.

    Their ranks should stay in the second-level cache. Deep trees do not fit there, so it matters more that each is
    fetched for as many rows as possible.
    """
    if is_whole:
        return 1024 if n_columns <= 512 else 512
    return int(np.clip(min(2**21 // (4 * n_features), 2**24 // n_columns) // 256, 1, 64)) * 256
