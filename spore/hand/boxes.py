"""Boxes in a photo, and what they hold at a reduced size."""

import cv2
import numpy as np

Box = tuple[int, int, int, int]


def check_box(box: Box, shape: tuple[int, ...]) -> Box:
    """Round a box of x, y, width and height to pixels and clip it to an image of this shape."""
    if len(box) != 4 or not np.isfinite(box).all():
        raise ValueError(f"a box is four numbers, x, y, width and height, not {box!r}")
    x, y, width, height = (round(float(value)) for value in box)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, shape[1]), min(y + height, shape[0])
    if right <= left or bottom <= top:
        raise ValueError(f"the box {(x, y, width, height)} covers nothing of a {shape[1]} x {shape[0]} image")
    return left, top, right - left, bottom - top


def centre_of(box: Box) -> np.ndarray:
    """A box's centre, (2,)."""
    return np.array([box[0] + box[2] / 2, box[1] + box[3] / 2])


def downscale(photo: np.ndarray, box: Box | None, size: float) -> tuple[np.ndarray, tuple[int, int], float]:
    """A box of a photo, or all of it, on at most `size` pixels a side, with its corner and its pixels' size there."""
    x, y, width, height = check_box(box, photo.shape) if box is not None else (0, 0, photo.shape[1], photo.shape[0])
    step = max(max(width, height) / size, 1.0)
    return resized(photo[y : y + height, x : x + width], 1 / step), (x, y), step


def resized(photo: np.ndarray, scale: float) -> np.ndarray:
    """A photo at another scale. Each pixel is the mean of at most 16, which is smooth, and quick for any photo."""
    width, height = (max(round(side * scale), 1) for side in photo.shape[1::-1])
    if scale < 0.45:  # OpenCV's own area mean reads every pixel, but it halves a picture quickly
        photo = cv2.resize(photo, (2 * width, 2 * height))
    return cv2.resize(photo, (width, height))
