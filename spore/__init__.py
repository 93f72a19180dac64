"""Random forests whose leaves hold distributions, and hand orientation, pose and joints on top of them.

`ForestRegressor` and `ForestClassifier` work as scikit-learn's forests do, and `DensityForest` predicts whole
distributions. `convert` takes a model of XGBoost, LightGBM, CatBoost or scikit-learn. `estimate` reads the hands in an
image, and `track` those in a video.

Examples
--------
>>> import spore
>>> forest = spore.ForestClassifier(random_state=0).fit([[0], [1], [8], [9]], ["low", "low", "high", "high"])
>>> forest.predict([[0.5], [8.5]]).tolist()
['low', 'high']
"""

from __future__ import annotations

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from spore import baselines, criteria, hand, metrics, plots
    from spore._forest import SIMD
    from spore.estimator import NotFittedError
    from spore.forests import DensityForest, ForestClassifier, ForestRegressor, GeneralizedForest, Grid, Posterior
    from spore.forests.conversion import convert, from_sklearn
    from spore.hand import Hand, HandEstimator, draw, estimate, track
    from spore.methods.comparison import compare
    from spore.methods.specialized_maps import SpecializedMaps
    from spore.methods.staging import StagedForest

__version__ = "0.2.0"

# Each name is imported on first use, so a program that only wants forests never loads OpenCV. `load` searches these
# modules in order for a stored class, which is why some are listed with no names.
_HOMES = {
    "spore._forest": ["SIMD"],
    "spore.estimator": ["NotFittedError"],
    "spore.forests": ["DensityForest", "ForestClassifier", "ForestRegressor", "GeneralizedForest", "Grid", "Posterior"],
    "spore.forests.conversion": ["convert", "from_sklearn"],
    "spore.methods.staging": ["StagedForest"],
    "spore.methods.specialized_maps": ["SpecializedMaps"],
    "spore.methods.comparison": ["compare"],
    "spore.baselines": [],
    "spore.hand": ["Hand", "HandEstimator", "draw", "estimate", "track"],
    "spore.hand.joints": [],
    "spore.hand.paper_joints": [],
}
_MODULES = ["baselines", "criteria", "hand", "metrics", "plots"]

__all__ = [
    "SIMD", "DensityForest", "ForestClassifier", "ForestRegressor", "GeneralizedForest", "Grid", "Hand",
    "HandEstimator", "NotFittedError", "Posterior", "SpecializedMaps", "StagedForest", "baselines", "compare",
    "convert", "criteria", "draw", "estimate", "from_sklearn", "hand", "load", "metrics", "plots", "track",
]  # fmt: skip


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote, in this release or an earlier one.

    The file is checked, and no code from it is run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    model : estimator
        The fitted estimator, of the class that saved it.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a later release.

    Examples
    --------
    >>> import pathlib, tempfile, spore
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "forest.spore")
    ...     spore.ForestRegressor(10).fit([[0], [1]], [0.0, 1.0]).save(path)
    ...     spore.load(path)
    ForestRegressor(n_estimators=10)
    """
    from spore.formats import files
    from spore.stored import Stored

    def find_kind(name: str) -> type[Stored] | None:
        """Import the layers, lowest first, until one defines the class."""
        for module in _HOMES:
            if name not in Stored.kinds:
                importlib.import_module(module)
        return Stored.kinds.get(name)

    return files.load(path, find_kind)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"spore.{name}")
    for module, names in _HOMES.items():
        if name in names:
            return globals().setdefault(name, getattr(importlib.import_module(module), name))
    raise AttributeError(f"module 'spore' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
