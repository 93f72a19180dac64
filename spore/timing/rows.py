"""A model and rows to time, for a user who brings none."""

from __future__ import annotations

import numpy as np

from spore.forests.regressor import ForestRegressor
from spore.trees.binning import SCORE_UNIT
from spore.trees.structure import Trees

_MAX_VALUES = 10_000_000  # in a batch


def example_forest() -> ForestRegressor:
    """100 trees of depth 10 on 32 features."""
    X = np.random.default_rng(0).normal(size=(20_000, 32)).astype(np.float32)
    forest = ForestRegressor(max_depth=10, min_samples_leaf=5, max_features=10, random_state=0)
    return forest.fit(X, np.sin(X[:, :16]).sum(1))


def typical_rows(trees: Trees, n_rows: int = 10_000) -> np.ndarray:
    """Rows that spread over the leaves as data would, drawn from around each feature's thresholds."""
    rng, n_features = np.random.default_rng(0), trees.columns.count
    shape = min(n_rows, 1 + _MAX_VALUES // n_features), n_features
    if trees.oblique is not None:
        spread = SCORE_UNIT / np.where(trees.oblique.scales > 0, trees.oblique.scales, np.inf)
        X = rng.normal(trees.oblique.centres, spread, shape) / trees.factors + trees.offsets
    else:
        thresholds = trees.plain_thresholds()
        usable = np.abs(thresholds) < 1e37
        features = trees.feature[usable]
        counts = np.bincount(features, minlength=n_features)
        thresholds = np.append(thresholds[usable][np.argsort(features)], 0)
        # The thresholds now lie in a run for each feature. Pick two from the run, and step a little off the first.
        picks = np.cumsum(counts) - counts + rng.random((2, *shape), np.float32) * counts
        near, other = thresholds[np.minimum(picks.astype(np.int32), len(thresholds) - 1)]
        X = near + 0.3 * (near - other)
    if (categories := trees.categories) is not None:
        for feature in np.unique(trees.feature[categories.splits]):
            splits = categories.splits[trees.feature[categories.splits] == feature][:100]
            X[:, feature] = rng.choice(np.concatenate([[0], *map(categories.set_of, splits)]), len(X))  # type: ignore[list-item]
    return X if trees.is_shifted else X.astype(np.float32)
