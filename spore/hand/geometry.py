"""Angles, normals and rotations in camera axes: x right, y up, z towards the viewer."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cross product along the last axis. On a few vectors it takes a fifth of the time of `numpy.cross`."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def normal_from_angles(angles: ArrayLike) -> np.ndarray:
    """Unit normals, shape (..., 3), for azimuths and elevations in degrees, shape (..., 2)."""
    radians = np.radians(np.asarray(angles, float))
    sines, cosines, normals = np.sin(radians), np.cos(radians), np.empty((*radians.shape[:-1], 3))
    normals[..., 0] = cosines[..., 1] * sines[..., 0]
    normals[..., 1] = sines[..., 1]
    normals[..., 2] = cosines[..., 1] * cosines[..., 0]
    return normals


def angles_from_normal(normal: ArrayLike) -> np.ndarray:
    """Azimuths and elevations in degrees, shape (..., 2), of the side of each plane that faces the camera.

    The normals, shape (..., 3), may have any length and either sign.
    """
    normal = np.asarray(normal, float)
    normal = np.where(normal[..., 2:] < 0, -normal, normal)
    x, y, z = normal[..., 0], normal[..., 1], normal[..., 2]
    return np.degrees(np.stack([np.arctan2(x, z), np.arctan2(y, np.hypot(x, z))], axis=-1))


def hand_rotation(azimuth: ArrayLike, elevation: ArrayLike, roll: ArrayLike) -> np.ndarray:
    """Rotations, shape (..., 3, 3), whose columns are across the hand, wrist to fingers, and the normal.

    Angles are in degrees. The second column lies in the hand's plane and, seen from the camera, points along `roll`.
    """
    azimuth, elevation, roll = np.broadcast_arrays(azimuth, elevation, roll)
    normal = normal_from_angles(np.stack([azimuth, elevation], axis=-1))
    nx, ny, nz = np.moveaxis(normal, -1, 0)
    x, y = -np.sin(np.radians(roll)), np.cos(np.radians(roll))
    along = np.stack([x * nz, y * nz, -x * nx - y * ny], axis=-1)
    along /= np.linalg.norm(along, axis=-1, keepdims=True)
    return np.stack([cross(along, normal), along, normal], axis=-1)


def check_fov(fov: float | None) -> None:
    """Refuse a field of view that no pinhole camera has."""
    if fov is not None and not 0 < fov < 180:
        raise ValueError(f"fov must lie between 0 and 180 degrees, not {fov}")


def rotation_towards(x: float, y: float, z: float) -> np.ndarray:
    """The 3 x 3 rotation that takes the z axis to this unit vector by the shortest way (Rodrigues's formula)."""
    k = 1 / (1 + z + 1e-12)
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])


def quaternion_of(rotation: np.ndarray) -> np.ndarray:
    """The unit quaternion (x, y, z, w), with w not below 0, of a 3 x 3 rotation."""
    vector = cv2.Rodrigues(rotation)[0][:, 0]
    half = np.linalg.norm(vector) / 2
    return np.append(vector * np.sinc(half / np.pi) / 2, np.cos(half))


class Lens(NamedTuple):
    """A pinhole camera: its focal length, and the image's centre as x + iy, in pixels."""

    focal: float
    centre: complex

    @classmethod
    def of(cls, image_shape: tuple[int, ...], fov: float | None) -> "Lens | None":
        """The lens with a field of view in degrees across the image's longer side; None for None."""
        if fov is None:
            return None
        height, width = image_shape[:2]
        return cls(max(height, width) / 2 / math.tan(math.radians(fov) / 2), complex(width - 1, height - 1) / 2)

    def sight(self, point: complex) -> np.ndarray:
        """The 3 x 3 rotation that takes directions seen along the line of sight through a pixel to camera axes."""
        offset = point - self.centre
        length = math.hypot(abs(offset), self.focal)
        return rotation_towards(-offset.real / length, offset.imag / length, self.focal / length)

    def stretch(self, point: complex) -> np.ndarray:
        """The 2 x 2 matrix by which the image near a pixel is drawn out, away from the centre."""
        offset = (point - self.centre) / self.focal
        outwards = np.array([offset.real, offset.imag])
        return np.eye(2) + np.outer(outwards, outwards) / (1 + math.hypot(abs(offset), 1))
