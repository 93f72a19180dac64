"""Learn the colours of skin in one photo from a little of it."""

import math

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, downscale
from spore.hand.skin.colours import SkinModel

SIZE = 128  # pixels along a photo's longer side while its colours are learned
# From log blue, green and red to lightness, warmth and redness, and by how much each varies in one skin.
_AXES = np.array([[1 / 3, 1 / 3, 1 / 3], [-0.5, 0, 0.5], [0.5, -1, 0.5]], np.float32)
_SPREAD = np.array([0.6, 0.03, 0.018])
_DEEPENING = 0.3  # shade is lit by the skin round it, so a colour deepens as it darkens
_REACH, _ALIKE = 2.6, 2.0  # deviations from the seed's colour: of a pixel, and on average of a region apart from it
_OTHER_SAMPLES = 60
_ROUNDS = 2


def grow_skin(small: np.ndarray, seed: np.ndarray, other: np.ndarray | None = None) -> SkinModel:
    """A model for a small BGR photo, from bool masks of some of its skin, and of some of what is not skin.

    What is like the seed in colour, and more so than like the other, is the first guess. Each round then counts the
    colours inside and outside the guess, and guesses again.
    """
    if not seed.any():
        return SkinModel.fit(small, seed, 1.0)
    black = 2 + 0.12 * float(small[seed].mean())
    colours = _whitened(cv2.transform(np.log(small + np.float32(black)), _AXES), seed)
    distances = np.linalg.norm(colours, axis=2)
    guess, other = distances < _REACH, np.zeros_like(seed) if other is None else other
    if len(samples := colours[other]) > 2:
        samples = samples[:: 1 + len(samples) // _OTHER_SAMPLES]
        # A pixel's squared distance to each sample, less that to the seed. Two may be skin that strayed in.
        guess[guess] = (np.square(samples).sum(axis=1) < 2 * colours[guess] @ samples.T).sum(axis=1) < 3
    for _ in range(_ROUNDS):
        _, labels = cv2.connectedComponents((guess & ~other | seed).view(np.uint8), connectivity=4)
        is_skin = np.bincount(labels.ravel(), distances.ravel()) < _ALIKE * np.bincount(labels.ravel())
        is_skin[0], is_skin[labels[seed]] = False, True
        model = SkinModel.fit(small, is_skin[labels], black)
        guess = cv2.blur(model.log_odds(small), (5, 5)) > 127
    return model


def _whitened(colours: np.ndarray, seed: np.ndarray) -> np.ndarray:
    """Colours as deviations from the seed's, allowing for its own spread and for other light."""
    usual = np.median(colours[seed], axis=0)
    offsets, changes = colours - usual, np.diag(_SPREAD)
    changes[1, 0] = -_DEEPENING * _SPREAD[0] * np.sign(usual[1])
    covariance = offsets[seed].T @ offsets[seed] / seed.sum() + changes @ changes.T
    return cv2.transform(offsets, np.linalg.inv(np.linalg.cholesky(covariance)))


def calibrate(photo: np.ndarray, box: Box) -> SkinModel:
    """Learn the colours of skin, or of a glove, from a box of a BGR photo that is mostly that."""
    x, y, width, height = check_box(box, photo.shape)
    small, _, step = downscale(photo, None, SIZE)
    inside = np.zeros(small.shape[:2], bool)
    top, left = min(int(y / step), small.shape[0] - 1), min(int(x / step), small.shape[1] - 1)
    inside[top : math.ceil((y + height) / step), left : math.ceil((x + width) / step)] = True
    # A loose box holds some background, which lies far from its usual colour.
    distances = np.abs(small - np.median(small[inside], axis=0)).sum(axis=2)
    return grow_skin(small, inside & (distances <= 2 * np.median(distances[inside])))
