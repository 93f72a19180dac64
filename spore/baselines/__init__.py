"""The methods that the SPORE paper compares itself with, on our engine."""

from spore.baselines.adaboost import AdaBoostForest
from spore.baselines.base import Baseline, forest_like
from spore.baselines.gradient import AlternatingForest, GradientBoostedTrees
from spore.baselines.multi_layered import MultiLayeredForest
from spore.baselines.single_variate import SingleVariateForest
from spore.estimator import Estimator
from spore.forests import DensityForest, ForestClassifier, ForestRegressor
from spore.methods.staging import StagedForest

__all__ = [
    "AdaBoostForest",
    "AlternatingForest",
    "Baseline",
    "GradientBoostedTrees",
    "MultiLayeredForest",
    "SingleVariateForest",
    "paper_methods",
]


def paper_methods(
    poses: bool = False, *, forest: DensityForest | None = None, n_jobs: int | None = -1
) -> dict[str, Estimator]:
    """Return SPORE and its rivals under the paper's names, unfitted, for `spore.compare`.

    Parameters
    ----------
    poses : bool
        Whether to add RF Clf, the forest that learns the poses alone.
    forest : DensityForest, optional
        Settings for every method's forests, in place of the paper's.
    n_jobs : int or None
        The number of threads. -1 uses every core, and None uses one.

    Returns
    -------
    methods : dict of str to estimator

    Examples
    --------
    >>> list(paper_methods())
    ['SPORE', 'ML-RF MtR', 'SL-RF SV', 'RF AdaBoost', 'ML-RF1', 'ML-RF2', 'ML-RF3', 'ARF', 'GBT']
    """
    methods: dict[str, Estimator] = {
        "SPORE": StagedForest.paper(
            expert=forest_like(forest, DensityForest),
            weights_regressor=forest_like(forest, ForestRegressor, criterion="variance"),
            n_jobs=n_jobs,
        ),
        "ML-RF MtR": MultiLayeredForest(forest, n_jobs=n_jobs),
        "SL-RF SV": SingleVariateForest(forest, n_jobs=n_jobs),
        "RF AdaBoost": AdaBoostForest(forest, n_jobs=n_jobs),
        "ML-RF1": MultiLayeredForest(forest, marginalization="best", n_jobs=n_jobs),
        "ML-RF2": MultiLayeredForest(forest, marginalization="modes", n_jobs=n_jobs),
        "ML-RF3": MultiLayeredForest(forest, marginalization="posteriors", n_jobs=n_jobs),
        "ARF": AlternatingForest(forest, n_jobs=n_jobs),
        "GBT": GradientBoostedTrees(forest, n_jobs=n_jobs),
    }
    if poses:
        methods["RF Clf"] = forest_like(forest, ForestClassifier, criterion="entropy", n_jobs=n_jobs)
    return methods
