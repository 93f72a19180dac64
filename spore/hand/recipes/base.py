"""What every recipe shares: which outline it reads, and what it answers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spore.estimator import Estimator
from spore.hand.finding import Silhouette
from spore.hand.finding.taught import largest_region, taught_hands
from spore.hand.recipes.features import SHAPE_FEATURES, UP, shape_features
from spore.stored import require


class Reading(NamedTuple):
    """What a recipe makes of one outline. `density` is over the angles in `axes`; None is the camera's."""

    density: np.ndarray | None
    proba: np.ndarray | None
    axes: np.ndarray | None = None
    familiar: bool = True
    thumb: str | None = None


@dataclass(eq=False, repr=False)
class Recipe(Estimator):
    """Features and the model on them. `HandEstimator` finds the hands, and checks all input.

    Attributes
    ----------
    cuts_ : bool
        Whether it reads the hand cut at the wrist and turned upright, or else the whole region as the image has it.
    forest_ : the forest that gives the posterior, if there is one
    grid_ : Grid, or None without angles
    classes_ : ndarray, empty without poses
    """

    _: KW_ONLY
    n_jobs: int | None = -1
    random_state: int | None = 0
    verbose: int = 0

    forest_: Any = field(init=False)
    grid_: Any = field(init=False)
    classes_: np.ndarray = field(init=False)

    point = "median"
    n_features = SHAPE_FEATURES
    cuts_ = False

    def find(self, image: np.ndarray, **options: Any) -> list[Silhouette]:
        """The hands in a photo or a mask, largest first. The options are those of `find_hands`."""
        return taught_hands(image, **options)

    def view(self, silhouette: Silhouette) -> tuple[np.ndarray, Any]:
        """The outline that it reads, and the direction that it takes for up."""
        return (silhouette.outline, silhouette.axis) if self.cuts_ else (silhouette.region, UP)

    def view_in(self, image: np.ndarray) -> tuple[np.ndarray, Any] | None:
        """The `view` of the largest hand in a photo or a mask, or None."""
        if self.cuts_:
            return next(map(self.view, self.find(image)), None)
        region = largest_region(image, self.find)
        return None if region is None else (region, UP)

    def features(self, outline: np.ndarray, up: Any) -> np.ndarray:
        """The float32 vector that the model sees."""
        return shape_features(outline, up)

    def read(self, outline: np.ndarray, up: Any) -> Reading:
        """Judge one (n, 2) outline whose fingers point along `up`."""
        raise NotImplementedError

    def _check_loaded(self) -> None:
        """Reading any shape shows whether the parts fit each other."""
        reading = self.read(np.array([[0.0, 0], [2, 0], [2, 3], [0, 3]]), UP)
        proba = reading.proba
        require(np.ndim(reading.familiar) == 0, "bad novelty limit")
        require(self.grid_ is None or (self.grid_ == self.forest_.grid_ and len(self.grid_.shape) == 2), "bad grid")
        require(self.classes_.shape == ((0,) if proba is None else proba.shape), "bad poses")
