"""What is known about one hand in one image."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from spore.hand.geometry import hand_rotation, normal_from_angles, quaternion_of

if TYPE_CHECKING:
    from spore.forests import Grid

_RIPPLE = 4.0  # degrees: finer bumps in a posterior are its trees' noise
_VALLEY = 0.8  # of the lower peak: two modes have a dip between them
_NEGLIGIBLE = 0.05


@dataclass(frozen=True)
class Alternative:
    """A posterior's second mode.

    Attributes
    ----------
    azimuth, elevation : float
        Where it peaks, in degrees.
    probability : float
        The share of the posterior that is nearer to it than to the first mode.
    """

    azimuth: float
    elevation: float
    probability: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Hand:
    """One hand's orientation, pose and place. Camera axes have x right, y up and z towards the viewer.

    Attributes
    ----------
    azimuth, elevation : float
        The direction of `normal` in degrees, from -90 to 90: atan2(nx, nz), positive to the right, and asin(ny),
        positive upwards.
    roll : float
        Degrees in the image: 0 with the fingers up, growing anticlockwise.
    posterior : (azimuths, elevations) array
        The probability of each cell of `grid`.
    grid : Grid
        The posterior's cells, in degrees.
    pose : str or None
        The likeliest of `pose_probabilities`. None from a model that learned only angles.
    pose_probabilities : dict of str to float
        For each pose that the model knows.
    thumb : {"left", "right"}
        The thumb's side, seen with the fingers up.
    handedness : {"left", "right"}
        The person's hand.
    back : bool
        Whether the camera sees its back.
    box : (x, y, width, height)
        In pixels, without the forearm.
    centre : (x, y)
        The palm's centre in pixels.
    mask : (height, width) bool array
        The silhouette inside `box`.
    outline : (n, 2) array
        The silhouette's edge in the image's pixels.
    doubt : str or None
        Why the answer is not to be relied on, in a few words; None if it is `reliable`.
    id : int or None
        The hand's identity in a video.
    joints : dict of str to float, or None
        The 22 joint angles in degrees. This and the next three need ``joints=True``.
    landmarks : (21, 2) array or None
        Pixels in the image, in MediaPipe's order.
    landmarks_3d : (21, 3) array or None
        Millimetres from the wrist in camera axes, were the hand of average size.
    joint_reliability : float or None
        The chance that those are within 12 mm on average.

    Examples
    --------
    >>> import spore
    >>> from spore.hand.rendering import render_masks
    >>> from spore.hand.scenes import Scenes
    >>> (hand,) = spore.estimate(render_masks(Scenes.of("open", roll=90))[0])
    >>> hand.pose, hand.reliable, round(hand.roll, -1), hand.rotation.shape
    ('open', True, 90.0, (3, 3))
    """

    azimuth: float
    elevation: float
    roll: float
    pose: str | None
    thumb: str
    box: tuple[int, int, int, int]
    centre: tuple[float, float]
    handedness: str
    back: bool
    doubt: str | None
    id: int | None = None
    pose_probabilities: dict[str, float] = field(repr=False)
    posterior: np.ndarray = field(repr=False)
    grid: Grid = field(repr=False)
    mask: np.ndarray = field(repr=False)
    outline: np.ndarray = field(repr=False)
    joints: dict[str, float] | None = field(default=None, repr=False)
    landmarks: np.ndarray | None = field(default=None, repr=False)
    landmarks_3d: np.ndarray | None = field(default=None, repr=False)
    joint_reliability: float | None = field(default=None, repr=False)

    @property
    def reliable(self) -> bool:
        """Whether there is no `doubt`."""
        return self.doubt is None

    @property
    def normal(self) -> np.ndarray:
        """The unit normal of the hand's plane, shape (3,), on the side that faces the camera."""
        return normal_from_angles((self.azimuth, self.elevation))

    @property
    def rotation(self) -> np.ndarray:
        """A 3 x 3 matrix whose columns are across the hand, wrist to fingers, and `normal`."""
        return hand_rotation(self.azimuth, self.elevation, self.roll)

    @property
    def quaternion(self) -> np.ndarray:
        """`rotation` as a unit quaternion in SciPy's order: x, y, z, w."""
        return quaternion_of(self.rotation)

    @cached_property
    def spread(self) -> float:
        """The error to expect in either angle, in degrees: the posterior's mean absolute deviation from the answer."""
        return expected_error(self.posterior, self.grid, (self.azimuth, self.elevation))

    @cached_property
    def alternative(self) -> Alternative | None:
        """The highest peak away from the answer's own, or None. In a mask it is usually the mirror image (-a, -e)."""
        return _second_mode(self.posterior, self.grid, (self.azimuth, self.elevation))


def expected_error(density: np.ndarray, grid: Grid, angles: tuple[float, float]) -> float:
    """A density's mean absolute deviation from `angles`, in degrees, over both of them."""
    in_azimuth = density.sum(axis=1) @ np.abs(grid.centres[0] - angles[0])
    in_elevation = density.sum(axis=0) @ np.abs(grid.centres[1] - angles[1])
    return float(in_azimuth + in_elevation) / 2


def _second_mode(density: np.ndarray, grid: Grid, angles: tuple[float, float]) -> Alternative | None:
    smooth = grid.smooth(density[None], (_RIPPLE, _RIPPLE))[0]
    is_peak = (smooth >= cv2.dilate(smooth, np.ones((3, 3), np.uint8))) & (smooth > 0.02 * smooth.max())
    peaks = grid.points[is_peak.ravel()][np.argsort(-smooth[is_peak])]
    own = peaks[np.linalg.norm(peaks - angles, axis=1).argmin()]
    for peak in peaks:
        path = smooth.ravel()[grid.cell_of(np.linspace(own, peak, 16))]
        if path.min() < _VALLEY * min(path[0], path[-1]):
            probability = float(density.ravel()[(grid.points - (own + peak) / 2) @ (peak - own) > 0].sum())
            return Alternative(float(peak[0]), float(peak[1]), probability) if probability > _NEGLIGIBLE else None
    return None
