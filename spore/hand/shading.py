"""Render scenes as colour photos: lit skin and a sleeve before a soft background."""

import cv2
import numpy as np

from spore.hand.rendering import SIZE, render_depth, render_masks
from spore.hand.rendering.noise import smooth_noise
from spore.hand.scenes import Scenes

_LIGHT_SKIN, _DARK_SKIN = np.array([172, 192, 238]), np.array([62, 86, 132])  # BGR
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_BLOOD = np.array([1.25, 1.15, 0.85], np.float32)  # light scatters in flesh, so its shadows turn red


def render_photos(scenes: Scenes, size: tuple[int, int] = SIZE, background: np.ndarray | None = None) -> np.ndarray:
    """Render shaded, skin-coloured hands. Each scene's seed picks its skin, sleeve, light and background.

    Parameters
    ----------
    scenes : Scenes
    size : (width, height)
        Pixels.
    background : (height, width, 3) BGR array, optional
        By default a softly mottled wall of a cool colour.

    Returns
    -------
    (n, height, width, 3) uint8 array
        In BGR order.
    """
    return np.array([_photo(scenes[row], size, background) for row in range(len(scenes))])


def _photo(scene: Scenes, size: tuple[int, int], background: np.ndarray | None) -> np.ndarray:
    seed = int(scene.seed[0])
    rng = np.random.default_rng(seed)
    skin = _LIGHT_SKIN + rng.random() ** 1.5 * (_DARK_SKIN - _LIGHT_SKIN)
    cloth = rng.uniform(50, 130) * np.array([1, rng.uniform(0.6, 0.9), rng.uniform(0.4, 0.6)])
    wall = rng.uniform(110, 210) * np.array([1, rng.uniform(0.88, 1), rng.uniform(0.72, 0.86)])
    light = np.array([rng.normal(0, 0.4), rng.normal(0.4, 0.25), 1])

    depth = render_depth(scene, size)[0]
    if background is None:
        background = (1 + 0.04 * smooth_noise(depth.shape, size[0] / 4, seed))[..., None] * wall.astype(np.float32)
    photo = background.astype(np.float32)
    x, y, width, height = cv2.boundingRect(cv2.dilate((depth > 0).view(np.uint8), _NEIGHBOURS))
    if width:
        window = np.s_[y : y + height, x : x + width]
        scale = float(scene.scale(size)[0])
        brightness = _brightness(depth[window], scale, light / np.linalg.norm(light))
        brightness *= 1 + 0.012 * smooth_noise(brightness.shape, 4 * scale, seed)
        bare = render_masks(scene.replace(roughness=0), size)[0][window][..., None]
        colour = np.where(bare, skin * brightness[..., None] ** _BLOOD, cloth * brightness[..., None])
        photo[window] = np.where(depth[window][..., None] > 0, colour, photo[window])
        photo[window] = cv2.GaussianBlur(photo[window], (3, 3), 0.6)
    return photo.clip(0, 255).astype(np.uint8)


def _brightness(depth: np.ndarray, scale: float, light: np.ndarray) -> np.ndarray:
    """Diffuse light on a depth map with `scale` pixels a millimetre, dimmed in its hollows."""
    inside = (depth > 0).astype(np.float32)

    def blurred(millimetres: float) -> np.ndarray:
        sigma = max(millimetres * scale, 0.3)
        return cv2.GaussianBlur(depth, (0, 0), sigma) / (cv2.GaussianBlur(inside, (0, 0), sigma) + 1e-6)

    # Smoothing rounds the seams between cones, but must not bridge the step from a finger to what lies behind it.
    smooth = depth + (blurred(2.5) - depth).clip(-1.2, 1.2)
    surface = np.where(depth > 0, smooth, cv2.dilate(depth, _NEIGHBOURS) + 1 / scale)
    right, down = (cv2.Sobel(surface, cv2.CV_32F, dx, 1 - dx, scale=scale / 8) for dx in (1, 0))
    facing = (right * light[0] - down * light[1] + light[2]) / np.sqrt(right**2 + down**2 + 1)
    hollow = ((depth - blurred(5)) / 14).clip(0, 1)
    return ((0.5 + 0.5 * facing.clip(0, 1)) * (1 - 0.35 * hollow)).astype(np.float32)
