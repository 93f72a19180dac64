"""The outlines of a mask's connected regions."""

import math

import cv2
import numpy as np

from spore.hand.finding import _outline

LEAST_AREA = 50  # pixels: a smaller region has no shape to judge

# A region's outline has this many vertices along the side of a square of its area, at any resolution.
_VERTICES_A_SIDE = 64
_MOST_VERTICES = 4000


def outlines(mask: np.ndarray, least_share: float = 0.0) -> list[np.ndarray]:
    """The smooth, clockwise (n, 2) outlines of a mask's regions, largest first, with holes filled.

    Parameters
    ----------
    mask : (height, width) bool or uint8 array
    least_share : float
        Leave out regions with less than this share of the largest one's area.
    """
    contours, _ = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = [-cv2.contourArea(contour, oriented=True) for contour in contours]  # a hole's comes out negative
    least = max(LEAST_AREA, least_share * max(areas, default=0))
    largest = sorted((i for i, area in enumerate(areas) if area >= least), key=lambda i: -areas[i])
    return [_outline.smooth(contours[i], _spacing(contours[i], areas[i])) for i in largest]


def soft_outlines(levels: np.ndarray, least_share: float = 0.0) -> list[np.ndarray]:
    """The same for the regions above 127 in a uint8 map, drawn to a fraction of its pixels."""
    found = outlines(levels > 127, least_share)
    for outline in found:
        _outline.snap(outline, levels)
    return found


def signed_distance(outline: np.ndarray, point: np.ndarray) -> float:
    """How far inside an outline a point lies, in pixels; negative outside."""
    return cv2.pointPolygonTest(coarse(outline).astype(np.float32), point.tolist(), measureDist=True)


def nearest(found: list[np.ndarray], point: np.ndarray, reach: float) -> np.ndarray | None:
    """The outline around a point, or else the nearest one within `reach` pixels of it."""
    depths = [signed_distance(outline, point) for outline in found]
    return found[depths.index(max(depths))] if found and max(depths) >= -reach else None


def area(outline: np.ndarray) -> float:
    """The area inside an outline, in square pixels."""
    return cv2.contourArea(outline.astype(np.float32))


def compactness(outline: np.ndarray) -> float:
    """Area over squared perimeter: 0.08 for a disc, about 0.012 for an open hand on a long arm, less for a line."""
    return area(outline) / (cv2.arcLength(outline.astype(np.float32), closed=True) ** 2 + 1e-9)


def solidity(outline: np.ndarray) -> float:
    """The share of its convex hull that an outline fills."""
    return area(outline) / (area(cv2.convexHull(outline.astype(np.float32))) + 1e-9)


def coarse(outline: np.ndarray) -> np.ndarray:
    """The vertices of an outline that suffice for finding its palm."""
    return outline[::3]


def _spacing(contour: np.ndarray, area: float) -> float:
    return max(math.sqrt(area) / _VERTICES_A_SIDE, cv2.arcLength(contour, closed=True) / _MOST_VERTICES)
