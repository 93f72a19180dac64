"""From an estimator's parameters and a training table to grown trees."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spore import _forest
from spore.checks import check_choice, check_count, check_length, check_weights, number_values
from spore.columns import Table
from spore.criteria import Criterion, Mixed, Targets
from spore.criteria.objectives import prepare_objective
from spore.parallel import count_threads
from spore.stored import require
from spore.trees.bagging import Bags, Bootstrap, bag_weights, draw_seeds
from spore.trees.binning import bin_table
from spore.trees.leaves import LeafLists
from spore.trees.model import Model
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

    Rows of weight 0 are dropped first, and `rows` selects the others. As in scikit-learn, a row's weight is its chance
    of being drawn into a bag, and only without a bootstrap its weight within the trees. `holds_out` says that
    out-of-bag figures are wanted whatever `oob_score` is.
    """

    def __init__(
        self,
        forest: Any,
        table: Table,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        holds_out: bool = False,
    ) -> None:
        X = table.values
        weights = check_weights(sample_weight, len(X))
        self.rows: np.ndarray | slice = slice(None) if weights.all() else np.flatnonzero(weights)
        self.weights, self.columns, self.forest = weights[self.rows], table.columns, forest
        self.seeds = draw_seeds(forest.random_state, check_count(forest.n_estimators, "n_estimators", 1))

        check_choice(forest.bootstrap, "bootstrap", (True, False))
        check_choice(forest.oob_score, "oob_score", (True, False))
        require(forest.bootstrap or not forest.oob_score, "oob_score needs bootstrap=True")
        require(forest.bootstrap or forest.max_samples is None, "max_samples needs bootstrap=True")
        self.units = _number_units(groups, weights)
        kept_units = self.units[self.rows]
        self.bootstrap, self._bagged = None, (self.weights, None if groups is None else kept_units)
        if forest.bootstrap:
            unit_weights = np.bincount(kept_units, self.weights) / np.bincount(kept_units)
            heaviest = 1.0 if sample_weight is None else float(np.max(np.asarray(sample_weight, float)))
            n_draws = _count_draws(forest.max_samples, len(unit_weights), heaviest * float(unit_weights.sum()))
            self.bootstrap = Bootstrap.by_weight(unit_weights, n_draws, holds_out or forest.oob_score)
            self._bagged = self.weights / unit_weights[kept_units], self._bagged[1]

        self.max_depth = 2**31 - 1 if forest.max_depth is None else check_count(forest.max_depth, "max_depth", 1)
        self.settings = _grower_settings(forest, len(self.weights), X.shape[1])
        check_choice(forest.split, "split", ("axis", "oblique"))
        max_bins = None if forest.max_bins is None else check_count(forest.max_bins, "max_bins", 2, 65535)
        self.binned = bin_table(table, self.rows, max_bins, forest.split == "oblique", count_threads(forest.n_jobs))

    def targets(self, y: np.ndarray | None, labels: np.ndarray | None = None, extras: Any = None) -> Targets:
        """What criteria see of the rows that are kept."""

        def keep(values: Any) -> np.ndarray | None:
            if values is None:
                return None
            kept = check_length(np.asarray(values), len(self.units), "extras")[self.rows]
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
        arguments = (summarize, summarized, *self._bagged, *arrays)
        hidden = None if self.forest.verbose else True  # None shows the bar on a terminal
        with closing(grow_on_workers(plan, self.seeds, arguments, self.forest.n_jobs)) as growing:
            grown = list(tqdm(growing, "Growing", len(self.seeds), unit="tree", leave=False, disable=hidden))
        return self.assemble(grown), [tree["leaves"] for tree in grown]

    def new_tree(self, seed: int) -> tuple[_forest.GrowingTree, np.ndarray]:
        """A tree of one leaf, to grow step by step with a `tree_grower`, and its rows' weights."""
        bag = bag_weights(seed, *self._bagged, self.bootstrap)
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

    @cached_property
    def bags(self) -> Bags | None:
        """The record for out-of-bag predictions, or None without bootstrap."""
        return Bags.record(self.units, self.seeds, self.bootstrap) if self.bootstrap else None

    def oob_leaves(self, model: Model, X: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """As `Model.oob_leaves`, for those of the rows that are `kept`, by their number among these. X has all rows."""
        rows = np.arange(len(X))[self.rows][kept]
        return replace(model, bags=self.bags).oob_leaves(X[rows], rows)

    def _plan(self, criterion: Criterion, targets: Targets) -> tuple[Plan, tuple[Any, ...]]:
        parts = criterion.usable_parts(targets) if isinstance(criterion, Mixed) else [criterion]
        p_first = criterion.p_regression if isinstance(criterion, Mixed) and len(parts) == 2 else 1
        objectives = [prepare_objective(part, targets) for part in parts]
        gains = [(gain, n_responses) for _, gain, n_responses in objectives]
        settings = self.settings | {"p_first": p_first}
        plan = Plan(settings, gains, len(self.weights), self.columns.count, self.max_depth, self.bootstrap)
        search = self.settings["max_features"], count_threads(self.forest.n_jobs)
        has_detail = np.any([self.binned.find_detail(values, *search) for values, _, _ in objectives], axis=0)
        return plan, (self.binned.scores, *self.binned.arrays, has_detail, *(values for values, _, _ in objectives))


def _number_units(groups: ArrayLike | None, weights: np.ndarray) -> np.ndarray:
    """Number what bags draw, groups or else rows, with -1 for those of no weight."""
    units = np.arange(len(weights)) if groups is None else number_values(groups, len(weights), "groups")[1]
    is_used = np.bincount(units, weights) > 0
    return np.where(is_used, np.cumsum(is_used) - 1, -1).astype(np.int32)[units]


def _count_draws(max_samples: Any, n_units: int, total_weight: float) -> int:
    """A float is a share of the total weight, since weights count as repeats, but never of less than the units."""
    if not isinstance(max_samples, float | np.floating):
        return check_count(n_units if max_samples is None else max_samples, "max_samples", 1)
    n_draws = max_samples * max(n_units, total_weight)
    require(
        0 < n_draws < 2**31,
        f"max_samples={max_samples} asks for {n_draws:.3g} draws, as a share of the rows' total weight, where it"
        " must be from 1 to 2**31 - 1: give their number",
    )
    return max(1, math.ceil(n_draws - 1e-9))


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
