"""Taking rows through trees, by the fastest of the engine's walks: see docs/reference/architecture.md."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from spore import _forest
from spore.sparse import SparseRows
from spore.trees.binning import refuse_infinite
from spore.trees.byte_walk import plan_byte_walk
from spore.trees.layout import WalkPlan
from spore.trees.sparse_walk import drop_unused_features, walk_sparse
from spore.trees.structure import Trees
from spore.trees.sweep import plan_sweep

FEW_ROWS = 8  # are never worth a second thread or a vector walk, so they do not wait for its tables
_MAX_KEYED_FEATURES = 8191  # a node names its key in 16 bits
_ALL_NODES = 4 << 20  # a forest of more nodes has only an eighth of them compiled, 8 bytes each
_TILE_BYTES = 256 << 10  # of rows that go through all trees together: a share of the second-level cache


class Predictor:
    """The walks that are compiled from `trees`, each when a call first needs it."""

    def __init__(self, trees: Trees) -> None:
        self.trees, splits = trees, _forest.Splits(trees)
        self.complete, self.incomplete = (Walkers(trees, splits, missing) for missing in (False, True))

    def walk(self, X: Any, sums: _forest.DenseLeaves | None = None, n_threads: int = 1) -> np.ndarray:
        """What the leaves add up to, or without `sums` the leaves' numbers, (rows, trees)."""
        if type(X) is SparseRows:
            narrow, places = self._narrow
            return walk_sparse(lambda block: narrow.walk(block, sums, n_threads), narrow.trees, places, X)
        result = self.complete.choose(len(X)).walk(X, sums, n_threads)
        if result is None:
            result = self.incomplete.choose(len(X)).walk(X, sums, n_threads)
        if result is None:
            refuse_infinite(X, self.trees.offsets, self.trees.factors, self.trees.columns)
        return result

    def walk_once(self, X: Any) -> np.ndarray:
        """The leaves of some training rows, where planning a vector walk would take longer than it saves."""
        if type(X) is SparseRows:
            return self.walk(X)
        return self.incomplete.few.walk(X, None, 1)  # type: ignore[return-value]

    @cached_property
    def _narrow(self) -> tuple[Predictor, np.ndarray]:
        trees, places = drop_unused_features(self.trees)
        return Predictor(trees), places

    def describe_kernel(self, n_rows: int) -> str:
        """How a batch of this many rows is walked."""
        return self.complete.choose(n_rows).describe()


class Walkers:
    """A walker for a few rows and one for batches. Providing for missing values makes both slower."""

    def __init__(self, trees: Trees, splits: _forest.Splits, knows_missing: bool) -> None:
        self.trees, self.splits, self.knows_missing = trees, splits, knows_missing

    def choose(self, n_rows: int) -> _forest.Walker:
        return self.batch if n_rows > FEW_ROWS and self.plan and n_rows >= self.plan.least_rows else self.few

    @cached_property
    def tops(self) -> _forest.KeyedTrees | None:
        """None where the descent does it all: it reads only the values that splits ask for."""
        trees = self.trees
        if trees.oblique is not None or trees.columns.count > min(_MAX_KEYED_FEATURES, 64 * len(trees)):
            return None
        sizes = 2 * trees.sizes.astype(np.int64) + 1
        if sizes.sum() > _ALL_NODES:
            sizes = np.minimum(sizes, np.maximum(sizes // 8, 2047))
        return _forest.KeyedTrees(trees, self.splits, sizes, self.knows_missing)

    @cached_property
    def plan(self) -> WalkPlan | None:
        """The vector walk that saves most, if any does."""
        if self.tops is None or not self.trees.sizes.any():
            return None
        plans = (make(self.trees, self.tops.depths, self.knows_missing) for make in (plan_sweep, plan_byte_walk))
        return max((plan for plan in plans if plan and plan.saving > 0), key=lambda plan: plan.saving, default=None)

    @cached_property
    def few(self) -> _forest.Walker:
        return _forest.Walker(self.trees, self.splits, self.tops, None, self._choose_tile())

    @cached_property
    def batch(self) -> _forest.Walker:
        plan = self.plan
        assert plan is not None
        tile = (1024 if len(plan.columns.sizes) <= 512 else 512) if plan.is_whole.all() else self._choose_tile()
        return _forest.Walker(self.trees, self.splits, self.tops, plan.kernel(plan, tile), tile)

    def _choose_tile(self) -> int:
        """Rows to take through all trees together. A large tree is worth fetching only for many."""
        trees = self.trees
        if self.tops is None:
            return int(np.clip(_TILE_BYTES // (4 * trees.columns.count), 8, 512))
        n_bytes = np.clip(128 * trees.n_leaves // len(trees), _TILE_BYTES, 8 * _TILE_BYTES)
        return int(np.clip(n_bytes // (4 * trees.columns.count) // 128, 1, 128)) * 128
