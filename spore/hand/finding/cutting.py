"""Cut a hand out of the region around its palm."""

import math

import numpy as np

from spore.hand.finding import _outline, palms, regions
from spore.hand.finding.palms import BACK, COMPASS, Palms
from spore.hand.finding.silhouette import Silhouette

# In palm radii:
_FLESH = 0.5  # beyond a hand's outermost landmarks
_LEEWAY = (1.3, 1.3, 1.1, 0.5, math.inf, 0.5, 1.1, 1.3)  # how far past that, each way, a region is still all hand
_BORDER = 0.06  # how near to the image's edge a photo's outline, drawn at a reduced size, counts as on it
_TOUCH = 1.0  # how long a stretch of the edge a whole hand may lie against

_LEAST_VERTICES = 12
_CLEAR_EDGE = 0.2  # a change in log colour
_USUAL_SIZE = 0.05  # a palm's radius over the photo's side


def search_region(region: np.ndarray, image: np.ndarray) -> Silhouette | None:
    """The most hand-like part of a region's (n, 2) outline."""
    return _cut_hand(region, palms.search(regions.coarse(region)), image)


def follow_palm(region: np.ndarray, centre: np.ndarray, like: Silhouette, image: np.ndarray) -> Silhouette | None:
    """The hand in a region whose palm is near `centre`, with about the size and the direction of another's."""
    return _cut_hand(region, palms.follow(regions.coarse(region), centre, like.axis * like.radius), image)


def _cut_hand(region: np.ndarray, found: Palms, image: np.ndarray) -> Silhouette | None:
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
    points = np.array([centre, wrist, axis]).view(np.float64).reshape(3, 2)
    if len(outline) < _LEAST_VERTICES or regions.depth(outline, points[0]) < -radius:
        return None

    margin = 0.25 + (_BORDER * radius if image.ndim == 3 else 0)
    bounds = (margin - 0.5, margin - 0.5, image.shape[1] - 0.5 - margin, image.shape[0] - 0.5 - margin)
    # The border may cross the heel of the hand as a sleeve would.
    hidden = _outline.length_outside(outline, bounds, axis.real, axis.imag, (centre / axis).real - 0.4 * radius)
    logit = float(found.logits[0]) + (_doubt(outline, radius, image) if image.ndim == 3 else 0)
    score = (1 + math.tanh(logit / 2)) / 2
    return Silhouette(outline, region, points[0], radius, points[1], points[2], score, hidden > _TOUCH * radius)


def _doubt(outline: np.ndarray, radius: float, photo: np.ndarray) -> float:
    """What a photo says against a shape, in log odds: 0 or less.

    Any threshold on a wall's shading draws shapes, some like hands, but no edge runs along them. And a photo has
    room for many more small shapes than large ones.
    """
    contrast = _outline.contrast(outline, photo, max(0.12 * radius, 1.5))
    share = radius**2 / (photo.shape[0] * photo.shape[1])
    return 3 * min(math.log(contrast / _CLEAR_EDGE + 1e-3), 0) + min(math.log(share / _USUAL_SIZE**2), 0)


def cut(outline: np.ndarray, through: complex, inwards: complex, inside: complex) -> np.ndarray:
    """The piece of an outline around `inside`, on one side of a line. `inwards` is the line's unit normal."""
    return _outline.cut(outline, inwards.real, inwards.imag, (through / inwards).real, inside.real, inside.imag)
