"""Guess where a face is, with no detector, from how the regions of skin lie."""

import math

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box
from spore.hand.finding import Silhouette, regions
from spore.hand.finding.search import GOOD_ENOUGH, LIKELY, candidates
from spore.hand.skin.guessing import skin_models

ARM_REACH = 5.5  # face widths

_HEIGHT = (1.15, 2.4)  # of a head and its neck, over their width
_LEAST_CONVEXITY = 0.8
_HAND_SHARE = (0.1, 0.7)  # of the head's area; a pair of equal lumps is two fists


def guess_faces(photo: np.ndarray) -> list[Box]:
    """The face in a BGR photo, if it shows an upright oval of skin with a smaller hand below it or beside it.

    An oval alone may as well be a fist, and so is not taken for a face.
    """
    clear: list[Silhouette] = []  # a hand under one guess at the skin may be a lump under the next
    for skin in skin_models(photo):
        shapes = candidates(photo, skin)
        clear += [shape for shape in shapes if shape.score >= GOOD_ENOUGH]
        for head in sorted(shapes, key=lambda shape: -regions.area(shape.region)):
            x, y, width, height = cv2.boundingRect(head.region.astype(np.float32))
            is_oval = _HEIGHT[0] < height / width < _HEIGHT[1] and regions.convexity(head.region) > _LEAST_CONVEXITY
            # What reaches the bottom or a side is an arm or the room.
            is_apart = x > 0 and x + width < photo.shape[1] and y + height < photo.shape[0]
            is_hand = any(regions.depth(hand.outline, head.centre) > 0 for hand in clear)
            if is_oval and is_apart and not is_hand and any(_is_hand_of(head, shape, width) for shape in shapes):
                return [check_box((x, y + width // 5, width, width), photo.shape)]
    return []


def _is_hand_of(head: Silhouette, shape: Silhouette, face_width: int) -> bool:
    return (
        shape.score >= LIKELY
        and _HAND_SHARE[0] < shape.area / regions.area(head.region) < _HAND_SHARE[1]
        and shape.centre[1] > head.region[:, 1].min()
        and math.dist(shape.centre, head.centre) < ARM_REACH * face_width
    )
