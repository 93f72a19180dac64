"""What is known about one hand in one image."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from spore.hand.geometry import hand_rotation, normal_from_angles

if TYPE_CHECKING:
    from spore.forest import Grid

MODE_SEPARATION = 15.0  # degrees; nearer peaks are ripples on one mode
LEAST_MODE_PROBABILITY = 0.05


@dataclass(frozen=True)
class Alternative:
    """The posterior's second mode: its angles in degrees, and the probability nearer to it than to the first."""

    azimuth: float
    elevation: float
    probability: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Hand:
    """One hand's orientation, pose and place. Camera axes: x right, y up, z towards the viewer.

    Attributes
    ----------
    azimuth, elevation : float
        atan2(nx, nz) and asin(ny) of `normal`, in degrees. NaN from a model that learned only poses.
    roll : float
        Degrees in the image: 0 with the fingers up, growing anticlockwise.
    posterior : ndarray of shape (azimuths, elevations), or None
        The probability of each cell of `grid`.
    pose : str or None
        The likeliest of `pose_probabilities`. None from a model that learned only angles.
    thumb : {"left", "right"}
        The thumb's side, seen with the fingers up.
    box : (x, y, width, height)
        In pixels, without the forearm.
    centre : (x, y)
        The palm's centre in pixels.
    mask : bool ndarray of shape (height, width)
        The silhouette inside `box`.
    outline : ndarray of shape (n, 2)
        The silhouette's edge in the image's pixels.
    reliable : bool
        Whether the model can judge this shape.
    id : int or None
        The hand's identity in a video.
    joints, landmarks, landmarks_3d, joint_reliability
        With ``joints=True``: named angles in degrees; (21, 2) pixels; (21, 3) in camera axes; a score from 0 to 1.
    """

    azimuth: float
    elevation: float
    roll: float
    pose: str | None
    thumb: str
    box: tuple[int, int, int, int]
    centre: tuple[float, float]
    reliable: bool
    id: int | None = None
    pose_probabilities: dict[str, float] = field(repr=False)
    posterior: np.ndarray | None = field(repr=False)
    grid: Grid | None = field(repr=False)
    mask: np.ndarray = field(repr=False)
    outline: np.ndarray = field(repr=False)
    joints: dict[str, float] | None = field(default=None, repr=False)
    landmarks: np.ndarray | None = field(default=None, repr=False)
    landmarks_3d: np.ndarray | None = field(default=None, repr=False)
    joint_reliability: float | None = field(default=None, repr=False)

    @property
    def normal(self) -> np.ndarray:
        """The unit normal of the hand's plane, shape (3,), on the side that faces the camera."""
        return normal_from_angles((self.azimuth, self.elevation))

    @property
    def rotation(self) -> np.ndarray:
        """A 3 x 3 matrix whose columns are across the hand, wrist to fingers, and `normal`."""
        return hand_rotation(self.azimuth, self.elevation, self.roll)

    @cached_property
    def spread(self) -> float:
        """The error to expect in either angle, in degrees: the posterior's mean absolute deviation from the answer."""
        if self.posterior is None or self.grid is None:
            return math.nan
        azimuths, elevations = self.grid.centres
        in_azimuth = self.posterior.sum(axis=1) @ np.abs(azimuths - self.azimuth)
        in_elevation = self.posterior.sum(axis=0) @ np.abs(elevations - self.elevation)
        return float(in_azimuth + in_elevation) / 2

    @cached_property
    def alternative(self) -> Alternative | None:
        """The highest peak away from the answer's own, or None. It is usually the mirror image (-a, -e)."""
        if self.posterior is None or self.grid is None:
            return None
        density, points = self.posterior.ravel(), self.grid.points
        is_peak = (self.posterior >= cv2.dilate(self.posterior, np.ones((5, 5), np.uint8))).ravel()
        cells = np.flatnonzero(is_peak & (density > 0.05 * density.max()))
        peaks = points[cells[np.argsort(-density[cells])]]
        own = peaks[np.linalg.norm(peaks - (self.azimuth, self.elevation), axis=1).argmin()]
        others = peaks[np.linalg.norm(peaks - own, axis=1) > MODE_SEPARATION]
        if len(others) == 0:
            return None
        second = others[0]
        probability = float(density[(points - (own + second) / 2) @ (second - own) > 0].sum())
        if probability < LEAST_MODE_PROBABILITY:
            return None
        return Alternative(float(second[0]), float(second[1]), probability)
