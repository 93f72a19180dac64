"""Sharing a forest's trees out among joblib's threads, processes or cluster."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from spore import _forest
from spore.criteria.objectives import Gain
from spore.forest.bagging import Bootstrap, bag_weights

_TASK_WORK = 20_000_000  # rows times features tried, in the trees of one task
_TASK_TREES = 8  # enough to pay for a task's fresh working memory, however large the table

Tree = dict[str, Any]  # a sapling's export


@dataclass(frozen=True)
class Plan:
    """What a worker needs apart from large arrays."""

    settings: dict[str, Any]  # the grower's keywords
    gains: list[tuple[Gain, int]]  # for each criterion: the gain, and the number of responses
    n_rows: int
    max_depth: int
    bootstrap: Bootstrap | None
    abandoned: bytearray = field(default_factory=lambda: bytearray(1))  # set to stop the threads that still grow

    def make_grower(
        self,
        by_column: np.ndarray,
        by_row: np.ndarray | None,
        edges: np.ndarray,
        scores: np.ndarray | None,
        *statistics: np.ndarray,
    ) -> _forest.Grower:
        objectives = [
            _forest.Objective(values, gain.resolve(), n_responses)
            for values, (gain, n_responses) in zip(statistics, self.gains, strict=True)
        ]
        return _forest.Grower(
            by_column, by_row, edges, objectives, scores=scores, abandoned=self.abandoned, **self.settings
        )


def grow_on_workers(plan: Plan, seeds: list[int], arguments: tuple[Any, ...], n_jobs: int | None) -> Generator[Tree]:
    """A tree for each seed, in order. `arguments` are the last ones of `_grow_trees`."""
    from joblib import Parallel, delayed, effective_n_jobs

    # Tasks of nearly equal size, and as many for each worker, so that all finish together.
    n_workers, work = effective_n_jobs(n_jobs), len(seeds) * plan.n_rows * (plan.settings["max_features"] + 8)
    n_worthwhile = min(work / _TASK_WORK, len(seeds) / _TASK_TREES)
    n_tasks = min(len(seeds), n_workers * max(5, math.ceil(n_worthwhile / n_workers)))
    tasks = [seeds[len(seeds) * task // n_tasks : len(seeds) * (task + 1) // n_tasks] for task in range(n_tasks)]
    for attempts_left in (2, 1, 0):
        try:
            parallel = Parallel(n_jobs, prefer="threads", return_as="generator")
            for trees in parallel([delayed(_grow_trees)(plan, task, *arguments) for task in tasks]):
                del tasks[0]
                yield from trees
            return
        except _lost_worker_errors():
            if not attempts_left:
                raise
        except BaseException:
            plan.abandoned[0] = True
            raise


def _grow_trees(
    plan: Plan,
    seeds: list[int],
    summarize: Callable[..., Any],
    summarized: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray | None,
    by_column: np.ndarray,
    *arrays: Any,
) -> list[Tree]:
    """One task. Every large array is an argument of its own, since only those reach a Dask worker just once."""
    grower, trees = plan.make_grower(by_column, *arrays), []
    for seed in seeds:
        bag = bag_weights(seed, weights, units, plan.bootstrap)
        sapling = _forest.Sapling(bag, seed, len(by_column))
        grower.grow(sapling, plan.max_depth)
        tree = sapling.export()
        tree["leaves"] = summarize(tree, bag, summarized)
        used = np.flatnonzero(tree["importances"])  # a tree uses few of a wide table's features
        tree["importances"] = used, tree["importances"][used] / tree["importances"].sum()
        del tree["rows"], tree["sizes"]
        trees.append(tree)
    return trees


def _lost_worker_errors() -> tuple[type[BaseException], ...]:
    """How Dask reports a worker that died with the only copy of the data. Trees have seeds, so they can be regrown."""
    distributed = sys.modules.get("distributed")
    return () if distributed is None else (CancelledError, distributed.KilledWorker)
