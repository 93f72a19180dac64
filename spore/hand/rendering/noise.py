"""Smooth random fields, for ragged edges and mottled surfaces."""

from functools import cache

import cv2
import numpy as np

_NOISE_SIDE = 512


def smooth_noise(shape: tuple[int, ...], grain: float, seed: int) -> np.ndarray:
    """A float32 field of deviation 1 with bumps about `grain` pixels wide and smaller ones on them."""
    # Drawing noise is slow, so a seed only picks where one fixed tile is looked at, and turned how far.
    x, y, turn = seed % 509, seed // 509 % 503, seed % 97
    cos, sin = np.cos(turn) * 8 / grain, np.sin(turn) * 8 / grain
    view = np.array([[cos, -sin, x], [sin, cos, y]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(_noise_tile(), view, (shape[1], shape[0]), flags=flags, borderMode=cv2.BORDER_WRAP)


@cache
def _noise_tile() -> np.ndarray:
    white = np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE))
    frequency = np.hypot(np.fft.fftfreq(_NOISE_SIDE)[:, None], np.fft.rfftfreq(_NOISE_SIDE))
    tile = np.fft.irfft2(np.fft.rfft2(white) / (1 + (frequency * 30) ** 2))
    return (tile / tile.std()).astype(np.float32)
