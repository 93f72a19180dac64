"""Move outlines, angles and densities between the camera's axes and the axes in which a model sees a hand."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from spore.forests import Grid
from spore.hand.crops import Crop
from spore.hand.finding import Silhouette
from spore.hand.geometry import Lens, angles_from_normal, normal_from_angles


def upright_axes(up: tuple[float, float] | np.ndarray, mirror: bool = False) -> np.ndarray:
    """The axes in which `shape_features` measures a shape, as the columns of a 3 x 3 matrix in camera axes."""
    return Crop(0, 1j * complex(*up)).axes * (-1 if mirror else 1, 1, 1)


def angles_in(axes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Express the camera's azimuths and elevations, (..., 2), in other axes, (..., 3, 3)."""
    return angles_from_normal((normal_from_angles(angles)[..., None, :] @ axes)[..., 0, :])


def rotate_density(axes: np.ndarray, density: np.ndarray, grid: Grid) -> np.ndarray:
    """Express a density over the angles in `axes`, (3, 3), as one over the camera's, on the same grid."""
    # Each of the camera's cells looks up where its normal lies in `axes`. `areas / level` is that map's Jacobian.
    normals, areas = _cells(grid)
    x, y, z = (axes.T.astype(np.float32) @ normals).reshape(3, *grid.shape)
    level = np.sqrt(x * x + z * z) + 1e-6
    rows, columns = (
        radians * float(np.degrees(1) / step) - float(centres[0] / step)
        for radians, centres, step in zip(
            (np.arctan2(x, z), np.arctan2(y, level)), grid.centres, grid.step, strict=True
        )
    )
    turned = cv2.remap(density, columns, rows, cv2.INTER_LINEAR) * (areas / level)
    turned += 1e-20  # flat, not undefined, should all of it leave the grid
    return turned / turned.sum()


def rectify(silhouette: Silhouette, lens: Lens) -> Silhouette:
    """The outlines and axis that the camera would see, were it turned to look straight at the hand.

    A lens stretches what lies off its axis, and a model would take that for a tilt.
    """
    to_ray = np.array([[1, 0, -lens.centre.real], [0, -1, lens.centre.imag], [0, 0, -lens.focal]])
    homography = np.diag([lens.focal, -lens.focal, -1]) @ lens.sight(complex(*silhouette.centre)).T @ to_ray
    marks = np.array([silhouette.centre, silhouette.centre + silhouette.axis])
    outline, region, (centre, ahead) = (
        cv2.perspectiveTransform(points[None], homography)[0]
        for points in (silhouette.outline, silhouette.region, marks)
    )
    return replace(silhouette, outline=outline, region=region, axis=(ahead - centre) / np.hypot(*(ahead - centre)))


@lru_cache(maxsize=8)
def _cells(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's normal, (3, cells), and its relative solid angle, which shrinks towards the poles."""
    normals = np.ascontiguousarray(normal_from_angles(grid.points).T, np.float32)
    return normals, np.hypot(normals[0], normals[2]).reshape(grid.shape)
