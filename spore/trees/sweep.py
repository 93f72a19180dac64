"""Compiling trees for the sweep, in which a vector of rows passes every split near a root.

Each row carries a byte: the label that it would end with if it went left from now on. A split is a *test*: rows that
have its label, and a rank above its cut, change to the label of its right child. Parents are tested before their
children, so the last label is the right one. A set of categories is a test at each of its boundaries, which send rows
right and back again in turn. In an *oblivious* tree all splits of a level are equal, so one test for all labels stands
for them.

A test costs little, but every row pays for every split, so a level costs twice as much as the one above it. Each tree
is swept down to the level where the keyed walk becomes cheaper, or whole.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from spore import _forest
from spore.trees.layout import (
    DESCENT_STEP,
    KEYED_STEP,
    KEYED_WALK,
    OPERATION,
    FirstNodes,
    WalkPlan,
    choose_columns,
    places_in_runs,
)
from spore.trees.structure import Trees

_LABELS = 256
_TEST = 3 * OPERATION
_LONE_TEST = 7.0  # on only two vectors, which wait for the test before


class Tests(NamedTuple):
    column: np.ndarray
    cut: np.ndarray
    label: np.ndarray
    change: np.ndarray
    # Of each tree:
    count: np.ndarray  # type: ignore[assignment]
    start: np.ndarray  # the root's label
    is_oblivious: np.ndarray


def plan_sweep(trees: Trees, walks: np.ndarray, knows_missing: bool) -> WalkPlan | None:
    """The sweep for trees whose keyed walks take about `walks` steps."""
    first = FirstNodes(trees, _LABELS - 1)
    owners, thresholds = _comparisons(trees, first.splits[first.exists])
    counts = np.bincount(np.searchsorted(first.splits[first.exists], owners), minlength=first.exists.sum())
    n_tests: np.ndarray = np.zeros(first.exists.shape, np.int64)
    n_tests[first.exists] = counts
    split = np.arange(first.exists.shape[1])
    first_of_level = (1 << np.frexp(split + 1)[1] - 1) - 1  # if the tree is complete
    is_oblivious = _are_oblivious(trees, first, first_of_level)
    n_tests[is_oblivious[:, None] & (first_of_level != split)] = 0

    step = KEYED_STEP if trees.categories is None else DESCENT_STEP
    n_swept, depths, costs = _choose_crossings(trees, first, n_tests, step * walks, step)
    n_tests[split >= n_swept[:, None]] = 0
    if not n_tests.any():
        return None
    is_whole = n_swept == trees.sizes
    labels = _label_nodes(first, n_swept, is_whole)
    tree, split = (np.repeat(index.ravel(), n_tests.ravel()) for index in np.indices(n_tests.shape))
    chosen = np.repeat(n_tests[first.exists] > 0, counts)
    is_return = places_in_runs(counts)[chosen] % 2
    before, after = labels[tree, 2 * split + 1 + is_return], labels[tree, 2 * split + 2 - is_return]
    columns, column, cut = choose_columns(trees, owners[chosen], thresholds[chosen], knows_missing)

    tests = Tests(column, cut, before, after - before, n_tests.sum(1), labels[:, 0], is_oblivious)
    spared = (step * walks + KEYED_WALK - costs).sum() + _TEST * len(column)
    call = _LONE_TEST * len(column) + 2 * _forest.VECTOR_BYTES * columns.cost
    saving = spared - _TEST * len(column) - columns.cost
    return WalkPlan(_forest.Sweep, columns, tests, depths, is_whole, saving, call / spared)


def _comparisons(trees: Trees, splits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What some splits come to: each comparison's split and threshold. A set of categories makes several."""
    if (categories := trees.categories) is None:
        return splits, trees.threshold[splits]
    with_sets, boundaries = categories.boundaries(splits)
    plain = np.setdiff1d(splits, categories.splits)
    # NaN ranks above every threshold where it goes right, so a set's last test sends it there.
    with_missing = categories.splits[trees.missing_right[categories.splits]]
    owners = np.concatenate([plain, with_sets, with_missing])
    thresholds = np.concatenate([
        trees.threshold[plain],
        np.nextafter(boundaries.astype(np.float32), np.float32(-1)),
        np.full(len(with_missing), np.inf, np.float32),
    ])  # fmt: skip
    order = np.argsort(owners, kind="stable")
    order = order[np.isin(owners[order], splits)]
    return owners[order], thresholds[order]


def _are_oblivious(trees: Trees, first: FirstNodes, first_of_level: np.ndarray) -> np.ndarray:
    fits = first.is_split[:, : len(first_of_level)].copy()
    for field in (trees.feature, trees.threshold, trees.missing_right):
        fits &= field[first.splits] == field[first.splits[:, first_of_level]]
    is_complete = (trees.sizes & (trees.sizes + 1) == 0) & (trees.categories is None)
    return (fits | ~first.exists).all(1) & is_complete


def _label_nodes(first: FirstNodes, n_swept: np.ndarray, is_whole: np.ndarray) -> np.ndarray:
    """(trees, nodes): each node's label, if each tree's first `n_swept` splits are swept."""
    node, before = np.arange(first.is_split.shape[1]), first.splits_before[:, :-1]
    leftmost = np.where(first.is_split & (before < n_swept[:, None]), 2 * before + 1, node)
    for _ in range(_LABELS.bit_length() - 1):  # each round doubles the levels that have been followed
        leftmost = np.take_along_axis(leftmost, leftmost, 1)
    return leftmost - is_whole[:, None] * np.take_along_axis(before, leftmost, 1)


def _choose_crossings(
    trees: Trees, first: FirstNodes, n_tests: np.ndarray, walks: np.ndarray, step: float
) -> tuple[np.ndarray, ...]:
    """For each tree, the splits and the levels that are best swept, and what a row then costs."""
    tree = np.arange(len(trees))
    sweeps = _TEST * np.pad(np.cumsum(n_tests, 1), ((0, 0), (1, 0)))
    counts = [np.zeros(len(trees), np.int64)]
    for _ in range(_LABELS.bit_length()):
        counts.append(first.splits_before[tree, np.minimum(2 * counts[-1] + 1, first.is_split.shape[1])])
    n_swept = np.minimum([*counts, trees.sizes], n_tests.shape[1])
    rest = np.maximum(walks - step * np.arange(len(n_swept))[:, None], 0) + KEYED_WALK
    rest[2 * n_swept >= _LABELS] = np.inf
    rest[-1] = np.where(trees.sizes < _LABELS, 0, np.inf)
    costs = sweeps[tree, n_swept] + rest
    depth = costs.argmin(0)
    return n_swept[depth, tree], depth, costs[depth, tree]
