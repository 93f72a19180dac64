"""Propose where the hands in a photo may be, with a network that marks the centre of each one's crop."""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from spore.hand.boxes import resized
from spore.hand.crops import Crop
from spore.hand.shipped import run_network

STRIDE = 8  # pixels along a cell of the network's answer
UNIT = 48  # the side of a crop whose log side is 0
SMALLEST, LARGEST = 23, 136  # the sides of the crops that it has learned to find
_BLOCK = 32  # a picture's sides must be multiples of this
_LEAST_CHANCE = 0.2  # low, since the reader judges each proposal
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def propose(photo: np.ndarray, scale: float) -> Iterator[tuple[float, Crop]]:
    """Yield each proposal's log odds and crop, from a BGR photo at this scale."""
    small = resized(photo, scale)
    rows, columns = small.shape[:2]
    padded = cv2.copyMakeBorder(small, 0, -rows % _BLOCK, 0, -columns % _BLOCK, cv2.BORDER_CONSTANT, value=(128,) * 3)
    cells = run_network("detector", padded)[0]
    heat = cells[0]
    is_peak = (heat > math.log(_LEAST_CHANCE / (1 - _LEAST_CHANCE))) & (heat >= cv2.dilate(heat, _NEIGHBOURS))
    for row, column in np.argwhere(is_peak).tolist():
        logit, x, y, log_side, cosine, sine = cells[:, row, column].tolist()
        side, right = UNIT * math.exp(log_side), complex(cosine, sine) or 1
        centre = STRIDE * complex(column + 0.5, row + 0.5) + complex(x, y) * side / 4
        yield logit, Crop(centre / scale - (0.5 + 0.5j), side / scale * right / abs(right))
