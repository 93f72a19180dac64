"""Cut a hand out of the region around its palm."""

import math

import numpy as np

from spore.hand.finding import _outline, palms, regions
from spore.hand.finding.palms import BACK, COMPASS, Palms
from spore.hand.finding.silhouette import Silhouette, sigmoid

# In palm radii:
_FLESH = 0.5  # beyond a hand's outermost landmarks
_LEEWAY = (1.3, 1.3, 1.1, 0.5, math.inf, 0.5, 1.1, 1.3)  # how far past that, each way, a region is still all hand
_TOUCH = 1.0  # how long a stretch of the edge a whole hand may lie against

_LEAST_VERTICES = 12


def search_region(region: np.ndarray, image_shape: tuple[int, ...]) -> Silhouette | None:
    """The most hand-like part of a region's (n, 2) outline."""
    return _cut_hand(region, palms.search(regions.coarse(region)), image_shape)


def follow_palm(
    region: np.ndarray, centre: np.ndarray, like: Silhouette, image_shape: tuple[int, ...]
) -> Silhouette | None:
    """The hand in a region whose palm is near `centre`, with about the size and the direction of another's."""
    return _cut_hand(region, palms.follow(regions.coarse(region), centre, like.axis * like.radius), image_shape)


def _cut_hand(region: np.ndarray, found: Palms, image_shape: tuple[int, ...]) -> Silhouette | None:
    """The hand of the first palm in a region's (n, 2) outline, or None if there is nothing around that palm."""
    if not len(found.frames):
        return None
    centre, up = found.frames[0].tolist()
    reaches = found.extents[0].tolist()
    radius, axis = abs(up), up / abs(up)
    wrist = centre - reaches[BACK] * up

    outline = whole = cut(region, wrist, axis, centre)
    # Whatever goes on far beyond the fingers' reach is something else that the hand touches.
    farthest = _outline.reaches(whole, centre.real, centre.imag, axis.real, axis.imag)
    for turn, reach, distance, leeway in zip(COMPASS.tolist(), reaches, farthest, _LEEWAY, strict=True):
        if distance > (reach + _FLESH + leeway) * radius:
            outline = cut(outline, centre + (reach + _FLESH) * turn * up, -turn * axis, centre)
    if outline is not whole:
        outline = cut(outline, wrist + 1e-3 * up, axis, centre)  # to start at the wrist again
    # Viewing complex numbers as floats gives their (x, y).
    points = np.array([centre, wrist, axis]).view(np.float64).reshape(3, 2)
    if len(outline) < _LEAST_VERTICES or regions.signed_distance(outline, points[0]) < -radius:
        return None

    bounds = (-0.25, -0.25, image_shape[1] - 0.75, image_shape[0] - 0.75)
    # The border may cross the heel of the hand as a sleeve would.
    hidden = _outline.length_outside(outline, bounds, axis.real, axis.imag, (centre / axis).real - 0.4 * radius)
    score = sigmoid(found.logits[0])
    return Silhouette(outline, region, points[0], radius, points[1], points[2], score, hidden > _TOUCH * radius)


def cut(outline: np.ndarray, through: complex, inwards: complex, inside: complex) -> np.ndarray:
    """The piece of an outline around `inside`, on one side of a line. `inwards` is the line's unit normal."""
    return _outline.cut(outline, inwards.real, inwards.imag, (through / inwards).real, inside.real, inside.imag)
