"""Split criteria: the built-in ones, and the base class for your own."""

from spore.criteria.base import Criterion, Node, Side, Targets
from spore.criteria.built_in import (
    AbsoluteError,
    Circular,
    Entropy,
    GaussianEntropy,
    Gini,
    Mixed,
    Poisson,
    Unavailable,
    Variance,
    as_criterion,
)
from spore.criteria.checking import check_criterion
from spore.criteria.native_gains import NATIVE_GAIN, NUMBA_SIGNATURE

__all__ = [
    "NATIVE_GAIN",
    "NUMBA_SIGNATURE",
    "AbsoluteError",
    "Circular",
    "Criterion",
    "Entropy",
    "GaussianEntropy",
    "Gini",
    "Mixed",
    "Node",
    "Poisson",
    "Side",
    "Targets",
    "Unavailable",
    "Variance",
    "as_criterion",
    "check_criterion",
]
