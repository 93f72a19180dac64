"""Taking sparse rows through trees: a few at a time, written out in only the columns that the trees test."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from spore.columns import Columns
from spore.sparse import SparseRows
from spore.trees.structure import Trees

_BLOCK_CELLS = 1 << 20


def drop_unused_features(trees: Trees) -> tuple[Trees, np.ndarray]:
    """The same trees on the columns that they use, and each old column's new place. The unused share the last one."""
    oblique = trees.oblique
    used = np.union1d(trees.feature[trees.feature >= 0], oblique.subsets if oblique else np.empty(0, int))
    places = np.full(trees.columns.count, len(used), np.int32)
    places[used] = np.arange(len(used))
    kept = np.append(used, 0)
    if oblique is not None:
        oblique = replace(
            oblique, subsets=places[oblique.subsets], centres=oblique.centres[kept], scales=oblique.scales[kept]
        )
    narrow = replace(
        trees,
        feature=np.where(trees.feature < 0, trees.feature, places[trees.feature]),
        columns=Columns(len(kept)),
        offsets=trees.offsets[kept],
        factors=trees.factors[kept],
        oblique=oblique,
    )
    return narrow, places


def walk_sparse(
    walk: Callable[[np.ndarray], np.ndarray], narrow: Trees, places: np.ndarray, X: SparseRows
) -> np.ndarray:
    """`walk` of X, as the `narrow` trees read it."""
    starts, width = X.matrix.indptr, narrow.columns.count
    size = max(1, min(len(X), _BLOCK_CELLS // width))
    block = np.zeros((size, width), np.float64 if narrow.is_shifted else np.float32)
    cells = (np.arange(len(X)) % size * width).repeat(np.diff(starts)) + places[X.matrix.indices]
    results = []
    for first in range(0, max(len(X), 1), size):
        entries = slice(starts[first], starts[min(first + size, len(X))])
        block.put(cells[entries], X.matrix.data[entries])
        results.append(walk(block[: len(X) - first]))
        block.put(cells[entries], 0)  # far less than clearing the block
    return np.concatenate(results)
