"""Project many features to a few for a forest to split on, in closed form: kernel ridge regression."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from spore.stored import Stored, require

_PENALTIES = np.geomspace(3e-3, 10, 8)
_MAX_CENTRES = 1000


@dataclass(frozen=True, eq=False)
class Ridge(Stored, kind="ridge"):
    """A weighted sum of Gaussians round some training rows, as in Nyström's method.

    Attributes
    ----------
    centres : (m, features) float32 array
    width : float
        The squared distance at which a Gaussian has fallen to 1 / e.
    weights, offsets : (m, outputs) and (outputs,) arrays
    """

    centres: np.ndarray
    width: float
    weights: np.ndarray
    offsets: np.ndarray

    def __post_init__(self) -> None:
        shapes = np.ndim(self.centres), np.ndim(self.width), np.ndim(self.offsets), np.shape(self.weights)
        require(shapes == (2, 0, 1, np.shape(self.centres)[:1] + np.shape(self.offsets)), "bad projection")

    def __call__(self, X: np.ndarray) -> np.ndarray:
        return self._kernel(X) @ self.weights + self.offsets

    @classmethod
    def cross_fitted(
        cls, X: np.ndarray, targets: list[np.ndarray], folds: np.ndarray, step: int = 1
    ) -> tuple[Self, np.ndarray]:
        """Fit each (n, d) array of `targets` with the penalty that does best across the (n,) `folds`.

        Every `step`-th row may be a centre. Returns the model of all rows, and each row's outputs by the model of the
        other folds. A forest that learns from those learns how far the projection errs on new rows.
        """
        centres = X[::step][np.linspace(0, len(X) // step - 1, min(len(X) // step, _MAX_CENTRES)).astype(int)]
        centres = centres.astype(np.float16).astype(np.float32)  # which halves a model file
        width, y = 2 * float(centres.var(axis=0).sum()) + 1e-3, np.hstack(targets)
        mean = y.mean(axis=0)
        unfitted = cls(centres, width, np.zeros((len(centres), len(mean))), mean)
        # Nyström features: after this whitening, an ordinary ridge penalty is the kernel's own norm.
        values, vectors = np.linalg.eigh(unfitted._kernel(centres).astype(float))
        whitening = vectors / np.sqrt(np.maximum(values, 1e-3))
        features, y = unfitted._kernel(X) @ whitening, y - mean

        gram, moments = features.T @ features, features.T @ y
        held_out = np.empty((len(_PENALTIES), *y.shape))
        for fold in np.unique(folds):
            # Subtracting a fold's own sums from the totals gives the normal equations of the other folds.
            own = features[folds == fold]
            held_out[:, folds == fold] = own @ _solutions(gram - own.T @ own, moments - own.T @ y[folds == fold])
        sizes, columns = [target.shape[1] for target in targets], np.arange(len(mean))
        errors = np.add.reduceat(np.square(held_out - y).sum(axis=1), np.cumsum([0, *sizes[:-1]]), axis=1)
        best = errors.argmin(axis=0).repeat(sizes)
        weights = whitening @ _solutions(gram, moments)[best, :, columns].T
        return cls(centres, width, weights, mean), held_out[best, :, columns].T + mean

    def _kernel(self, X: np.ndarray) -> np.ndarray:
        squares = np.square(X).sum(axis=1, keepdims=True) + self._squares - 2 * X @ self.centres.T
        return np.exp(-np.maximum(squares, 0) / self.width)

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.square(self.centres).sum(axis=1)


def _solutions(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(penalties, features, outputs). One eigendecomposition solves every penalty."""
    values, vectors = np.linalg.eigh(gram)
    return vectors @ (vectors.T @ moments / (values + _PENALTIES[:, None])[..., None])
