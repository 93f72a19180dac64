"""Rosales and others' features of a silhouette: its seven Hu moments."""

from collections.abc import Iterable

import cv2
import numpy as np


def hu_moments(masks: Iterable[np.ndarray]) -> np.ndarray:
    """The masks' Hu moments, (n, 7), rescaled one to one: raw, a few rows would set their whole scale."""
    raw = np.array([cv2.HuMoments(cv2.moments(np.asarray(mask, bool).view(np.uint8)))[:, 0] for mask in masks])
    # The first is the spread, a disc's being the least at 0.159. The next three are squared lengths of complex moments.
    spread, (long, triangular, lopsided) = raw[:, 0].clip(0.156), np.sqrt(raw[:, 1:4].T) + 1e-12
    second, third, fourth = long / spread, np.sqrt(triangular / spread**1.5), np.sqrt(lopsided / spread**1.5)
    # The last three hold the angles between those. An angle counts for less where the lengths are short.
    cosine, sine = raw[:, [4, 6]].T / (triangular * lopsided**3) * np.sqrt(third * fourth)
    lean = raw[:, 5] / (long * lopsided**2) * np.sqrt(second) * fourth
    return np.column_stack([np.log(spread - 0.155), second, third, fourth, cosine, lean, sine])


def unsigned(moments: np.ndarray) -> np.ndarray:
    """The (n, 7) moments without the last one's sign, which is all that tells a silhouette from its mirror image."""
    return np.column_stack([moments[:, :6], np.abs(moments[:, 6])])
