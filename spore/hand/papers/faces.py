"""Find faces, and learn a person's skin from theirs, as Rosales and others do."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, downscale
from spore.hand.skin import SkinModel, histogram_skin
from spore.hand.skin.growing import SIZE, grow_skin

_SEARCH_SIZE = 320  # pixels along the longer side; the cascade sees faces from 24 of them
_CHROMATICITY_REACH = 17  # of 255


def find_faces(photo: np.ndarray) -> list[Box]:
    """The upright, frontal faces in a BGR photo, largest first."""
    small, _, step = downscale(photo, None, _SEARCH_SIZE)
    grey, side = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), min(small.shape[:2])
    found = _cascade().detect_multi_scale(grey, 1.2, step_ratio=1, min_size=(24, 24), max_size=(side, side))
    boxes = np.reshape([(face["c"], face["r"], face["width"], face["height"]) for face in found], (-1, 4)) * step
    return sorted((check_box(tuple(box), photo.shape) for box in boxes), key=lambda box: -box[2])


def face_skin(photo: np.ndarray, face: Box) -> SkinModel:
    """Learn the skin's colours from the box of a face in a BGR photo.

    The more skin-like half of the box gives a mean chromaticity, and the pixels near it are skin. The paper applies
    that to the whole frame, where it also takes brown clothes and wood. Here it marks the face, and the rest of
    the skin grows from that, away from the colours of the chest.
    """
    pixels = downscale(photo, check_box(face, photo.shape), 48)[0]
    likeness = histogram_skin().log_odds(pixels)
    mean = _chromaticity(pixels)[likeness >= np.median(likeness)].mean(axis=0)
    small, _, step = downscale(photo, None, SIZE)
    is_near = np.linalg.norm(_chromaticity(small) - mean, axis=-1) < _CHROMATICITY_REACH
    # The box's corners hold hair and background.
    x, y, width, height = np.divide(face, step).tolist()
    oval = ((x + width / 2, y + height / 2), (0.8 * width + 1, 0.9 * height + 1), 0)
    is_inside = cv2.ellipse(np.zeros(is_near.shape, np.uint8), oval, 1, -1) > 0
    chest = np.zeros_like(is_near)
    chest[int(y + 1.6 * height) : int(y + 2.2 * height), max(int(x - width / 2), 0) : int(x + 1.5 * width)] = True
    return grow_skin(small, is_near & is_inside, chest).stricter(-1)  # fingers lie in deeper shade than a face


def _chromaticity(pixels: np.ndarray) -> np.ndarray:
    """Green and red as shares of 255 of each BGR pixel's sum."""
    return pixels[..., 1:] * (255 / (pixels.sum(axis=-1, keepdims=True) + 1.0))


@cache
def _cascade() -> Any:
    try:
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade
    except ImportError:
        raise ImportError("finding a face needs scikit-image: install spore's `face` extra, or give `face`") from None
    return Cascade(lbp_frontal_face_cascade_filename())
