"""The upright square round a hand: what the detector finds, and what the reader looks at."""

import cmath
import math
from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

MARGIN = 1.35  # a crop's side over the extent of the hand's landmarks
_MOST_SAMPLES = 4  # along each side of a crop's pixel


class Crop(NamedTuple):
    """A square in an image. Points and vectors are complex numbers: x + iy in pixels, with y down.

    Attributes
    ----------
    centre : complex
    across : complex
        From its left edge to its right, seen with the fingers up.
    """

    centre: complex
    across: complex

    @classmethod
    def around(cls, landmarks: np.ndarray) -> Self:
        """The crop for (21, 2 or 3) landmarks in pixels, with the knuckles above the wrist."""
        points = [complex(x, y) for x, y, *_ in landmarks.tolist()]
        return cls.holding(points, sum(points[5::4]) / 4 - points[0] or -1j)

    @classmethod
    def holding(cls, points: Iterable[complex], up: complex) -> Self:
        """The crop round any complex points, with its top towards `up`."""
        right = 1j * up / abs(up)
        upright = [point / right for point in points]
        xs, ys = [point.real for point in upright], [point.imag for point in upright]
        low, high = complex(min(xs), min(ys)), complex(max(xs), max(ys))
        extent = max((high - low).real, (high - low).imag, 1.0)
        return cls((low + high) / 2 * right, MARGIN * extent * right)

    @property
    def side(self) -> float:
        return abs(self.across)

    @property
    def axes(self) -> np.ndarray:
        """The crop's own right, up and towards the viewer, as the columns of a 3 x 3 rotation in camera axes."""
        right = self.across / self.side
        return np.array([[right.real, right.imag, 0], [-right.imag, right.real, 0], [0, 0, 1]])

    def distance(self, other: "Crop") -> float:
        """How far another crop is from this one: the shift in sides, the log of the zoom, and half of the turn."""
        change = cmath.log(other.across / self.across)
        return math.hypot(1.5 * abs(other.centre - self.centre) / self.side, change.real, change.imag / 2)

    def to_image(self, size: int, mirror: bool = False, stretch: np.ndarray | None = None) -> np.ndarray:
        """The 2 x 3 matrix from the pixels of a `size` x `size` picture of the crop to the image's.

        A 2 x 2 `stretch` says how the image is distorted about the crop's centre.
        """
        down = 1j * self.across / size
        right = -self.across / size if mirror else self.across / size
        if stretch is not None:
            right, down = (complex(*stretch @ (step.real, step.imag)) for step in (right, down))
        corner = self.centre - (right + down) * (size - 1) / 2
        return np.array([[right.real, down.real, corner.real], [right.imag, down.imag, corner.imag]])

    def cut(self, image: np.ndarray, size: int, mirror: bool = False, stretch: np.ndarray | None = None) -> np.ndarray:
        """A `size` x `size` picture of the crop. Past the image's border, the border's pixels repeat."""
        samples = min(math.ceil(self.side / size / 2.3), _MOST_SAMPLES)  # each blends 2 x 2 pixels; fewer would alias
        fine = size * samples
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        matrix = self.to_image(fine, mirror, stretch)
        picture = cv2.warpAffine(image, matrix, (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return picture if samples == 1 else cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)

    def locate(self, landmarks: np.ndarray, mirror: bool = False) -> np.ndarray:
        """(n, 3) pixels, with y down, as sides of the crop from its centre, in its `axes`."""
        points = (landmarks - (self.centre.real, self.centre.imag, 0)) * (1, -1, 1) @ self.axes / self.side
        return points * (-1, 1, 1) if mirror else points

    def place(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `locate`."""
        return points @ self.axes.T * (self.side, -self.side, self.side) + (self.centre.real, self.centre.imag, 0)
