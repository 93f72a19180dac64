"""What every recipe shares: what it is given, and what it answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from spore.estimator import Estimator
from spore.hand.boxes import Box
from spore.hand.finding import Silhouette
from spore.hand.finding.masks import hands_in_mask, hands_of_any_shape
from spore.hand.finding.outlining import outline_of
from spore.hand.finding.photos import LEAST_PRESENT, SMALLEST_HAND, sightings_in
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


def first_reason(doubts: dict[str, bool]) -> str | None:
    """The first of some reasons for doubt that holds."""
    return next((reason for reason, holds in doubts.items() if holds), None)


class Example(NamedTuple):
    """One hand of a training image: its box, and what the recipe needs to know of it."""

    box: Box
    features: Any
    is_faint: bool = False  # whether it may well be no hand


@dataclass(eq=False, repr=False)
class Recipe(Estimator):
    """Features and the model on them. `HandEstimator` checks all input.

    To learn, it takes the `examples` of each image, `choose`s one of them, and `fit`s. To answer, it `find`s the hands
    in an image and `read`s each.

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

    point = "median"  # which point of a posterior is the answer
    learns_from = "outlines"  # for `spore info`
    is_user_trained = True  # and not shipped

    def find(self, image: np.ndarray, lens: Lens | None = None, face: Box | None = None) -> list[Silhouette]:
        """The hands in a photo or a mask, largest first."""
        return self.find_in_mask(image, face) if image.ndim == 2 else self.find_in_photo(image, lens)

    def find_in_mask(self, mask: np.ndarray, face: Box | None) -> list[Silhouette]:
        """A user's signs may be shapes that the shipped finder thinks little of."""
        return hands_of_any_shape(mask, face) if self.is_user_trained else hands_in_mask(mask, face)

    def find_in_photo(
        self,
        photo: np.ndarray,
        lens: Lens | None,
        known: Sequence[Sighting] | None = None,
        smallest: float = SMALLEST_HAND,
        least: float = LEAST_PRESENT,
    ) -> list[Silhouette]:
        """The one search, for photos and for the frames of a video. The arguments are those of `sightings_in`."""
        return self._outlined(photo, sightings_in(photo, lens, known, smallest, least))

    def confirm(self, sighting: Sighting) -> Sighting:
        """The sighting, with higher odds of a hand if the recipe knows better than the networks."""
        return sighting

    def _outlined(self, photo: np.ndarray, sightings: list[Sighting]) -> list[Silhouette]:
        return largest_first([self.outline(photo, sighting) for sighting in sightings])

    def outline(self, photo: np.ndarray, sighting: Sighting) -> Silhouette:
        """The silhouette that it reads of a hand in a photo."""
        return outline_of(sighting, photo.shape)

    def read(self, hand: Silhouette, lens: Lens | None = None) -> Reading:
        """Judge one hand."""
        raise NotImplementedError

    def max_spread(self, hand: Silhouette) -> float:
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
