"""Render scenes as colour photos: lit skin and a sleeve before a soft background."""

import cv2
import numpy as np

from spore.hand.rendering import SIZE, render_masks
from spore.hand.rendering.look import Look
from spore.hand.rendering.noise import smooth_noise
from spore.hand.rendering.surface import surface_of
from spore.hand.scenes import Scenes


def render_photos(scenes: Scenes, size: tuple[int, int] = SIZE, background: np.ndarray | None = None) -> np.ndarray:
    """Render hands with nails, creases and shadows. Each scene's seed picks its skin, sleeve, light and background.

    Parameters
    ----------
    scenes : Scenes
        n hands.
    size : (width, height)
        Pixels.
    background : (height, width, 3) BGR array, optional
        By default a softly mottled wall of a cool colour.

    Returns
    -------
    photos : (n, height, width, 3) uint8 array
        In BGR order.

    Examples
    --------
    >>> from spore.hand.scenes import Scenes
    >>> from spore.hand.shading import render_photos
    >>> render_photos(Scenes.of("ok", seed=3), (320, 240)).shape
    (1, 240, 320, 3)
    """
    return np.array([_photo(scenes[row], size, background) for row in range(len(scenes))])


def _photo(scene: Scenes, size: tuple[int, int], background: np.ndarray | None) -> np.ndarray:
    seed = int(scene.seed[0])
    rng = np.random.default_rng(seed)
    look, bare = Look.draw(rng), render_masks(scene.replace(roughness=0), size)[0]
    if background is None:
        wall = rng.uniform(110, 210) * np.array([1, rng.uniform(0.88, 1), rng.uniform(0.72, 0.86)], np.float32)
        background = (1 + 0.04 * smooth_noise(bare.shape, size[0] / 4, seed))[..., None] * wall
    photo = background.clip(0, 255).astype(np.uint8)

    surface = surface_of(scene, size)
    shown = np.isfinite(surface.heights)
    if shown.any():
        photo[shown] = look.shine_on(surface, np.where(bare[shown, None], look.albedo(surface), look.sleeve))
        x, y, width, height = cv2.boundingRect(cv2.dilate(shown.view(np.uint8), np.ones((3, 3), np.uint8)))
        window = photo[y : y + height, x : x + width]
        window[:] = cv2.GaussianBlur(window, (3, 3), 0.6)
    return photo
