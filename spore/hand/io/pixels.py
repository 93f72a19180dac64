"""Bring an array of any type and any channels into one form: a BGR photo, or a mask."""

import cv2
import numpy as np

from spore.hand.io import _pixels
from spore.hand.io.masks import as_mask, foreground, sample

MAX_PIXELS = 120_000_000
_GREY_TOLERANCE = 4  # levels of 255 by which a codec may part the channels of a grey picture


def check_pixel_count(shape: tuple[int, ...], name: str) -> None:
    height, width = shape[:2]
    if height * width > MAX_PIXELS:
        raise ValueError(f"{name}: {width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")


def interpret(pixels: np.ndarray, order: str | None, name: str) -> np.ndarray:
    """`read_image` for an array, with the name by which messages call it."""
    if pixels.ndim not in (2, 3) or pixels.size == 0 or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise ValueError(f"{name}: its shape is {pixels.shape}, not (height, width) or (height, width, 1 to 4)")
    check_pixel_count(pixels.shape, name)
    if pixels.dtype == bool and pixels.ndim == 2:
        return foreground(pixels.view(np.uint8) > 0)  # Pillow stores True as 255
    pixels = np.atleast_3d(_to_bytes(pixels, name))
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], pixels[..., -1]
        if alpha.min() < alpha.max() / 2:
            opaque = np.ascontiguousarray(alpha > alpha.max() // 2)
            if _is_cut_out(pixels, opaque):
                return foreground(opaque)
            pixels = _fill_margin(pixels, opaque)
    grey = is_grey(pixels)
    pixels = np.ascontiguousarray(pixels[..., pixels.shape[2] // 2, None] if grey else pixels)
    if (mask := as_mask(pixels)) is not None:
        return mask
    if grey:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    if order is None:
        raise ValueError('a colour array needs order="bgr" (as from OpenCV) or order="rgb" (as from most others)')
    return pixels if order == "bgr" else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)


def _to_bytes(pixels: np.ndarray, name: str) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"{name}: its pixels are {pixels.dtype}, not numbers")
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite(high - low):
        raise ValueError(f"{name}: some pixels are NaN or infinite")
    # Resampling overshoots, so floats that are meant to end at 1 or at 255 may pass it a little.
    # Up to 12 bits the brightest pixel is taken for white, since cameras fill 10 or 12 of 16.
    white = 1 if high < 2 else 255 if high < 300 else high if high < 4096 else max(high, 65535)
    return np.clip(pixels * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8)


def is_grey(pixels: np.ndarray) -> bool:
    """Whether a (height, width, channels) uint8 picture has no colour."""
    return pixels.shape[2] == 1 or _pixels.is_grey(sample(pixels, 256), _GREY_TOLERANCE)


def _is_cut_out(colours: np.ndarray, opaque: np.ndarray) -> bool:
    """Whether alpha holds a hand's shape, rather than a photo's frame, which is convex or nearly all of the picture."""
    few = sample(colours, 64)
    if (few == few[0, 0]).all():
        return True
    outlines = cv2.findContours(opaque.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    largest = max(outlines, key=cv2.contourArea)
    return bool(opaque.mean() < 0.8 and cv2.contourArea(largest) <= 0.98 * cv2.contourArea(cv2.convexHull(largest)))


def _fill_margin(colours: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """Paint over what is transparent, and so may hold anything, with a grey as bright as the picture's edge."""
    edge = cv2.morphologyEx(opaque.view(np.uint8), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).view(bool) & opaque
    return np.where(opaque[..., None], colours, np.uint8(np.median(colours[edge])))
