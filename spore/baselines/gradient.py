"""The two methods that descend the gradient of a squared loss: GBT a tree at a time, and ARF a level at a time."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.columns import read_table
from spore.criteria import GaussianEntropy, Variance
from spore.forests import ForestRegressor
from spore.forests.docstrings import lists_inherited
from spore.trees.growing import ForestGrower, leaf_means
from spore.trees.leaves import LeafValues
from spore.trees.model import RegressionModel
from spore.trees.predictor import Predictor
from spore.trees.structure import Trees


@lists_inherited
@dataclass(eq=False, repr=False)
class GradientBoostedTrees(Baseline, kind="gradient_boosted_trees"):
    """GBT: Friedman's (2001) least-squares boosting, for each target. Each tree fits the residuals of the others.

    Parameters
    ----------
    n_trees : int, default=500
        The number of trees for each target. The default is as many as SPORE's five experts have together.
    learning_rate : float, default=0.05
        The factor on each tree's leaves.

    Examples
    --------
    >>> import numpy as np, spore
    >>> angles = np.random.default_rng(0).uniform(-40, 40, (400, 2))
    >>> model = spore.baselines.GradientBoostedTrees(n_trees=100, random_state=0).fit(angles / 40, angles)
    >>> model.score(angles / 40, angles) > 0.9
    True
    """

    _: KW_ONLY
    n_trees: int = 500
    learning_rate: float = 0.05

    forests_: list[ForestRegressor] = field(init=False)  # one, or from model format 1 one for each target

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        changes = {"n_estimators": self.n_trees, "bootstrap": False, "max_samples": None, "oob_score": False}
        grower = ForestGrower(self._new(ForestRegressor, random, **changes), read_table(X))
        trees, steps = [], []
        for residuals in (y - y.mean(0)).T[:, :, None].copy():
            for seed in random.integers(2**63, size=self.n_trees).tolist():
                growing, weights = grower.new_tree(seed)
                grower.tree_grower(Variance(), grower.targets(residuals)).grow(growing, grower.max_depth)
                trees.append(tree := growing.export())
                steps.append(self.learning_rate * leaf_means(tree, weights, residuals))
                # The tree lists its rows leaf by leaf, so they take their steps without a second walk.
                residuals[tree.pop("rows")] -= np.repeat(steps[-1], tree["sizes"], axis=0)
        outputs = np.arange(y.shape[1], dtype=np.int32).repeat(self.n_trees)
        leaves = LeafValues(np.concatenate(steps).ravel(), "sum", y.mean(0), outputs)
        return {"forests_": [_as_forest(grower.assemble(trees), leaves, y, self.n_jobs)]}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([forest.predict(X) for forest in self.forests_])


@lists_inherited
class AlternatingForest(Baseline, kind="alternating_forest"):
    """ARF, of Schulter and others (2013): all trees grow a level at a time, on the whole forest's residuals.

    A node's value is its parent's value plus the mean residual of its rows.

    Examples
    --------
    >>> import numpy as np, spore
    >>> angles = np.random.default_rng(0).uniform(-40, 40, (400, 2))
    >>> model = spore.baselines.AlternatingForest(random_state=0).fit(angles / 40, angles)
    >>> model.score(angles / 40, angles) > 0.9
    True
    """

    forest_: ForestRegressor

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        grower = ForestGrower(self._new(ForestRegressor, random), read_table(X))
        growing, bags = zip(*map(grower.new_tree, grower.sampling.seeds), strict=True)
        values, leaves = y.mean(0, keepdims=True), np.zeros((len(X), len(growing)), np.int32)
        for depth in range(1, grower.max_depth + 1):
            residuals = y - values[leaves].mean(1)
            tree_grower = grower.tree_grower(GaussianEntropy(), grower.targets(residuals))
            for tree in growing:
                tree_grower.grow(tree, depth)
            grown = [tree.export() for tree in growing]
            parts = zip(grown, bags, leaves.T, strict=True)
            values = np.concatenate(
                [leaf_means(tree, bag, values[parents] + residuals) for tree, bag, parents in parts]
            )
            trees = grower.assemble(grown)
            leaves = Predictor(trees).walk(X)
            if trees.depth < depth:
                break
        return {"forest_": _as_forest(trees, LeafValues(values), y, self.n_jobs)}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X)


def _as_forest(trees: Trees, leaves: LeafValues, y: np.ndarray, n_jobs: int | None) -> ForestRegressor:
    """Return a forest that predicts targets like `y` from these leaves."""
    return ForestRegressor(len(trees), n_jobs=n_jobs)._set_fitted(model_=RegressionModel(trees, leaves, y.shape[1:]))
