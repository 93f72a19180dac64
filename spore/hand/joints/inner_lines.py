"""Measure the lines inside a hand. Fingers that curl towards the camera draw dark ones on a palm; a back is smooth."""

import cv2
import numpy as np

from spore.hand.finding import _outline

_SIDE = 48  # cells of the patch that is looked at
_CELL = 1.5  # millimetres
_RIM = np.ones((9, 9), np.uint8)  # keeps the outline's own edge out of it
_LEAST_CELLS = 30


def inner_lines(photo: np.ndarray, outline: np.ndarray, centre: np.ndarray, scale: float) -> float:
    """The relative contrast of details a few millimetres wide round `centre`; NaN if little of the hand is there.

    Parameters
    ----------
    photo : (height, width, 3) BGR array
    outline, centre : (n, 2) and (2,) arrays
        The hand and its palm's centre, in pixels.
    scale : float
        Pixels a millimetre.
    """
    step = _CELL * scale
    corner = centre - step * _SIDE / 2
    to_photo = np.column_stack([step / 2 * np.eye(2), corner])
    patch = cv2.warpAffine(photo, to_photo, (2 * _SIDE, 2 * _SIDE), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    light = np.log(cv2.pyrDown(patch[..., 1]).astype(np.float32) + 10)
    detail = cv2.GaussianBlur(light, (0, 0), 0.8) - cv2.GaussianBlur(light, (0, 0), 2)
    inside = cv2.erode(_outline.fill((outline - corner) / step, _SIDE, _SIDE), _RIM).view(bool)
    return float(detail[inside].std()) if inside.sum() >= _LEAST_CELLS else np.nan
