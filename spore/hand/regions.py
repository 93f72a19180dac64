"""The outlines of a mask's connected regions."""

import math

import cv2
import numpy as np

from spore.hand import _outline

LEAST_AREA = 80  # pixels: a smaller region has no shape to judge

# A region's outline has this many vertices along the side of a square of its area, at any resolution.
_VERTICES_A_SIDE = 64
_MOST_VERTICES = 4000


def outlines(mask: np.ndarray, most: int = 8, least_share: float = 0.0) -> list[np.ndarray]:
    """The smooth, clockwise (n, 2) outlines of a mask's largest regions, largest first, with holes filled.

    Parameters
    ----------
    mask : (height, width) bool or uint8 array
    most : int
        How many to return at most.
    least_share : float
        Leave out regions with less than this share of the largest one's area.
    """
    contours, _ = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = [-cv2.contourArea(contour, oriented=True) for contour in contours]  # a hole's comes out negative
    least = max(LEAST_AREA, least_share * max(areas, default=0))
    largest = sorted((i for i, area in enumerate(areas) if area >= least), key=lambda i: -areas[i])[:most]
    return [_outline.smooth(contours[i], _spacing(contours[i], areas[i])) for i in largest]


def coarse(outline: np.ndarray) -> np.ndarray:
    """The vertices of an outline that suffice for finding its palm."""
    return outline[::3]


def _spacing(contour: np.ndarray, area: float) -> float:
    return max(math.sqrt(area) / _VERTICES_A_SIDE, cv2.arcLength(contour, closed=True) / _MOST_VERTICES)
