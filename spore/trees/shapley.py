"""Exact SHAP values of trees, with absent features averaged out by the nodes' weights (Lundberg and others, 2020).

Take a leaf of value v. For each feature on its path, let r be the share of the weight that passes that feature's
splits, and s be 1 if the row passes them too, and else 0. With f(t) = r (1 - t) + s t, the leaf gives feature i

    v * (s_i - r_i) * integral from 0 to 1 of the product of the other features' f(t).

The integrand is a polynomial, so Gauss-Legendre's rule is exact with half as many points as the path has features. As
in Linear TreeSHAP (Yu and others, 2022), the leaves share the work. The product C of all f is carried down the tree,
and the sum G of v * C is carried up. Each edge adds the integral of G times the change that it makes in (s - r) / f.
"""

from __future__ import annotations

import numpy as np

from spore import _forest
from spore.parallel import count_threads, run_each
from spore.stored import require
from spore.trees.binning import refuse_infinite
from spore.trees.leaves import LeafValues
from spore.trees.predictor import Predictor

_TASK_WORK = 50_000_000  # in rows times leaves: a fraction of a second, so that Ctrl-C is heard
_MAX_BYTES = 4 << 30  # for a thread, which keeps C and G for each level, point, output and row
_ROWS = 32  # that the engine takes together


class Explainer:
    """Explains what `leaves` add up to, before any link.

    Attributes
    ----------
    expected_value : float or (outputs,)
        That sum's mean over the training rows.
    """

    def __init__(self, predictor: Predictor, leaves: LeafValues) -> None:
        self.trees = trees = predictor.trees
        require(trees.oblique is None, "SHAP values need splits on one feature each: fit with split='axis'")
        weights, first = trees.node_weights()[~trees.is_split], trees.first_split + np.arange(len(trees))
        weights = weights.astype(np.float64)
        totals = np.add.reduceat(weights, first)
        require((totals > 0).all(), "SHAP values need the weights of the nodes, which this model does not hold")
        means = np.add.reduceat(leaves.values.reshape(len(weights), -1) * weights[:, None], first) / totals[:, None]
        self._divisor = len(trees) if leaves.aggregate == "mean" else 1
        base = 0 if leaves.base is None else leaves.base
        total = means.sum(0) if leaves.outputs is None else np.bincount(leaves.outputs, means[:, 0], np.size(base))
        expected = total / self._divisor + base
        self.expected_value = float(expected[0]) if len(expected) == 1 else expected

        depths = _forest.tree_depths(trees.sizes, trees.is_split.view(np.uint8))
        sizes, rule_of_tree = np.unique((np.clip(depths, 1, trees.columns.count) + 1) // 2, return_inverse=True)
        n_bytes = 8 * _ROWS * int(depths.max()) * int(sizes.max()) * (1 + leaves.values[0].size)
        require(
            n_bytes <= _MAX_BYTES,
            f"SHAP values of trees {depths.max():,} levels deep would take {n_bytes >> 30} GB: lower max_depth",
        )
        rules, starts = np.concatenate(list(map(_rule, sizes))), 3 * (np.cumsum(sizes) - sizes)
        self._engine = _forest.Explainer(
            trees, predictor.complete.few, leaves.scores, rules, starts[rule_of_tree], sizes[rule_of_tree], depths.max()
        )

    def explain(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """(rows, features), or (rows, features, outputs) for several."""
        trees, n_threads = self.trees, count_threads(n_jobs)
        out = np.empty((*X.shape, np.size(self.expected_value)))
        size = _ROWS * max(1, min(_TASK_WORK // trees.n_leaves, len(X) // n_threads) // _ROWS)

        def fill(start: int) -> None:
            if not self._engine.explain(rows := np.asarray(X[start : start + size]), out[start : start + size]):
                refuse_infinite(rows, trees.offsets, trees.factors, trees.columns)

        run_each(fill, range(0, len(X), size), n_threads)
        out /= self._divisor
        return out if out.shape[2] > 1 else out[:, :, 0]


def _rule(size: int) -> np.ndarray:
    """The points t from 0 to 1, their weights, and (s - r) / f where s is 0."""
    points, weights = np.polynomial.legendre.leggauss(size)
    return np.concatenate([(points + 1) / 2, weights / 2, 2 / (points - 1)])
