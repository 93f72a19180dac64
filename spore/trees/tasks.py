"""Sharing a forest's trees out among workers."""

from __future__ import annotations

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spore import _forest
from spore.criteria.objectives import Gain
from spore.parallel import count_workers, on_workers
from spore.trees.bagging import Sampler

_TASK_WORK = 20_000_000  # rows times features tried, in the trees of one task
_TASK_TREES = 8  # enough to pay for a task's fresh working memory, however large the table

Tree = dict[str, Any]  # as `GrowingTree.export` gives it


@dataclass(frozen=True)
class GrowthPlan:
    """What a worker needs apart from large arrays."""

    settings: dict[str, Any]  # the grower's keywords
    gains: list[tuple[Gain, int]]  # for each criterion: the gain, and the number of responses
    n_rows: int
    n_projected: int  # as in `Binned`
    max_depth: int
    sampler: Sampler
    abandoned: bytearray = field(default_factory=lambda: bytearray(1))  # set to stop the threads that still grow

    def make_grower(self, scores: np.ndarray | None, *arrays: Any) -> _forest.TreeGrower:
        """From the arrays of a binned table, and then each criterion's statistics."""
        table, statistics = _forest.BinnedTable(*arrays[: -len(self.gains)]), arrays[-len(self.gains) :]
        objectives = [
            gain.make_objective(values, n_responses)
            for values, (gain, n_responses) in zip(statistics, self.gains, strict=True)
        ]
        return _forest.TreeGrower(table, objectives, scores=scores, abandoned=self.abandoned, **self.settings)


def grow_on_workers(
    plan: GrowthPlan, seeds: list[int], arguments: tuple[Any, ...], n_jobs: int | None
) -> Generator[Tree]:
    """A tree for each seed, in order. `arguments` are the last ones of `_grow_trees`."""
    # Tasks of nearly equal size, and as many for each worker, so that all finish together.
    n_workers, work = count_workers(n_jobs), len(seeds) * plan.n_rows * (plan.settings["max_features"] + 8)
    n_worthwhile = min(work / _TASK_WORK, len(seeds) / _TASK_TREES)
    n_tasks = min(len(seeds), n_workers * max(5 if n_workers > 1 else 1, math.ceil(n_worthwhile / n_workers)))
    tasks = [seeds[len(seeds) * task // n_tasks : len(seeds) * (task + 1) // n_tasks] for task in range(n_tasks)]
    try:
        for trees in on_workers(_grow_trees, tasks, (plan, *arguments), n_jobs):
            yield from trees
    except BaseException:
        plan.abandoned[0] = True
        raise


def _grow_trees(
    seeds: list[int],
    plan: GrowthPlan,
    summarize: Callable[..., Any],
    summarized: np.ndarray,
    weights: np.ndarray | None,
    units: np.ndarray | None,
    balanced: np.ndarray | None,
    *arrays: Any,
) -> list[Tree]:
    """One task. Every large array is an argument of its own, since only those reach a Dask worker just once."""
    grower, trees = plan.make_grower(*arrays), []
    for seed in seeds:
        for_splits, for_leaves = plan.sampler.weights(seed, weights, units, balanced)
        growing = _forest.GrowingTree(for_splits, seed, plan.n_projected)
        grower.grow(growing, plan.max_depth)
        if for_leaves is not for_splits:
            grower.refill(growing, for_leaves)
        tree = growing.export()
        tree["leaves"] = summarize(tree, for_leaves, summarized)
        del tree["rows"], tree["sizes"]
        trees.append(tree)
    return trees
