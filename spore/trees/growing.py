"""From an estimator's parameters and a training table to grown trees."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np

from spore import _forest
from spore.checks import check_choice, check_count, check_length
from spore.columns import Table
from spore.criteria import Criterion, Mixed, Targets
from spore.criteria.objectives import prepare_objective
from spore.parallel import count_threads
from spore.stored import require
from spore.trees.bagging import Sampling
from spore.trees.binning import bin_table
from spore.trees.leaves import LeafLists
from spore.trees.structure import Oblique, Trees
from spore.trees.tasks import Plan, Tree, grow_on_workers

_SPLIT_ARRAYS = ("is_split", "feature", "threshold", "missing_right", "weight", "gain")


def leaf_means(tree: Tree, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A leaf summary: the weighted mean of the rows' `y`."""
    return _forest.leaf_means(tree["sizes"], tree["rows"], weights, y)


def leaf_lists(tree: Tree, weights: np.ndarray, items: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """A leaf summary: the weighted distribution of the rows' `items`, which are below `width`."""
    rows = tree["rows"]
    return _forest.merge_lists(tree["sizes"], items.take(rows), weights.take(rows), width)


def join_lists(summaries: list[tuple[np.ndarray, ...]], width: int) -> LeafLists:
    """All trees' `leaf_lists`."""
    sizes, items, weights = map(np.concatenate, zip(*summaries, strict=True))
    return LeafLists(sizes, items, weights, width)


class ForestGrower:
    """A binned training table, on which trees are grown with the parameters of `forest`.

    The other arguments are those of its `sampling`, which drops the rows of weight 0 first.
    """

    def __init__(self, forest: Any, table: Table, *arguments: Any, **keywords: Any) -> None:
        X, self.columns, self.forest = table.values, table.columns, forest
        self.sampling = sampling = Sampling(forest, len(X), *arguments, **keywords)
        self.max_depth = 2**31 - 1 if forest.max_depth is None else check_count(forest.max_depth, "max_depth", 1)
        self.settings = _grower_settings(forest, len(sampling.weights), X.shape[1])
        check_choice(forest.split, "split", ("axis", "oblique"))
        max_bins = None if forest.max_bins is None else check_count(forest.max_bins, "max_bins", 2, 65535)
        is_oblique, n_threads = forest.split == "oblique", count_threads(forest.n_jobs)
        self.binned = bin_table(table, sampling.rows, max_bins, is_oblique, forest.honest, n_threads)

    def targets(self, y: np.ndarray | None, labels: np.ndarray | None = None, extras: Any = None) -> Targets:
        """What criteria see of the rows that are kept."""

        def keep(values: Any) -> np.ndarray | None:
            if values is None:
                return None
            kept = check_length(np.asarray(values), self.sampling.n_rows, "extras")[self.sampling.rows]
            kept.flags.writeable = False  # it may be a view of the user's own array
            return kept

        extras = {name: keep(part) for name, part in extras.items()} if isinstance(extras, Mapping) else keep(extras)
        return Targets(keep(None if y is None else y.reshape(len(y), -1)), keep(labels), extras)

    def grow(
        self, criterion: Criterion, targets: Targets, summarize: Callable[..., Any], summarized: np.ndarray
    ) -> tuple[Trees, list[Any]]:
        """Grow a tree for each seed. Returns the trees, and each one's `summarize(tree, weights, summarized)`."""
        from tqdm import tqdm

        plan, arrays = self._plan(criterion, targets)
        seeds, arguments = self.sampling.seeds, (summarize, summarized, *self.sampling.arrays, *arrays)
        hidden = None if self.forest.verbose else True  # None shows the bar on a terminal
        with closing(grow_on_workers(plan, seeds, arguments, self.forest.n_jobs)) as growing:
            grown = list(tqdm(growing, "Growing", len(seeds), unit="tree", leave=False, disable=hidden))
        return self.assemble(grown), [tree["leaves"] for tree in grown]

    def new_tree(self, seed: int) -> tuple[_forest.GrowingTree, np.ndarray]:
        """A tree of one leaf, to grow step by step with a `tree_grower`, and its rows' weights."""
        require(not self.forest.honest, "this method grows its trees step by step, so they cannot be honest")
        bag, _ = self.sampling.tree_weights(seed)
        return _forest.GrowingTree(bag, seed, len(self.binned.by_column)), bag

    def tree_grower(self, criterion: Criterion, targets: Targets) -> _forest.TreeGrower:
        """Its `grow(tree, depth)` splits a tree's leaves by these targets, down to `depth`."""
        plan, arrays = self._plan(criterion, targets)
        return plan.make_grower(*arrays)

    def assemble(self, grown: list[Tree]) -> Trees:
        """Join the exports of growing trees."""
        directions = np.concatenate([tree["directions"] for tree in grown])
        subsets = np.array([tree["subset"] for tree in grown])
        arrays: dict[str, Any] = {name: np.concatenate([tree[name] for tree in grown]) for name in _SPLIT_ARRAYS}
        return Trees(
            sizes=np.array([len(tree["feature"]) for tree in grown], np.int32),
            **arrays,
            columns=self.columns,
            offsets=self.binned.offsets,
            factors=self.binned.factors,
            oblique=Oblique(directions, subsets, self.binned.centres, self.binned.scales) if len(directions) else None,
        )

    def _plan(self, criterion: Criterion, targets: Targets) -> tuple[Plan, tuple[Any, ...]]:
        parts = criterion.usable_parts(targets) if isinstance(criterion, Mixed) else [criterion]
        p_first = criterion.p_regression if isinstance(criterion, Mixed) and len(parts) == 2 else 1
        objectives = [prepare_objective(part, targets) for part in parts]
        gains = [(objective.gain, objective.n_responses) for objective in objectives]
        settings, n_rows = self.settings | {"p_first": p_first}, len(self.sampling.weights)
        plan = Plan(settings, gains, n_rows, self.columns.count, self.max_depth, self.sampling.sampler)
        search = self.settings["max_features"], count_threads(self.forest.n_jobs)
        has_detail = np.any([self.binned.find_detail(each.root_labels, *search) for each in objectives], axis=0)
        return plan, (self.binned.scores, *self.binned.arrays, has_detail, *(each.statistics for each in objectives))


def _grower_settings(forest: Any, n_rows: int, n_features: int) -> dict[str, Any]:
    max_features = forest.max_features
    if max_features is None or isinstance(max_features, str):
        rules = {None: n_features, "sqrt": math.isqrt(n_features), "log2": int(math.log2(n_features))}
        check_choice(max_features, "max_features, if it is no number,", rules)
        max_features = max(1, rules[max_features])
    elif isinstance(max_features, float | np.floating) and 0 < max_features <= 1:
        max_features = max(1, int(max_features * n_features))
    require(forest.oblique_ridge >= 0, f"oblique_ridge must not be negative, but is {forest.oblique_ridge!r}")
    return {
        "max_features": check_count(max_features, "max_features", 1),
        "min_samples_leaf": check_count(forest.min_samples_leaf, "min_samples_leaf", 1, share_of=n_rows),
        "min_samples_split": check_count(forest.min_samples_split, "min_samples_split", 2, share_of=n_rows),
        "oblique_features": check_count(forest.oblique_features, "oblique_features", 1, 64),
        "oblique_ridge": forest.oblique_ridge,
    }
