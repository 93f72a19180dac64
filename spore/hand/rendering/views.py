"""Render scenes as silhouettes and as depth."""

from collections.abc import Iterator

import cv2
import numpy as np

from spore.hand.rendering._raster import fill_silhouettes, raise_surface
from spore.hand.rendering.flesh import ARM_CONES, ARM_LENGTH, CONES, PALM_CONES, flesh, forearm_direction
from spore.hand.rendering.noise import smooth_noise
from spore.hand.scenes import Scenes

SIZE = (160, 160)
MAX_SIDE = 8192
_BATCH = 256


def render_masks(scenes: Scenes, size: tuple[int, int] = SIZE) -> np.ndarray:
    """Render silhouettes in perspective.

    Parameters
    ----------
    scenes : Scenes
        n hands.
    size : (width, height)
        Pixels, up to 8,192 a side.

    Returns
    -------
    masks : (n, height, width) bool array
        True on the hand and its bare arm.

    Examples
    --------
    >>> from spore.hand.rendering import render_masks
    >>> from spore.hand.scenes import Scenes
    >>> render_masks(Scenes.of(["open", "v"]), (320, 240)).shape
    (2, 240, 320)
    """
    check_size(size)
    masks = np.zeros((len(scenes), size[1], size[0]), np.uint8)
    for start in range(0, len(scenes), _BATCH):
        batch, canvases = scenes[start : start + _BATCH], masks[start : start + _BATCH]
        discs, _ = _project_flesh(batch, size)
        fill_silhouettes(discs, CONES, ARM_CONES, _cuff_lines(batch, size), canvases)
        scales = batch.scale(size)
        for row in np.flatnonzero(batch.roughness):
            _roughen(canvases[row], batch.roughness[row], scales[row], int(batch.seed[row]))
    return masks.view(bool)


def iterate_masks(scenes: Scenes, size: tuple[int, int] = SIZE) -> Iterator[np.ndarray]:
    """Render the masks of `render_masks` a few at a time, in constant memory.

    Parameters
    ----------
    scenes : Scenes
        Any number of hands.
    size : (width, height)
        Pixels.

    Yields
    ------
    mask : (height, width) bool array
        Each scene's in turn.
    """
    for start in range(0, len(scenes), _BATCH):
        yield from render_masks(scenes[start : start + _BATCH], size)


def render_depth(scenes: Scenes, size: tuple[int, int] = SIZE) -> np.ndarray:
    """Render depth along the camera's axis, with the whole forearm, bare or not.

    Parameters
    ----------
    scenes : Scenes
        n hands.
    size : (width, height)
        Pixels.

    Returns
    -------
    depths : (n, height, width) float32 array
        Millimetres; 0 where there is no hand, as depth cameras have it.
    """
    check_size(size)
    depths = np.zeros((len(scenes), size[1], size[0]), np.float32)
    for depth, (heights, _, _), scale in zip(depths, raised_surfaces(scenes, size), scenes.scale(size), strict=True):
        np.divide(heights, -scale, out=depth, where=np.isfinite(heights))
    return depths


def raised_surfaces(scenes: Scenes, size: tuple[int, int]) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield each pixel's z in pixels, -inf off the hand; its normal in camera axes; and the cone that it lies on."""
    joined = (np.arange(len(CONES)) < PALM_CONES).view(np.uint8)
    for discs, levels, scale in zip(*_project_flesh(scenes, size), scenes.scale(size), strict=True):
        heights = np.full(size[::-1], -np.inf, np.float32)
        normals, owners = np.zeros((*heights.shape, 3), np.float32), np.zeros(heights.shape, np.uint8)
        raise_surface(discs, levels * scale, CONES, joined, 3 * scale, heights, normals, owners)
        yield heights, normals, owners


def _cuff_lines(scenes: Scenes, size: tuple[int, int]) -> np.ndarray:
    """The sleeves' edges: (n, 3) lines whose product with a pixel's (x, y, 1) is positive on the sleeve."""
    reach = np.minimum(scenes.forearm, ARM_LENGTH)[:, None] + [0, 1]
    pixels, _ = scenes.project(scenes.place(reach[..., None] * forearm_direction(scenes.joints)[:, None]), size)
    direction = pixels[:, 1] - pixels[:, 0]
    direction /= np.linalg.norm(direction, axis=1, keepdims=True) + 1e-12
    lines = np.column_stack([direction, -(direction * pixels[:, 0]).sum(axis=1)])
    return np.where(scenes.forearm[:, None] < ARM_LENGTH, lines, [0.0, 0.0, -1.0])


def _roughen(mask: np.ndarray, roughness: float, scale: float, seed: int) -> None:
    """Move the edge as a segmentation does: blurred, ragged, and on the whole too fat or too thin."""
    width = 2 * round(max(1.0, 2.2 * roughness * scale)) + 1
    soft = cv2.boxFilter(mask, cv2.CV_32F, (width, width))
    bias = (seed * 0.618034 % 1 - 0.5) * 0.4  # the golden ratio spreads successive seeds evenly
    level = 0.5 + min(roughness, 1.5) * (bias + 0.16 * smooth_noise(mask.shape, 8 * scale, seed))
    np.greater(soft, level.clip(0.03, 0.97), out=mask.view(bool))


def _project_flesh(scenes: Scenes, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each sphere's disc, (n, spheres, 3) x, y and radius in pixels, and its z in millimetres."""
    centres, radii = flesh(scenes.skeleton, scenes.joints, scenes.people)
    centres = scenes.place(centres)
    pixels, scale = scenes.project(centres, size)
    return np.ascontiguousarray(np.dstack([pixels, radii * scale])), centres[..., 2]


def check_size(size: tuple[int, int]) -> None:
    """Refuse a width and height that cannot be rendered."""
    if not all(1 <= side <= MAX_SIDE for side in size):
        raise ValueError(f"cannot render {size[0]} x {size[1]} pixels: each side must be from 1 to {MAX_SIDE}")
