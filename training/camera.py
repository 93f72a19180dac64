"""What cameras and rooms do to a picture: casts, exposure, blur, noise and compression."""

import cv2
import numpy as np

_GREY = np.tile([0.114, 0.587, 0.299], (3, 1))
_NOISE = np.random.default_rng(0).normal(0, 1, (384, 384, 1)) + np.random.default_rng(1).normal(0, 0.5, (384, 384, 3))
_NOISE = (128 + 16 * _NOISE).clip(0, 255).astype(np.uint8)
_LEVELS = np.arange(256) / 255


def spoil(picture: np.ndarray, rng: np.random.Generator, coarsest: float) -> np.ndarray:
    """A square BGR picture as another camera would take it, at no less than `coarsest` of its resolution."""
    side = len(picture)
    grey, small, shaken, noisy, compressed, amount, other = rng.random(7)
    saturation = 0 if grey < 0.12 else 0.5 + grey
    gains = np.exp(rng.normal(0, 0.09 * (grey >= 0.12), 3) + rng.normal(0, 0.2))
    picture = cv2.transform(picture, gains[:, None] * (_GREY + saturation * (np.eye(3) - _GREY)))
    picture = cv2.LUT(
        picture, (255 * (0.12 * other**2 + _LEVELS ** np.exp(rng.normal(0, 0.25))).clip(0, 1)).astype("u1")
    )
    if shaken < 0.1:
        picture = cv2.blur(picture, (rng.integers(1, 4) * 2 + 1, 1)[:: rng.choice([1, -1])])
    if small < 0.35:
        picture = cv2.resize(cv2.blur(picture, (3, 3)), (round(side * coarsest ** (small / 0.35)),) * 2)
    if noisy < 0.5:
        top, left = rng.integers(len(_NOISE) - side, size=2)
        strength = 0.45 * amount**2
        grain = _NOISE[top : top + len(picture), left : left + len(picture)]
        picture = cv2.addWeighted(picture, 1, grain, strength, -128 * strength)
    if compressed < 0.12:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(30 + 60 * amount)]
        picture = cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
    return picture if len(picture) == side else cv2.resize(picture, (side, side))


def over(sprite: np.ndarray, background: np.ndarray) -> np.ndarray:
    """Lay BGR times alpha, and alpha, on a background of the same size."""
    clear = cv2.cvtColor(255 - cv2.extractChannel(sprite, 3), cv2.COLOR_GRAY2BGR)
    return cv2.add(cv2.cvtColor(sprite, cv2.COLOR_BGRA2BGR), cv2.multiply(background, clear, scale=1 / 255))


def tinted(sprite: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A cut-out hand in another skin tone and another light."""
    darker = rng.random() ** 2 * np.array([0.75, 0.7, 0.55])
    return cv2.transform(sprite, np.diag([*np.exp(rng.normal(0.08, 0.05, 3) - darker), 1]))
