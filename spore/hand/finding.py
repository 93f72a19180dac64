"""From a mask or a photo to located hands."""

import math

import cv2
import numpy as np

from spore.hand import _outline
from spore.hand.silhouette import Silhouette

SURE = 0.9


def find_hands(image: np.ndarray, *, skin: object = None, expected: bool = False) -> list[Silhouette]:
    """The hands in a BGR photo or a mask, largest first."""
    if image.ndim == 3:
        from spore.hand.skin import skin_mask

        image = skin_mask(image, order="bgr")
    return hands_in_mask(image)


def hands_in_mask(mask: np.ndarray) -> list[Silhouette]:
    """The hands in a mask, largest first."""
    contours, _ = cv2.findContours(np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    areas = [-cv2.contourArea(contour, oriented=True) for contour in contours]
    least = max(100, 0.2 * max(areas, default=0))
    hands = []
    for contour, area in zip(contours, areas, strict=True):
        if not least <= area < 0.9 * mask.size:
            continue
        region = _outline.smooth(contour, math.sqrt(area) / 64)
        circles = _outline.inscribed_circles(region[::4], 4, 0.8)
        if not len(circles):
            continue
        bends = np.linalg.norm(region - (np.roll(region, 8, 0) + np.roll(region, -8, 0)) / 2, axis=1) ** 2
        fingers = np.average(region, axis=0, weights=bends)
        circle = circles[np.argmin(np.linalg.norm(circles[:, :2] - fingers, axis=1))]
        centre, radius = circle[:2], circle[2]
        ring = centre + 1.6 * radius * np.array([(math.cos(a), math.sin(a)) for a in np.arange(48) * math.pi / 24])
        depth = np.array([cv2.pointPolygonTest(region.astype(np.float32), tuple(p), True) for p in ring]) / radius
        axis = centre - ring[np.argmax(depth)] if depth.max() > 0.45 else fingers - centre
        axis /= np.linalg.norm(axis) + 1e-9
        wrist = centre - 1.2 * radius * axis
        outline = _outline.cut(region, *axis, wrist @ axis, *centre)
        hands.append(Silhouette(outline, region, centre, radius, wrist, axis, 1.0, False))
    return sorted(hands, key=lambda hand: -hand.area)
