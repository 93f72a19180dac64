"""Draw hands over a picture: the outline, the plane and its normal, the posterior, a label and the skeleton."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from spore.hand.anatomy import BONES
from spore.hand.hand import Hand
from spore.hand.images import ImageLike, read_image

Colour = tuple[int, int, int]

_COLOURS = ((190, 230, 60), (70, 190, 255), (255, 170, 110), (200, 130, 255))  # BGR, one for each hand
_DOUBTFUL, _WHITE, _INK = (165, 165, 165), (255, 255, 255), (32, 26, 22)
_FRACTION = 4  # bits of sub-pixel position
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def draw(image: ImageLike, hands: Iterable[Hand], order: str = "bgr", *, mirror: bool = False) -> np.ndarray:
    """Draw hands on a copy of the photo or mask that they were found in.

    The ring lies in the hand's plane and the arrow is its normal. The inset is the posterior, with azimuth to the
    right and elevation upwards. A hand that is not reliable is grey.

    Parameters
    ----------
    image : path or array
        A photo or a mask.
    hands : iterable of Hand
        As `spore.estimate` gives them, or a `Frame`'s.
    order : {"bgr", "rgb"}
        The order of the channels in a colour array, and in the result.
    mirror : bool
        Whether to show the picture as a mirror would, as people expect of a camera. The labels stay readable.

    Returns
    -------
    picture : (height, width, 3) uint8 array
        The image with its overlay.

    Examples
    --------
    >>> import spore
    >>> from spore.hand.scenes import Scenes
    >>> from spore.hand.shading import render_photos
    >>> photo = render_photos(Scenes.of("ok"), (320, 240))[0]
    >>> spore.draw(photo, spore.estimate(photo, order="bgr")).shape
    (240, 320, 3)
    """
    pixels = read_image(image, order)
    picture = pixels.copy() if pixels.ndim == 3 else cv2.cvtColor(pixels * np.uint8(90) + 25, cv2.COLOR_GRAY2BGR)
    unit = max(math.sqrt(picture.shape[0] * picture.shape[1]) / 600, 0.5)  # a line's width; all sizes follow it
    coloured = [(hand, _colour_of(hand, place)) for place, hand in enumerate(hands)]
    for hand, colour in coloured:
        _stroke(picture, [hand.outline], colour, 1.6 * unit, closed=True)
        if hand.landmarks is not None:
            _draw_skeleton(picture, hand.landmarks, colour, unit)
        _draw_plane(picture, hand, colour, unit)
    picture = cv2.flip(picture, 1) if mirror else picture
    for place, (hand, colour) in enumerate(coloured):
        _draw_posterior(picture, hand, place, colour, unit)
        _draw_label(picture, hand, colour, unit, mirror)
    return picture if order == "bgr" else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)


def _colour_of(hand: Hand, place: int) -> Colour:
    return _COLOURS[(place if hand.id is None else hand.id) % len(_COLOURS)] if hand.reliable else _DOUBTFUL


def _draw_skeleton(picture: np.ndarray, landmarks: np.ndarray, colour: Colour, unit: float) -> None:
    _stroke(picture, list(landmarks[np.array(BONES)]), _WHITE, unit)
    for landmark in landmarks:
        _dot(picture, landmark, colour, 2.4 * unit)


def _draw_plane(picture: np.ndarray, hand: Hand, colour: Colour, unit: float) -> None:
    size, centre = math.sqrt(np.count_nonzero(hand.mask)), np.array(hand.centre)
    across, along, normal = (hand.rotation[:2] * [[size], [-size]]).T  # the picture's y points down
    turns = np.linspace(0, 2 * math.pi, 48, endpoint=False)[:, None]
    _stroke(picture, [centre + 0.3 * (across * np.cos(turns) + along * np.sin(turns))], colour, unit, closed=True)
    _stroke(picture, [centre + np.outer([0.3, 0.42], along)], colour, unit)
    tip = centre + 1.2 * normal
    back = normal * -min(0.5, 10 * unit / (np.linalg.norm(normal) + 1e-9))
    side = np.array([back[1], -back[0]]) / 2
    _stroke(picture, [np.array([centre, tip]), tip + np.array([back + side, (0, 0), back - side])], _WHITE, 2 * unit)
    _dot(picture, centre, colour, 3 * unit)


def _draw_posterior(picture: np.ndarray, hand: Hand, place: int, colour: Colour, unit: float) -> None:
    """Insets stand in a row from the bottom left corner, as many as fit."""
    side, gap = round(92 * unit), round(8 * unit)
    left, top = gap + place * (side + gap), picture.shape[0] - gap - side
    if left + side > picture.shape[1] or top < 3 * side:
        return
    heat = cv2.resize(np.sqrt(hand.posterior / hand.posterior.max()).T[::-1], (side, side))
    inset = cv2.applyColorMap((heat * 255).astype(np.uint8), cv2.COLORMAP_INFERNO)
    first, last = np.array([axis[[0, -1]] for axis in hand.grid.centres]).T
    marks = (np.array([(0, 0), (hand.azimuth, hand.elevation)]) - first) / np.maximum(last - first, 1e-9)
    (x, y), answer = np.column_stack([marks[:, 0], 1 - marks[:, 1]]) * (side - 1)
    cv2.polylines(inset, list(np.array([[(x, 0), (x, side)], [(0, y), (side, y)]], np.int32)), False, (90, 90, 90))
    _dot(inset, answer, _WHITE, 1.5 * unit)
    cv2.rectangle(inset, (0, 0), (side - 1, side - 1), colour, max(1, round(1.5 * unit)))
    picture[top : top + side, left : left + side] = inset


def _draw_label(picture: np.ndarray, hand: Hand, colour: Colour, unit: float, mirror: bool) -> None:
    name = [f"#{hand.id}"] * (hand.id is not None) + [f"{hand.pose or 'hand'},", hand.handedness]
    name += ["back" if hand.back else "palm"] + ["(unsure)"] * (not hand.reliable)
    angles = {"az": hand.azimuth, "el": hand.elevation, "roll": hand.roll}
    figures = "  ".join(f"{word} {round(angle):+d}" for word, angle in angles.items())
    lines = [(" ".join(name), colour), (figures, _WHITE)]
    scale, weight, pad = max(0.42 * unit, 0.3), max(1, round(0.8 * unit)), round(5 * unit)
    widths, heights = zip(*(cv2.getTextSize(text, _FONT, scale, weight)[0] for text, _ in lines), strict=True)
    row = max(heights) + pad
    width, height = max(widths) + 2 * pad, 2 * row + pad

    x, y, box_width, box_height = hand.box
    x = picture.shape[1] - x - box_width if mirror else x
    left = max(min(x + (box_width - width) // 2, picture.shape[1] - width), 0)
    top = y - height - pad if y >= height + pad else max(min(y + box_height + pad, picture.shape[0] - height), 0)
    plate = picture[top : top + height, left : left + width]
    plate[:] = plate * 0.25 + np.multiply(_INK, 0.75)
    for line, (text, ink) in enumerate(lines, 1):
        cv2.putText(picture, text, (left + pad, top + line * row - pad // 4), _FONT, scale, ink, weight, cv2.LINE_AA)


def _stroke(picture: np.ndarray, paths: list[np.ndarray], colour: Colour, width: float, closed: bool = False) -> None:
    """Lines with a dark rim, which shows them on any background."""
    points = [np.round(path * 2**_FRACTION).astype(np.int32) for path in paths]
    core = max(round(width + 0.3), 1)
    for ink, thickness in ((_INK, core + min(core, 2)), (colour, core)):
        cv2.polylines(picture, points, closed, ink, thickness, cv2.LINE_AA, _FRACTION)


def _dot(picture: np.ndarray, point: np.ndarray, colour: Colour, radius: float) -> None:
    centre = np.round(point * 2**_FRACTION).astype(int).tolist()
    for ink, reach in ((_INK, radius + 1), (colour, radius)):
        cv2.circle(picture, centre, round(reach * 2**_FRACTION), ink, -1, cv2.LINE_AA, _FRACTION)
