"""A fitted forest together with its training rows: who shares a leaf with whom, and who is out of bag."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from spore.sparse import SparseRows
from spore.stored import require
from spore.trees.bagging import Sampling


@dataclass(frozen=True, eq=False, repr=False)
class TrainingData:
    """What a fit in this process remembers. `X` is the user's own array if it needed no conversion, and not a copy."""

    model: Any
    X: Any
    sampling: Sampling
    y: Any = None

    def of_tree(self, index: int, model: Any) -> TrainingData:
        """The same rows, for a `model` that has only one of the trees."""
        sampling = copy.copy(self.sampling)
        sampling.seeds = sampling.seeds[index : index + 1]
        vars(sampling).pop("bags", None)  # the record of all trees' bags
        return replace(self, model=model, sampling=sampling)

    def oob_leaves(self, kept: np.ndarray) -> np.ndarray:
        """As `Model.oob_leaves`, for rows by their number among those whose weight is not 0."""
        rows = np.arange(len(self.X))[self.sampling.rows][kept]
        assert self.sampling.bags is not None
        return self.sampling.bags.exclude(self.model.predictor.walk_once(self.X[rows]), rows)

    def map_oob(self, function: Callable[[np.ndarray], np.ndarray], n_jobs: int | None, width: int) -> np.ndarray:
        """As `Model.map_oob`."""
        self.members(n_jobs)
        return self._with_bags.map_oob(function, self.X, n_jobs, width)

    def forest_weights(self, X: np.ndarray | None, n_jobs: int | None) -> Any:
        """Sparse (rows, training rows): the mean over the trees of a training row's share of the row's leaf."""
        from scipy import sparse

        if X is None:
            members = self.members(n_jobs)  # anew, since X is read again, and must not have changed
            leaves = self._with_bags.map_oob(np.asarray, self.X, n_jobs, 0)
        else:
            leaves, members = self.model.map(self.model.predictor.walk, X, n_jobs, 0), self._members
        votes = leaves >= 0
        n_votes = votes.sum(1)
        shares, starts = np.repeat(1 / np.maximum(n_votes, 1), n_votes), np.append(0, np.cumsum(n_votes))
        reached = sparse.csr_array((shares, leaves[votes], starts), (len(leaves), self.model.trees.n_leaves))
        weights = reached @ members
        weights.sort_indices()
        return weights

    def permutation_importances(
        self, losses: Callable[[Any, Any], np.ndarray], random_state: Any, n_jobs: int | None
    ) -> np.ndarray:
        """(features,): how far the mean of the rows' out-of-bag `losses(model, X)` rises as a column is shuffled."""
        self.members(n_jobs)
        rows, rng, trees = self.sampling.rows, np.random.default_rng(random_state), self.model.trees
        X = self.X if isinstance(self.X, SparseRows) else self.X.copy()
        before, importances = losses(self._with_bags, X)[rows], np.zeros(X.shape[1])
        weights, source = self.sampling.weights * ~np.isnan(before), np.arange(len(X))
        for feature in np.unique(trees.feature) if trees.oblique is None else range(X.shape[1]):
            source[rows] = rng.permutation(np.arange(len(X))[rows])
            if isinstance(X, SparseRows):
                after = losses(self._with_bags, X.with_shuffled(feature, source))
            else:
                X[:, feature] = self.X[source, feature]
                after, X[:, feature] = losses(self._with_bags, X), self.X[:, feature]
            importances[feature] = np.average(np.nan_to_num(after[rows] - before), weights=weights)
        return importances

    @cached_property
    def _members(self) -> Any:
        return self.members(None)

    @cached_property
    def _with_bags(self) -> Any:
        require(self.sampling.bags, "no row is out of bag: fit with bootstrap=True, or with max_samples")
        return self.model if self.model.bags else replace(self.model, bags=self.sampling.bags)

    def members(self, n_jobs: int | None) -> Any:
        """Sparse (leaves, training rows): each row's share of each leaf. It also shows that X is still what it was."""
        from scipy import sparse

        trees, kept = self.model.trees, np.arange(len(self.X), dtype=np.int32)[self.sampling.rows]
        reached = self.model.map(self.model.predictor.walk, self.X, n_jobs, 0)
        parts = []
        for seed, leaves in zip(self.sampling.seeds, reached.T, strict=True):
            _, weights = self.sampling.tree_weights(seed)
            present = np.flatnonzero(weights)
            parts.append((weights[present], leaves[kept[present]], kept[present]))
        weights, leaves, rows = map(np.concatenate, zip(*parts, strict=True))
        totals = np.bincount(leaves, weights, trees.n_leaves)
        require(
            np.allclose(totals, trees.weight[~trees.is_split], 1e-5, 1e-37),
            "the rows that these trees were fitted on have changed since: fit the forest anew, on a copy of them",
        )
        return sparse.csr_array((weights / totals[leaves], (leaves, rows)), (trees.n_leaves, len(self.X)))
