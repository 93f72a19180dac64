"""Tell a mask from a photo, however it was stored, and bring each into one form."""

import warnings

import cv2
import numpy as np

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
        return _foreground(pixels)
    pixels = np.atleast_3d(_to_bytes(pixels, name))
    if pixels.shape[2] in (2, 4):
        pixels, alpha = pixels[..., :-1], np.ascontiguousarray(pixels[..., -1])
        if _is_cut_out(pixels, alpha):
            return _foreground(alpha > alpha.max() // 2)
    if is_grey(pixels):
        grey = np.ascontiguousarray(pixels[..., pixels.shape[2] // 2])
        mask = _two_levels(grey)
        if mask is not None:
            return _foreground(mask)
        warnings.warn(f"{name}: a grey photo shows no skin; give a colour photo, or a mask", stacklevel=1)
        return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    if _is_label(pixels):
        return _foreground(pixels.max(axis=2) > 0)
    if order is None:
        raise ValueError('a colour array needs order="bgr" (as from OpenCV) or order="rgb" (as from most others)')
    pixels = np.ascontiguousarray(pixels)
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
    white = 1 if high < 2 else 255 if high < 300 else high if high < 4096 else max(high, 65535)
    return np.clip(pixels * np.float32(255 / white) + 0.5, 0, 255).astype(np.uint8)


def _sample(pixels: np.ndarray, size: int) -> np.ndarray:
    step = -(-max(pixels.shape[:2]) // size)
    return pixels[::step, ::step]


def is_grey(pixels: np.ndarray) -> bool:
    """Whether a (height, width, channels) uint8 picture has no colour."""
    if pixels.shape[2] == 1:
        return True
    # The coarse look settles nearly every photo; the fine one finds a small hand in a grey scene.
    samples = (_sample(pixels, size).astype(np.int16) for size in (8, 256))
    return all(np.abs(sample[..., 1:] - sample[..., :-1]).max() <= _GREY_TOLERANCE for sample in samples)


def _is_label(pixels: np.ndarray) -> bool:
    """Whether this is one flat colour on black, as labelling tools paint masks."""
    for size in (8, 256):
        sample = _sample(pixels, size)
        painted = sample[sample.any(axis=2)]
        if painted.size == sample.size or (painted != painted[:1]).any():
            return False
    return True


def _is_cut_out(colours: np.ndarray, alpha: np.ndarray) -> bool:
    """Whether alpha holds the shape, rather than nothing or a photo's rounded corners."""
    if alpha.min() >= alpha.max() * 0.5:
        return False
    sample = _sample(colours, 64)
    return bool((sample == sample[0, 0]).all() or np.mean(_sample(alpha, 64) > alpha.max() // 2) < 0.8)


def _two_levels(grey: np.ndarray) -> np.ndarray | None:
    """The brighter part of a picture that is flat on both sides of a sharp or blurred outline, or None."""
    low, high = (int(level) for level in cv2.minMaxLoc(grey)[:2])
    bright = grey > (low + high) // 2
    if high - low < 2 or not cv2.countNonZero(cv2.inRange(grey, np.array(low + 1), np.array(high - 1))):
        return bright
    sample, sides = _sample(grey, 256), _sample(bright, 256).astype(np.uint8)
    if sides.all() or not sides.any():
        return bright
    dark_level, bright_level = np.median(sample[sides == 0]), np.median(sample[sides == 1])
    shaded = np.abs(sample - np.where(sides, bright_level, dark_level)) > 0.06 * (bright_level - dark_level)
    outline = cv2.morphologyEx(sides, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > 0
    smaller_side = min(np.count_nonzero(sides), np.count_nonzero(sides == 0))
    stray = np.count_nonzero(shaded & ~outline)
    return bright if stray <= 0.1 * smaller_side and np.mean(shaded) < 0.4 else None


def _foreground(mask: np.ndarray) -> np.ndarray:
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return np.ascontiguousarray(~mask if 2 * np.count_nonzero(border) > len(border) else mask)
