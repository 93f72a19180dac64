"""Keeping leaves within the bounds that monotonic constraints set."""

from __future__ import annotations

import numpy as np

from spore.trees.structure import Trees


def clip_leaves(trees: Trees, values: np.ndarray, trends: np.ndarray, first_tree: int = 0) -> np.ndarray:
    """(leaves,): the leaves' mean `values`, moved where they must be for trees from `first_tree` on to follow `trends`.

    Below a split on a constrained feature, one side stays under the middle of the two sides' means, and the other over
    it. The grower heeds that at such splits. Splits on free features may stray, and are clipped here.
    """
    means, split_of = trees.node_means(values[:, None])[:, 0], np.cumsum(trees.is_split) - 1
    low, high = np.full(len(means), -np.inf), np.full(len(means), np.inf)
    for nodes, sides in trees.levels(first_tree):
        middle = np.clip(means[sides].mean(1), low[nodes], high[nodes])[:, None]
        position = trends[trees.feature[split_of[nodes]], None] * np.array([-1, 1])
        low[sides] = np.where(position > 0, middle, low[nodes, None])
        high[sides] = np.where(position < 0, middle, high[nodes, None])
    return np.clip(means, low, high)[~trees.is_split]
