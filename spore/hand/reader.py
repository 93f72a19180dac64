"""Run the reader: the network that looks at the crop round one hand."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from spore.hand.anatomy import AVERAGE_BONE_LENGTH, JOINT_LIMITS, bone_length, plane_axes
from spore.hand.crops import Crop
from spore.hand.geometry import Lens
from spore.hand.shipped import run_network

READER = "reader-1"  # a model that learns from its features stores this name, so a released reader stays for good
SIDE = 96  # pixels
CLEAR_SIDE = 3.0  # log odds of left or right
_MOST_LOOKS = 3
_MIRROR = np.array([-1, 1, 1], np.float32)
_CHIRALITY = 3.0  # log odds: what a skeleton that clearly is one hand's adds to the network's own belief


@dataclass(frozen=True, eq=False)
class Sighting:
    """What the reader sees in one crop. Directions are in the crop's `axes`.

    Attributes
    ----------
    crop : Crop
    picture : (SIDE, SIDE, 3) uint8 array
        What the network saw.
    to_image : (2, 3) array
        From (x, y, 1) of `points` to the image's pixels.
    present : float
        The log odds that the crop shows a hand.
    points : (21, 3) array
        Landmarks, in sides of the crop from its centre.
    normal : (3,) array
        Out of the palm. It is shorter than 1 where the network hesitates.
    radians : (22,) array
        Joint angles.
    log_error : float
        The log of the error that the network expects in its normal, in radians.
    left_logit : float
    pose_logits : (poses,) array
    mask_logits : (SIDE / 2, SIDE / 2) array
        The hand without its forearm.
    layers : list of pairs of arrays
        For each look: the last layer, (256,), and a middle one, (1008,), which keeps more of the picture.
    disagreement : float
        The distance between the two looks' normals.
    """

    crop: Crop
    picture: np.ndarray
    to_image: np.ndarray
    present: float
    points: np.ndarray
    normal: np.ndarray
    radians: np.ndarray
    log_error: float
    left_logit: float
    pose_logits: np.ndarray
    mask_logits: np.ndarray
    layers: list[tuple[np.ndarray, np.ndarray]]
    disagreement: float = 0.0

    @cached_property
    def landmarks(self) -> np.ndarray:
        """(21, 2) pixels in the image."""
        return self.points[:, :2] @ self.to_image[:, :2].T + self.to_image[:, 2]

    @cached_property
    def next_crop(self) -> Crop:
        """Where its own landmarks would have it look."""
        return Crop.around(self.landmarks)

    @cached_property
    def plane(self) -> np.ndarray:
        """The `plane_axes` of its landmarks."""
        return plane_axes(self.points)

    @cached_property
    def scale(self) -> float:
        """Sides of the crop to a millimetre, were the hand of average size."""
        return bone_length(self.points) / AVERAGE_BONE_LENGTH

    @cached_property
    def left(self) -> float:
        """The log odds of a left hand. A left hand's plane has its normal on the back, so the landmarks vote too."""
        return self.left_logit - _CHIRALITY * float(self.plane[:, 2] @ self.normal)

    @property
    def joints(self) -> np.ndarray:
        """(22,) degrees, in the order of `JOINT_NAMES`."""
        return np.minimum(np.maximum(np.degrees(self.radians), JOINT_LIMITS[:, 0]), JOINT_LIMITS[:, 1])

    @property
    def thumb_right(self) -> bool:
        """Whether the thumb is on the right, seen with the fingers up."""
        return (self.left > 0) == bool(self.normal[2] < 0)

    def both_ways(self) -> "Sighting":
        """Its mean with a look at the mirror image, which errs otherwise. So mirroring a photo mirrors the answer."""
        other = read_picture(cv2.flip(self.picture, 1), self.crop, self.to_image)
        normal = other.normal * _MIRROR
        return Sighting(
            self.crop,
            self.picture,
            self.to_image,
            (self.present + other.present) / 2,
            (self.points + other.points * _MIRROR) / 2,
            (self.normal + normal) / 2,
            (self.radians + other.radians) / 2,
            (self.log_error + other.log_error) / 2,
            (self.left_logit - other.left_logit) / 2,
            (self.pose_logits + other.pose_logits) / 2,
            cv2.addWeighted(self.mask_logits, 0.5, cv2.flip(other.mask_logits, 1), 0.5, 0),
            self.layers + other.layers,
            math.dist(self.normal, normal),
        )

    def as_hand(self, left: bool) -> "Sighting":
        """Itself, if it is of that hand. Else the same picture with its depths reversed, as the other hand casts it."""
        if left == (self.left > 0):
            return self
        return replace(
            self, points=self.points * (1, 1, -1), normal=self.normal * (1, 1, -1), left_logit=-self.left_logit
        )


def look(image: np.ndarray, crop: Crop, lens: Lens | None = None) -> Sighting:
    """Read a crop of a BGR photo or a bool mask. With a `lens`, its stretch off the axis is undone first."""
    stretch = None if lens is None else lens.stretch(crop.centre)
    picture = crop.cut(image if image.ndim == 3 else image.view(np.uint8) * np.uint8(255), SIDE, stretch=stretch)
    picture = picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR)
    return read_picture(picture, crop, crop.to_image(1, stretch=stretch) * (1, -1, 1))


def read_picture(picture: np.ndarray, crop: Crop, to_image: np.ndarray) -> Sighting:
    points, normal, radians, error, present, left, poses, last, middle, mask = run_network(READER, picture)
    return Sighting(
        crop,
        picture,
        to_image,
        present.item(),
        points,
        normal,
        radians,
        error.item(),
        left.item(),
        poses,
        mask,
        [(last, middle)],
    )


def settle(
    image: np.ndarray, crop: Crop, lens: Lens | None = None, fitting: float = 0.15, hopeless: float = -2.5
) -> Sighting:
    """Look, and look again where the landmarks lead, until the crop is `fitting` near them.

    It gives up where the log odds of a hand are under `hopeless`.
    """
    sighting = look(image, crop, lens)
    for _ in range(_MOST_LOOKS - 1):
        if sighting.present < hopeless or sighting.crop.distance(sighting.next_crop) < fitting:
            break
        sighting = look(image, sighting.next_crop, lens)
    return sighting if sighting.present < hopeless else sighting.both_ways()
