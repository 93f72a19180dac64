"""Angles, normals and rotations in camera axes: x right, y up, z towards the viewer."""

import math

import numpy as np
from numpy.typing import ArrayLike


def normal_from_angles(angles: ArrayLike) -> np.ndarray:
    """Unit normals, shape (..., 3), for azimuths and elevations in degrees, shape (..., 2)."""
    radians = np.radians(np.asarray(angles, float))
    azimuth, elevation = radians[..., 0], radians[..., 1]
    level = np.cos(elevation)
    return np.stack([level * np.sin(azimuth), np.sin(elevation), level * np.cos(azimuth)], axis=-1)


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
    return np.stack([np.cross(along, normal), along, normal], axis=-1)


def check_fov(fov: float | None) -> None:
    """Refuse a field of view that no pinhole camera has."""
    if fov is not None and not 0 < fov < 180:
        raise ValueError(f"fov must lie between 0 and 180 degrees, not {fov}")


def focal_length(image_shape: tuple[int, ...], fov: float) -> float:
    """The focal length in pixels, for a field of view in degrees across the image's longer side."""
    check_fov(fov)
    return max(image_shape[:2]) / 2 / math.tan(math.radians(fov) / 2)


def sight_rotation(point: tuple[float, float], image_shape: tuple[int, ...], fov: float) -> np.ndarray:
    """The 3 x 3 rotation that takes directions seen along the line of sight to camera axes.

    Parameters
    ----------
    point : (x, y) in pixels
        Where the line of sight meets the image.
    image_shape : (height, width, ...)
    fov : float
        The field of view across the image's longer side, in degrees.
    """
    height, width = image_shape[:2]
    focal = focal_length(image_shape, fov)
    x, y = (width - 1) / 2 - point[0], point[1] - (height - 1) / 2
    length = math.hypot(x, y, focal)
    x, y, z = x / length, y / length, focal / length
    k = 1 / (1 + z)  # the shortest turn from (0, 0, 1) to (x, y, z), which points from the hand to the camera
    return np.array([[1 - k * x * x, -k * x * y, x], [-k * x * y, 1 - k * y * y, y], [-x, -y, z]])
