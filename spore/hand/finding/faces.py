"""Find faces, and learn a person's skin from theirs, as Rosales and others do."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, reduce
from spore.hand.skin import SkinModel, histogram_skin
from spore.hand.skin.guessing import grow_skin, shrink

_SEARCH_SIZE = 320  # pixels along the longer side; the cascade sees faces from 24 of them
_HEAD_SIZE = 60  # and along a box that may be a head
_FACE_OF_HEAD = 0.55  # the least share of that box's width that its face takes up
_CHROMATICITY_REACH = 17  # of 255


def has_detector() -> bool:
    """Whether the `face` extra is installed."""
    return _cascade() is not None


def find_faces(photo: np.ndarray) -> list[Box]:
    """The upright, frontal faces in a BGR photo, largest first. Without the `face` extra there are none."""
    return _detect(photo, *reduce(photo, None, _SEARCH_SIZE), scale_factor=1.2, min_neighbor_number=4)


def face_in(photo: np.ndarray, box: Box) -> Box | None:
    """The face in a box of a BGR photo that may be a head, or None.

    One small box leaves the detector few chances to err, so it can be keener than in `find_faces`, and far quicker.
    """
    double, origin, step = reduce(photo, box, 2 * _HEAD_SIZE)
    small, _, halving = reduce(double, None, _HEAD_SIZE)
    faces = _detect(photo, small, origin, step * halving, scale_factor=1.1, min_neighbor_number=2)
    return faces[0] if faces and faces[0][2] > _FACE_OF_HEAD * min(box[2:]) else None


def face_skin(photo: np.ndarray, face: Box) -> SkinModel:
    """Learn the skin's colours from the box of a face in a BGR photo.

    The more skin-like half of the box gives a mean chromaticity, and the pixels near it are skin. The paper applies
    that to the whole frame, where it also takes brown clothes and wood. Here it marks the face, and the rest of
    the skin grows from that.
    """
    pixels = reduce(photo, check_box(face, photo.shape), 48)[0]
    likeness = histogram_skin().log_odds(pixels)
    mean = _chromaticity(pixels)[likeness >= np.median(likeness)].mean(axis=0)
    small, _, step = shrink(photo, None)
    is_near = np.linalg.norm(_chromaticity(small) - mean, axis=-1) < _CHROMATICITY_REACH
    # The box's corners hold hair and background.
    x, y, width, height = np.divide(face, step).tolist()
    oval = ((x + width / 2, y + height / 2), (0.8 * width + 1, 0.9 * height + 1), 0)
    is_inside = cv2.ellipse(np.zeros(is_near.shape, np.uint8), oval, 1, -1) > 0
    return SkinModel.fit(small, *grow_skin(small, is_near & is_inside))


def _detect(photo: np.ndarray, small: np.ndarray, origin: tuple[int, int], step: float, **keenness: float) -> list[Box]:
    """The faces in a part of a photo as `reduce` gives it, in the photo's pixels and largest first."""
    cascade, side = _cascade(), min(small.shape[:2])
    if cascade is None or side <= 24:
        return []
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    found = cascade.detect_multi_scale(grey, step_ratio=1, min_size=(24, 24), max_size=(side, side), **keenness)
    boxes = np.reshape([(face["c"], face["r"], face["width"], face["height"]) for face in found], (-1, 4)) * step
    boxes[:, :2] += origin
    return sorted((check_box(tuple(box), photo.shape) for box in boxes), key=lambda box: -box[2])


def _chromaticity(pixels: np.ndarray) -> np.ndarray:
    """Green and red as shares of 255 of each BGR pixel's sum."""
    return pixels[..., 1:] * (255 / (pixels.sum(axis=-1, keepdims=True) + 1.0))


@cache
def _cascade() -> Any:
    try:
        from skimage.data import lbp_frontal_face_cascade_filename
        from skimage.feature import Cascade
    except ImportError:
        return None
    return Cascade(lbp_frontal_face_cascade_filename())
