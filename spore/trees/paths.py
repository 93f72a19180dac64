"""The nodes on a row's way to its leaves."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.trees.structure import Trees


def decision_path(trees: Trees, leaves: np.ndarray) -> tuple[Any, np.ndarray]:
    """Sparse (rows, nodes) with a 1 for each node above a row's `leaves` or among them, and each tree's first node."""
    from scipy import sparse

    n_nodes = len(trees.is_split)
    parents = np.full(n_nodes, -1)
    parents[np.delete(np.arange(n_nodes), trees.first_node)] = np.flatnonzero(trees.is_split).repeat(2)
    nodes, rows = np.flatnonzero(~trees.is_split)[leaves.ravel()], np.arange(len(leaves)).repeat(len(trees))
    levels = [(rows, nodes)]
    while len(nodes):
        nodes = parents[nodes]
        rows, nodes = rows[nodes >= 0], nodes[nodes >= 0]
        levels.append((rows, nodes))
    rows, nodes = map(np.concatenate, zip(*levels, strict=True))
    paths = sparse.csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), (len(leaves), n_nodes))
    return paths, np.append(trees.first_node, n_nodes)
