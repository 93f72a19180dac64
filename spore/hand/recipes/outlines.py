"""What the recipes on outlines share: which outline they read."""

from typing import Any

import numpy as np

from spore.hand.finding import Silhouette
from spore.hand.finding.masks import only_region
from spore.hand.finding.outlining import outline_by_colour
from spore.hand.geometry import Lens
from spore.hand.reader import Sighting
from spore.hand.recipes.base import NO_HAND, Reading, Recipe
from spore.hand.recipes.features import SHAPE_FEATURES, UP, shape_features
from spore.hand.recipes.turning import rectify
from spore.stored import require

_LIKELY = 0.04  # the score below which a shape is doubtful even as a user's sign


class OutlineRecipe(Recipe):
    """A recipe that sees only a hand's edge. In a photo, that is the edge of its skin.

    Attributes
    ----------
    cuts_ : bool
        Whether it reads the hand cut at the wrist and turned upright, or else the whole region as the image has it.
    """

    n_features = SHAPE_FEATURES
    cuts_ = False

    def outline(self, photo: np.ndarray, sighting: Sighting) -> Silhouette:
        return outline_by_colour(photo, super().outline(photo, sighting))

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        reading = self.read_outline(*self.view(hand if lens is None else rectify(hand, lens)))
        return reading._replace(doubt=NO_HAND) if hand.score < _LIKELY else reading

    def read_largest(self, image: np.ndarray) -> Reading | None:
        view = self.view_in(image)
        return None if view is None else self.read_outline(*view)

    def transform(self, image: np.ndarray) -> np.ndarray | None:
        view = self.view_in(image)
        return None if view is None else self.features(*view)

    def view(self, hand: Silhouette) -> tuple[np.ndarray, Any]:
        """The outline that it reads, and the direction that it takes for up."""
        return (hand.outline, hand.axis) if self.cuts_ else (hand.region, UP)

    def view_in(self, image: np.ndarray) -> tuple[np.ndarray, Any] | None:
        """The `view` of the largest hand in a photo or a mask, or None."""
        region = None if self.cuts_ or image.ndim == 3 else only_region(image)
        return next(map(self.view, self.find(image)), None) if region is None else (region, UP)

    def features(self, outline: np.ndarray, up: Any) -> np.ndarray:
        return shape_features(outline, up)

    def read_outline(self, outline: np.ndarray, up: Any) -> Reading:
        """Judge one (n, 2) outline whose fingers point along `up`."""
        raise NotImplementedError

    def _check_loaded(self) -> None:
        """Reading any shape shows whether the parts fit each other."""
        require(np.ndim(getattr(self, "novelty_", 0)) == 0, "bad novelty limit")
        proba = self.read_outline(np.array([[0.0, 0], [2, 0], [2, 3], [0, 3]]), UP).proba
        require(self.grid_ is None or (self.grid_ == self.forest_.grid_ and len(self.grid_.shape) == 2), "bad grid")
        require(self.classes_.shape == ((0,) if proba is None else proba.shape), "bad poses")
