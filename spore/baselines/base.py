"""What the comparison methods share: one set of forest settings, so that only the method differs."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_forest_targets
from spore.columns import Columns, read_table
from spore.estimator import Estimator, reads_one_fit
from spore.forests import DensityForest, Forest
from spore.forests.scores import r_squared
from spore.forests.tuning import is_auto
from spore.methods.staging import StagedForest
from spore.stored import require

AnyForest = TypeVar("AnyForest", bound=Forest)

# Fixed values for a DensityForest's "auto", which would otherwise choose other settings in each method.
_FOR_AUTO = {"max_features": 1 / 3, "min_samples_leaf": 5, "min_samples_split": 2, "split": "axis"}


@dataclass(eq=False, repr=False)
class Baseline(Estimator):
    """The base of the methods that the SPORE paper compares itself with.

    Parameters
    ----------
    forest : DensityForest, optional
        A forest whose settings all the forests inside copy. By default they have the paper's settings.
    n_jobs : int or None, default=-1
        The number of threads. -1 uses every core, and None uses one.
    random_state : int or None, default=None
        The seed of all the forests.
    """

    forest: DensityForest | None = None
    _: KW_ONLY
    n_jobs: int | None = -1
    random_state: int | None = None

    _task = "regressor"

    columns_: Columns = field(init=False)
    target_shape_: tuple[int, ...] = field(init=False)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from X, of shape (rows, features), and y, of shape (rows,) or (rows, targets). Return self."""
        X, columns = read_table(X)
        y = check_forest_targets(y, len(X))
        fitted = self._fit(X, y.reshape(len(y), -1), np.random.default_rng(self.random_state))
        return self._set_fitted(columns_=columns, **fitted, target_shape_=y.shape[1:])

    @reads_one_fit
    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the predicted targets, of shape (rows,) or (rows, targets), as `y` was."""
        X = self.columns_.encode(X, self)
        return self._predict(X).reshape(len(X), *self.target_shape_)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R squared of `predict(X)` against `y`."""
        return r_squared(y, self.predict(X), sample_weight)

    def _check_loaded(self) -> None:
        """Predicting any rows shows whether the parts fit each other."""
        self._predict(np.zeros((2, self.columns_.count))).reshape(2, *self.target_shape_)
        require(isinstance(self.columns_, Columns) and min(self.target_shape_, default=1) > 0, "bad columns or targets")

    def _fit(self, X: np.ndarray, y: np.ndarray, random: np.random.Generator) -> dict[str, Any]:
        """Return the fitted attributes."""
        raise NotImplementedError

    def _predict(self, X: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _new(self, kind: type[AnyForest], random: np.random.Generator, **changes: Any) -> AnyForest:
        return forest_like(self.forest, kind, n_jobs=self.n_jobs, random_state=int(random.integers(2**63)), **changes)


def forest_like(template: DensityForest | None, kind: type[AnyForest], **changes: Any) -> AnyForest:
    """Return a forest of this kind with the template's settings, or the paper's, wherever they apply."""
    settings = (template or StagedForest.paper().expert).get_params(deep=False)
    settings |= {name: value for name, value in _FOR_AUTO.items() if is_auto(settings[name])}
    return kind(**{name: settings[name] for name in kind().get_params(deep=False) if name in settings} | changes)
