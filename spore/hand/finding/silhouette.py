"""A hand's outline in an image, and where its palm and wrist lie."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from spore.hand.boxes import Box
from spore.hand.finding import _outline, regions
from spore.hand.reader import Sighting


@dataclass(frozen=True, eq=False)
class Silhouette:
    """One located hand. Points are (x, y) in image pixels, y down, with whole numbers at pixel centres.

    Attributes
    ----------
    outline : (n, 2) float64
        The hand without its forearm: a closed polygon, clockwise on the screen, that starts in the
        middle of the wrist cut. Holes are filled. The vertices are not evenly spaced.
    region : (m, 2) float64
        The outline of the whole connected region, forearm included, also clockwise.
    centre : (2,) float64
        The palm's centre.
    radius : float
        About half the palm's width in pixels, were it to face the camera.
    wrist : (2,) float64
        The middle of the wrist.
    axis : (2,) float64
        The unit vector from the wrist towards the fingers.
    score : float
        How much it looks like a hand, from 0 to 1.
    cut_off : bool
        Whether a part of the hand is lost: past the image's border or, in a video of masks, against another hand.
    sighting : Sighting or None
        In a photo, what the reader saw of it.
    """

    outline: np.ndarray
    region: np.ndarray
    centre: np.ndarray
    radius: float
    wrist: np.ndarray
    axis: np.ndarray
    score: float
    cut_off: bool
    sighting: Sighting | None = field(default=None, repr=False)

    @property
    def roll(self) -> float:
        """The axis in degrees, from -180 to 180: 0 with the fingers up, growing anticlockwise."""
        return math.degrees(math.atan2(-self.axis[0], -self.axis[1]))

    @cached_property
    def area(self) -> float:
        """The area inside `outline`, in square pixels."""
        return regions.area(self.outline)

    @cached_property
    def box(self) -> Box:
        """x, y, width and height of the pixels whose centres `outline` spans."""
        x, y, width, height = cv2.boundingRect(self.outline.astype(np.float32))
        return x + 1, y + 1, max(width - 1, 1), max(height - 1, 1)

    @cached_property
    def mask(self) -> np.ndarray:
        """The silhouette in `box`: (height, width) bool."""
        x, y, width, height = self.box
        return _outline.fill(self.outline - (x, y), height, width).view(bool)

    def surroundings(self, image_shape: tuple[int, ...], margin: float) -> Box:
        """A box in the image around the hand and the start of its forearm, with `margin` palm radii to spare."""
        x, y, width, height = self.box
        arm_x, arm_y = (self.wrist - self.radius * self.axis).tolist()
        margin *= self.radius
        left, top = max(round(min(x, arm_x) - margin), 0), max(round(min(y, arm_y) - margin), 0)
        right = min(round(max(x + width, arm_x) + margin), image_shape[1])
        bottom = min(round(max(y + height, arm_y) + margin), image_shape[0])
        return left, top, right - left, bottom - top


def sigmoid(log_odds: float) -> float:
    """A score from 0 to 1. Written with tanh, it cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2


def largest_first(hands: list[Silhouette]) -> list[Silhouette]:
    """A lone hand's area is not worked out."""
    return sorted(hands, key=lambda hand: -hand.area) if len(hands) > 1 else hands
