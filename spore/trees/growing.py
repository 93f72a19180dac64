"""From an estimator's parameters and a training table to grown trees."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from spore import _forest
from spore.checks import check_count, check_length
from spore.columns import Table
from spore.criteria import Criterion, Mixed, Targets
from spore.criteria.objectives import prepare_objective
from spore.parallel import count_threads
from spore.stored import require
from spore.trees.bagging import Sampling
from spore.trees.binning import bin_table
from spore.trees.categories import Categories
from spore.trees.leaves import LeafLists
from spore.trees.monotonic import clip_leaves
from spore.trees.settings import for_criteria, grower_settings
from spore.trees.structure import SUBSET, Oblique, Trees
from spore.trees.tasks import GrowthPlan, Tree, grow_on_workers

_JOINED = (
    *("sizes", "is_split", "feature", "threshold", "missing_right", "weight", "gain"),
    *("directions", "subsets", "set_sizes", "members"),
)


def leaf_means(tree: Tree, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A leaf summary: the weighted mean of the rows' `y`."""
    return _forest.leaf_means(tree["sizes"], tree["rows"], weights, y)


def leaf_medians(tree: Tree, weights: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A leaf summary: the weighted median of the rows' `y`, midway where two share it."""
    rows, sizes = tree["rows"], tree["sizes"]
    leaves, starts = np.arange(len(sizes)).repeat(sizes), np.cumsum(sizes) - sizes
    shares = weights[rows] / np.add.reduceat(weights[rows], starts)[leaves]

    def medians(values: np.ndarray) -> np.ndarray:
        order = np.lexsort((values, leaves))
        passed = np.cumsum(shares[order])
        passed -= np.append(0, passed)[starts][leaves]
        low, high = (
            values[order[starts + np.add.reduceat(passed < half, starts)]] for half in (0.5 - 1e-9, 0.5 + 1e-9)
        )
        return low + (high - low) / 2

    return np.column_stack([medians(column) for column in y[rows].T])


def leaf_shares(tree: Tree, weights: np.ndarray, codes: np.ndarray, widths: list[int]) -> list[tuple[np.ndarray, ...]]:
    """A leaf summary: `leaf_lists` for each output's row of `codes`."""
    return [leaf_lists(tree, weights, items, width) for items, width in zip(codes, widths, strict=True)]


def leaf_lists(tree: Tree, weights: np.ndarray, items: np.ndarray, width: int) -> tuple[np.ndarray, ...]:
    """A leaf summary: the weighted distribution of the rows' `items`, which are below `width`."""
    rows = tree["rows"]
    return _forest.merge_lists(tree["sizes"], items.take(rows), weights.take(rows), width)


def join_lists(summaries: Sequence[tuple[np.ndarray, ...]], width: int) -> LeafLists:
    """All trees' `leaf_lists`."""
    sizes, items, weights = map(np.concatenate, zip(*summaries, strict=True))
    return LeafLists(sizes, items, weights, width)


class ForestGrower:
    """A binned training table, on which trees are grown with the parameters of `forest`.

    The other arguments are those of its `sampling`, which drops the rows of weight 0 first. In a warm start, the
    `earlier` trees take the place of the first ones.
    """

    def __init__(
        self, forest: Any, table: Table, *arguments: Any, earlier: Trees | None = None, **keywords: Any
    ) -> None:
        X, self.columns, self.forest, self.earlier = table.values, table.columns, forest, earlier
        self.sampling = sampling = Sampling(forest, len(X), *arguments, **keywords)
        self.max_depth = 2**31 - 1 if forest.max_depth is None else check_count(forest.max_depth, "max_depth", 1)
        self.settings = grower_settings(forest, len(sampling.weights), table.columns)
        max_bins = None if forest.max_bins is None else check_count(forest.max_bins, "max_bins", 2, 65535)
        is_oblique, n_threads = forest.split == "oblique", count_threads(forest.n_jobs)
        self.binned = bin_table(table, sampling.rows, max_bins, is_oblique, forest.honest, n_threads, earlier)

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
        """Grow a tree for each seed. Returns the trees, and each new one's `summarize(tree, weights, summarized)`."""
        from tqdm import tqdm

        plan, arrays = self._plan(criterion, targets)
        seeds = self.sampling.seeds[0 if self.earlier is None else len(self.earlier) :]
        arguments = (summarize, summarized, *self.sampling.arrays, *arrays)
        hidden = None if self.forest.verbose else True  # None shows the bar on a terminal
        with closing(grow_on_workers(plan, seeds, arguments, self.forest.n_jobs)) as growing:
            grown = list(tqdm(growing, "Growing", len(seeds), unit="tree", leave=False, disable=hidden))
        return self.assemble(grown), [tree["leaves"] for tree in grown]

    def new_tree(self, seed: int) -> tuple[_forest.GrowingTree, np.ndarray]:
        """A tree of one leaf, to grow step by step with a `tree_grower`, and its rows' weights."""
        require(not self.forest.honest, "this method grows its trees step by step, so they cannot be honest")
        require(
            not self.settings["max_leaf_nodes"], "this method grows its trees step by step, and has no max_leaf_nodes"
        )
        bag, _ = self.sampling.tree_weights(seed)
        return _forest.GrowingTree(bag, seed, self.binned.n_projected), bag

    def tree_grower(self, criterion: Criterion, targets: Targets) -> _forest.TreeGrower:
        """Its `grow(tree, depth)` splits a tree's leaves by these targets, down to `depth`."""
        plan, arrays = self._plan(criterion, targets)
        return plan.make_grower(*arrays)

    def clip(self, trees: Trees, values: np.ndarray) -> np.ndarray:
        """(leaves,): the new trees' mean `values` under the monotonic constraints, which there must be."""
        return clip_leaves(trees, values, self.settings["monotonic_cst"], len(self.earlier or ()))

    def assemble(self, grown: list[Tree]) -> Trees:
        """Join the exports of growing trees."""
        order = np.append(self.binned.order, np.int32(-1))  # the feature -1 of oblique splits stays so
        grown = [
            tree | {"sizes": [len(tree["gain"])], "feature": order[tree["feature"]], "subsets": [order[tree["subset"]]]}
            for tree in grown
        ]
        if self.earlier is not None:
            grown.insert(0, _as_export(self.earlier))
        arrays: dict[str, Any] = {name: np.concatenate([tree[name] for tree in grown]) for name in _JOINED}
        directions, subsets, set_sizes, members = map(arrays.pop, ("directions", "subsets", "set_sizes", "members"))
        with_sets = np.flatnonzero(set_sizes).astype(np.int32)
        return Trees(
            **arrays | {"sizes": arrays["sizes"].astype(np.int32)},
            columns=self.columns,
            offsets=self.binned.offsets,
            factors=self.binned.factors,
            oblique=Oblique(directions, subsets, self.binned.centres, self.binned.scales) if len(directions) else None,
            categories=Categories(with_sets, set_sizes[with_sets], members) if len(with_sets) else None,
        )

    def _plan(self, criterion: Criterion, targets: Targets) -> tuple[GrowthPlan, tuple[Any, ...]]:
        parts = criterion.usable_parts(targets) if isinstance(criterion, Mixed) else [criterion]
        p_first = criterion.p_regression if isinstance(criterion, Mixed) and len(parts) == 2 else 1
        objectives = [prepare_objective(part, targets) for part in parts]
        gains = [(objective.gain, objective.n_responses) for objective in objectives]
        settings, n_rows = (
            for_criteria(self.settings, parts, targets) | {"p_first": p_first},
            len(self.sampling.weights),
        )
        plan = GrowthPlan(settings, gains, n_rows, self.binned.n_projected, self.max_depth, self.sampling.sampler)
        search = self.settings["max_features"], count_threads(self.forest.n_jobs)
        has_detail = np.any([self.binned.find_detail(each.root_labels, *search) for each in objectives], axis=0)
        return plan, (self.binned.scores, has_detail, *self.binned.arrays, *(each.statistics for each in objectives))


def _as_export(trees: Trees) -> Tree:
    """Finished trees, in the arrays that `assemble` joins."""
    oblique, categories, set_sizes = trees.oblique, trees.categories, np.zeros(len(trees.feature), np.int32)
    if categories is not None:
        set_sizes[categories.splits] = categories.sizes
    return vars(trees) | {
        "directions": oblique.directions if oblique else np.empty((0, SUBSET), np.int8),
        "subsets": oblique.subsets if oblique else np.zeros((len(trees), SUBSET), np.int32),
        "set_sizes": set_sizes,
        "members": categories.members if categories else np.empty(0, np.int32),
    }
