"""The nodes on a row's way to its leaves."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.trees.structure import Trees


class Paths:
    """Each node's parent and depth."""

    def __init__(self, trees: Trees) -> None:
        self.leaf_nodes, self.tree_starts = np.flatnonzero(~trees.is_split), trees.first_node
        self.parents, self.depths = np.zeros((2, len(trees.is_split)), np.int32)
        for depth, (nodes, children) in enumerate(trees.levels(), 1):
            self.parents[children], self.depths[children] = nodes[:, None], depth

    def indicate(self, leaves: np.ndarray) -> tuple[Any, np.ndarray]:
        """Sparse (rows, nodes) with a 1 at a row's `leaves` and at each node above them, and each tree's first node."""
        from scipy import sparse

        nodes, n_trees = self.leaf_nodes[leaves.ravel()], leaves.shape[1]
        lengths = self.depths[nodes] + 1
        starts = np.append(0, np.cumsum(lengths))
        passed = np.empty(starts[-1], np.int32)
        # With the longest paths first, those that are not yet at their roots are always the first few.
        order = np.argsort(-lengths, kind="stable")
        nodes, last_places = nodes[order], starts[1:][order] - 1
        for step, count in enumerate(np.cumsum(np.bincount(lengths)[:0:-1])[::-1]):
            passed[last_places[:count] - step] = nodes[:count]
            nodes = self.parents[nodes[:count]]
        parts = np.ones(len(passed), np.int64), passed, starts[::n_trees]
        return sparse.csr_matrix(parts, (len(leaves), len(self.parents))), np.append(
            self.tree_starts, len(self.parents)
        )
