"""Find hands for a model that a user has trained, whose signs may be shapes that the finder thinks little of."""

from typing import Any

import cv2
import numpy as np

from spore.hand import finding, regions
from spore.hand.silhouette import Silhouette

_PLUMP = 0.012  # area over squared perimeter: most open hands are above this, and lines are below


def taught_hands(image: np.ndarray, **options: Any) -> list[Silhouette]:
    """`find_hands`, but content with a faint likeness in a photo, and with any solid shape in a mask."""
    hands = finding.find_hands(image, expected=True, **options)
    return [hand for hand in hands if hand.score >= finding.POSSIBLE or (image.ndim == 2 and _is_plump(hand.region))]


def largest_region(image: np.ndarray) -> np.ndarray | None:
    """The whole region of the first of `taught_hands`, or None. A mask of one solid shape needs no search for it."""
    outlines = regions.outlines(image, most=2) if image.ndim == 2 else []
    if len(outlines) == 1 and _is_plump(outlines[0]):
        return outlines[0]
    return next((hand.region for hand in taught_hands(image)), None)


def _is_plump(outline: np.ndarray) -> bool:
    points = outline.astype(np.float32)
    return cv2.contourArea(points) > _PLUMP * cv2.arcLength(points, closed=True) ** 2
