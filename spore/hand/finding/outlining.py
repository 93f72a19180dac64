"""Draw the edge of a hand that the reader has seen: by the reader's own mask, or by the colour of its skin."""

from dataclasses import replace

import cv2
import numpy as np

from spore.hand.anatomy import BONES
from spore.hand.boxes import downscale
from spore.hand.finding import regions
from spore.hand.finding.cutting import follow_palm
from spore.hand.finding.silhouette import Silhouette, sigmoid
from spore.hand.reader import Sighting
from spore.hand.skin.growing import grow_skin

_BONES = np.array(BONES)
_PALM_RADIUS = 42.0  # millimetres
_MOST_OUTSIDE = 2  # landmarks past the image's border, not counting the wrist: more, and the hand is cut off
_COLOUR_SIZE = 160  # pixels along the box in which skin is told by its colour


def outline_of(sighting: Sighting, image_shape: tuple[int, ...]) -> Silhouette:
    """The silhouette in the reader's own mask."""
    # Log odds as bytes, 24 levels to a unit, with even odds at 128.
    levels = cv2.addWeighted(sighting.mask_logits, 24, sighting.mask_logits, 0, 128, dtype=cv2.CV_8U)
    side = len(levels)
    # The bones hold the fingers on where the mask is faint, and the rim keeps the outline closed.
    joints = (sighting.points[:, :2] * (side, -side) + side / 2).astype(np.int32)
    levels = cv2.max(levels, cv2.polylines(np.zeros_like(levels), joints[_BONES], False, 150))
    cv2.rectangle(levels, (0, 0), (side - 1, side - 1), 0)
    found = regions.soft_outlines(levels)
    edge = found[0] if found else cv2.convexHull(joints)[:, 0] * 1.0
    from_mask = np.array([[1, 0, (1 - side) / 2], [0, -1, (side - 1) / 2], [0, 0, side]]) / side
    edge = cv2.transform(edge[None], sighting.to_image @ from_mask)[0]

    # The outline starts nearest the wrist, and stays just inside the image, whose edge is at -0.5.
    landmarks, (right, bottom) = sighting.landmarks, (image_shape[1] - 0.55, image_shape[0] - 0.55)
    points = [complex(x, y) for x, y in landmarks.tolist()]
    start = int(np.abs(edge.view(complex) - points[0]).argmin())
    outline = np.minimum(np.maximum(np.concatenate([edge[start:], edge[:start]]), -0.45), (right, bottom))
    n_outside = sum(not (0 <= point.real <= right and 0 <= point.imag <= bottom) for point in points[1:])
    axis, centre = points[9] - points[0] or -1j, 0.35 * points[0] + 0.65 / 4 * sum(points[5::4])
    return Silhouette(
        outline=outline,
        region=outline,
        centre=np.array([centre.real, centre.imag]),
        radius=_PALM_RADIUS * sighting.scale * sighting.crop.side,
        wrist=landmarks[0],
        axis=np.array([axis.real / abs(axis), axis.imag / abs(axis)]),
        score=sigmoid(sighting.present),
        cut_off=n_outside > _MOST_OUTSIDE,
        sighting=sighting,
    )


def outline_by_colour(photo: np.ndarray, hand: Silhouette) -> Silhouette:
    """A photo's hand as a mask of its skin would give it: with a finer edge, and with the forearm in its `region`."""
    small, origin, step = downscale(photo, hand.surroundings(photo.shape, margin=3), _COLOUR_SIZE)
    skin = grow_skin(small, *hand_seeds([hand], small.shape, origin, step)).segment(small, size=_COLOUR_SIZE)
    last = photo.shape[1] - 0.55, photo.shape[0] - 0.55
    found = [((edge + 0.5) * step - 0.5 + origin).clip(-0.45, last) for edge in regions.soft_outlines(skin.probability)]
    region = regions.nearest(found, hand.centre, 0)
    finer = None if region is None else follow_palm(region, hand.centre, hand, photo.shape)
    return hand if finer is None else replace(finer, score=hand.score, cut_off=hand.cut_off, sighting=hand.sighting)


def hand_seeds(
    hands: list[Silhouette], shape: tuple[int, ...], origin: tuple[int, int], step: float
) -> tuple[np.ndarray, np.ndarray]:
    """In a reduced picture, the masks of what is surely these hands' skin, and of what lies just beside them."""
    inside, beside = np.zeros((2, *shape[:2]), np.uint8)
    for hand in hands:
        edge, wrist = ((points - origin) / step for points in (hand.outline, hand.wrist))
        polygon, radius = [edge.round().astype(np.int32)], hand.radius / step
        cv2.polylines(beside, polygon, True, 1, max(round(1.6 * radius), 1))
        cv2.polylines(cv2.fillPoly(beside, polygon, 0), polygon, True, 0, max(round(0.5 * radius), 1))
        cv2.circle(beside, (wrist - 0.5 * radius * hand.axis).round().astype(int), round(1.9 * radius), 0, -1)
        cv2.polylines(cv2.fillPoly(inside, polygon, 1), polygon, True, 0, max(round(0.15 * radius), 1))
    return inside > 0, (beside > 0) & (inside == 0)
