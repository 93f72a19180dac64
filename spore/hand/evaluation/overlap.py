"""Intersection over union: how well a found box or mask matches the true one, from 0 to 1."""

import numpy as np
from numpy.typing import ArrayLike


def box_iou(first: ArrayLike, second: ArrayLike) -> float:
    """Of two boxes of x, y, width and height."""
    corners, sides = np.array([first, second], float).reshape(2, 2, 2).swapaxes(0, 1)
    shared = ((corners + sides).min(axis=0) - corners.max(axis=0)).clip(0).prod()
    return float(shared / (sides.prod(axis=1).sum() - shared))


def mask_iou(first: np.ndarray, second: np.ndarray) -> float:
    """Of two bool masks of one shape."""
    return float(np.sum(first & second) / np.sum(first | second))
