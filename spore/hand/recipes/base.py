"""What every recipe shares: what it is given, and what it answers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spore.estimator import Estimator
from spore.hand.boxes import Box
from spore.hand.finding import Silhouette
from spore.hand.finding.masks import taught_hands
from spore.hand.finding.outlining import outline_of
from spore.hand.finding.photos import sightings_in
from spore.hand.finding.silhouette import largest_first
from spore.hand.geometry import Lens
from spore.hand.reader import Sighting
from spore.hand.recipes.targets import HandTargets

NO_HAND = "may be no hand"
UNFAMILIAR = "unlike the hands that the model learned"
CUT_OFF = "cut off"
_ANY_ORIENTATION = 22.0  # degrees of spread


class Reading(NamedTuple):
    """What a recipe makes of one hand.

    Attributes
    ----------
    density : array on the recipe's grid, or None without angles
    proba : (poses,) array, or None without poses
    axes : (3, 3) array, or None
        Those in which `density` measures its angles, as columns in the line of sight's. None is no turn.
    doubt : str or None
        Why the answer is not to be relied on.
    thumb_right : bool or None
        Where the recipe knows.
    """

    density: np.ndarray | None
    proba: np.ndarray | None
    axes: np.ndarray | None = None
    doubt: str | None = None
    thumb_right: bool | None = None


class Example(NamedTuple):
    """One hand of a training image: its box, and what the recipe needs to know of it."""

    box: Box
    features: Any
    is_faint: bool = False  # whether it may well be no hand


@dataclass(eq=False, repr=False)
class Recipe(Estimator):
    """Features and the model on them. `HandEstimator` checks all input.

    Attributes
    ----------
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
    learns_from = "outlines"
    is_taught = True  # by a user, whose signs may be shapes that the shipped models think little of

    def find(self, image: np.ndarray, lens: Lens | None = None, face: Box | None = None) -> list[Silhouette]:
        """The hands in a photo or a mask, largest first."""
        if image.ndim == 2:
            return self.find_in_mask(image, face)
        return self._outlined(image, sightings_in(image, lens))

    def _outlined(self, photo: np.ndarray, sightings: list[Sighting]) -> list[Silhouette]:
        return largest_first([self.outline(photo, sighting) for sighting in sightings])

    def find_in_mask(self, mask: np.ndarray, face: Box | None) -> list[Silhouette]:
        return taught_hands(mask, face)

    def outline(self, photo: np.ndarray, sighting: Sighting) -> Silhouette:
        """The silhouette that it reads of a hand in a photo."""
        return outline_of(sighting, photo.shape)

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        """Judge one hand."""
        raise NotImplementedError

    def widest_spread_of(self, hand: Silhouette) -> float:
        """The spread in degrees past which a hand is not reliable."""
        return _ANY_ORIENTATION

    def read_largest(self, image: np.ndarray) -> Reading | None:
        """Judge the largest hand in a photo or a mask, if there is one."""
        return next(map(self.read, self.find(image)), None)

    def transform(self, image: np.ndarray) -> np.ndarray | None:
        """The float32 vector that the model sees of the largest hand in a photo or a mask, if there is one."""
        raise NotImplementedError

    def examples(self, n_images: int, index: int, image: np.ndarray) -> list[Example]:
        """The hands of one of `n_images` that `fit` might learn from, largest first."""
        raise NotImplementedError

    def choose(self, candidates: list[list[Example]], poses: np.ndarray | None) -> list[Example | None]:
        """The hand of each image that its labels describe, if it has one."""
        return [next((hand for hand in hands if not hand.is_faint), None) for hands in candidates]

    def fit(self, examples: list[Any], targets: HandTargets) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Learn from the `features` of the chosen examples, and return the out-of-bag angles and pose probabilities."""
        raise NotImplementedError
