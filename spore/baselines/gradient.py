"""The two methods that descend the gradient of a squared loss: GBT a tree at a time, and ARF a level at a time."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from spore.baselines.base import Baseline
from spore.criteria import GaussianEntropy, Variance
from spore.forest import ForestRegressor, Trees
from spore.forest.growing import Nursery, leaf_means


@dataclass(eq=False, repr=False)
class GradientBoostedTrees(Baseline):
    """GBT: Friedman's (2001) least-squares boosting, for each target. Each tree fits what the others left.

    Beside the parameters of `Baseline`:

    Parameters
    ----------
    n_trees : int
        For each target; by default as many as SPORE's five experts have together.
    learning_rate : float
    """

    _: KW_ONLY
    n_trees: int = 500
    learning_rate: float = 0.05

    forests_: list[ForestRegressor] = field(init=False)

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        changes = {"n_estimators": self.n_trees, "bootstrap": False, "max_samples": None, "oob_score": False}
        nursery = Nursery(self._new(ForestRegressor, random, **changes), X)
        return {"forests_": [self._boost(nursery, target[:, None], random) for target in y.T]}

    def _boost(self, nursery: Nursery, y: np.ndarray, random: np.random.Generator) -> ForestRegressor:
        residuals, trees, steps = y - y.mean(), [], []
        for seed in random.integers(2**63, size=self.n_trees).tolist():
            sapling, weights = nursery.plant(seed)
            nursery.grower(Variance(), nursery.targets(residuals)).grow(sapling, nursery.max_depth)
            trees.append(tree := sapling.export())
            steps.append(self.learning_rate * leaf_means(tree, weights, residuals))
            residuals[tree.pop("rows")] -= np.repeat(steps[-1], tree["sizes"], axis=0)
        # A forest takes the mean of its trees, where boosting wants their sum.
        return _as_forest(nursery, nursery.assemble(trees), y.mean() + self.n_trees * np.concatenate(steps))

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return np.column_stack([forest.predict(X) for forest in self.forests_])


class AlternatingForest(Baseline):
    """ARF, of Schulter and others (2013): all trees grow a level at a time, on the whole forest's residuals.

    A node's value is its parent's, plus the mean residual of its rows. `Baseline` lists the parameters.
    """

    forest_: ForestRegressor

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        nursery = Nursery(self._new(ForestRegressor, random), X)
        saplings, bags = zip(*map(nursery.plant, nursery.seeds), strict=True)
        values, leaves = y.mean(0, keepdims=True), np.zeros((len(X), len(saplings)), np.int32)
        for depth in range(1, nursery.max_depth + 1):
            residuals = y - values[leaves].mean(1)
            grower = nursery.grower(GaussianEntropy(), nursery.targets(residuals))
            for sapling in saplings:
                grower.grow(sapling, depth)
            grown = [sapling.export() for sapling in saplings]
            parts = zip(grown, bags, leaves.T, strict=True)
            values = np.concatenate(
                [leaf_means(tree, bag, values[parents] + residuals) for tree, bag, parents in parts]
            )
            trees = nursery.assemble(grown)
            leaves = trees.walk(X)
            if trees.depth < depth:
                break
        return {"forest_": _as_forest(nursery, trees, values)}

    def _predict(self, X: np.ndarray) -> np.ndarray:
        return self.forest_.predict(X)


def _as_forest(nursery: Nursery, trees: Trees, values: np.ndarray) -> ForestRegressor:
    """Return a forest that predicts the mean of these leaf values, (leaves, d)."""
    return ForestRegressor(len(trees), n_jobs=nursery.forest.n_jobs)._set_fitted(
        trees_=trees, values_=values, circles_=None, target_shape_=values.shape[1:], n_features_in_=len(trees.offsets)
    )
