"""Read photos and masks, from files or arrays, into one form each."""

import os
import struct
import warnings
from pathlib import Path

import cv2
import numpy as np

from spore.atomic import replacing

ImageLike = str | os.PathLike | np.ndarray
Box = tuple[int, int, int, int]

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
MAX_PIXELS = 120_000_000

_JPEG_SIGNATURE = b"\xff\xd8"
_PNG_SIGNATURE = b"\x89PNG"
_GREY_TOLERANCE = 4  # levels of 255 by which a codec may part the channels of a grey picture


def read_image(image: ImageLike, order: str | None = None) -> np.ndarray:
    """Read a photo or a mask.

    A grey picture of two levels is a mask, as are one flat colour on black and a cut-out in an alpha channel. The
    level that holds most of the border is its background. Any other grey picture is a photo in which no skin can be
    found, and gets a warning.

    Parameters
    ----------
    image : path or array of shape (height, width) or (height, width, 1 to 4)
        Colours run from 0 to 255, to 65,535 in 16 bits, or to 1 as floats.
    order : {"bgr", "rgb"}, optional
        The order of a colour array's channels. Files and masks need none.

    Returns
    -------
    ndarray
        A photo as uint8 BGR, (height, width, 3), or a mask as bool, (height, width).
    """
    if order not in (None, "bgr", "rgb"):
        raise ValueError(f'order must be "bgr" or "rgb", not {order!r}')
    if isinstance(image, str | os.PathLike):
        return interpret(decode_image(image), "bgr", os.fspath(image))
    return interpret(np.asarray(image), order, "the image")


def read_mask(image: ImageLike) -> np.ndarray:
    """Read a mask as `read_image` does, to bool of shape (height, width), and refuse a photo."""
    mask = read_image(image, "bgr")
    if mask.ndim == 3:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the mask"
        raise ValueError(f"{name}: a photo, where a mask of two grey levels is needed")
    return mask


def decode_image(path: str | os.PathLike) -> np.ndarray:
    """Decode a file, upright and at its own bit depth: (height, width), or (height, width, 3 or 4) as BGR or BGRA."""
    name = os.fspath(path)
    with Path(path).open("rb") as file:
        data = file.read()
    _check_size(_declared_size(data), name)
    buffer = np.frombuffer(data, np.uint8)
    try:
        upright = cv2.imdecode(buffer, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        upright = None
    if upright is None:
        raise ValueError(f"{name}: not an image, or a damaged one")
    _check_size(upright.shape, name)
    if upright.ndim == 2 or data.startswith(_JPEG_SIGNATURE):
        return upright
    # Only IMREAD_UNCHANGED keeps alpha, and it ignores EXIF: turn its result until the colours agree.
    stored = cv2.imdecode(buffer, cv2.IMREAD_UNCHANGED)
    if stored is None or stored.shape[2:] != (4,):
        return upright
    turns = (np.rot90(side, quarters) for side in (stored, stored[:, ::-1]) for quarters in range(4))
    return next((turned for turned in turns if np.array_equal(turned[..., :3], upright)), stored)


def write_image(path: str | os.PathLike, picture: np.ndarray) -> None:
    """Write a BGR picture or a mask in the format that the suffix names. An old file survives a failure."""
    suffix = Path(path).suffix.lower()
    if suffix not in IMAGE_SUFFIXES:
        raise ValueError(f"{os.fspath(path)}: an image's name must end in one of {', '.join(sorted(IMAGE_SUFFIXES))}")
    try:
        encoded, data = cv2.imencode(suffix, picture * np.uint8(255) if picture.dtype == bool else picture)
    except cv2.error:
        encoded = False
    if not encoded:
        raise ValueError(f"{os.fspath(path)}: this format cannot hold a picture of shape {picture.shape}")
    with replacing(path) as temporary:
        temporary.write_bytes(data.tobytes())


def check_box(box: Box, shape: tuple[int, ...]) -> Box:
    """Round a box of x, y, width and height to pixels and clip it to an image of this shape."""
    if len(box) != 4 or not np.isfinite(box).all():
        raise ValueError(f"a box is four numbers, x, y, width and height, not {box!r}")
    x, y, width, height = (round(float(value)) for value in box)
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, shape[1]), min(y + height, shape[0])
    if right <= left or bottom <= top:
        raise ValueError(f"the box {(x, y, width, height)} covers nothing of a {shape[1]} x {shape[0]} image")
    return left, top, right - left, bottom - top


def _declared_size(data: bytes) -> tuple[int, int]:
    """Height and width from a PNG or JPEG header, to refuse a huge picture undecoded; zeros for other formats."""
    if data.startswith(_PNG_SIGNATURE) and len(data) >= 24:
        return struct.unpack_from(">II", data, 16)[::-1]
    position = 2
    while data.startswith(_JPEG_SIGNATURE) and position + 9 <= len(data):
        marker, length, height, width = struct.unpack_from(">HHxHH", data, position)
        if 0xFFC0 <= marker <= 0xFFC3:  # start of frame
            return height, width
        if marker < 0xFFC0:
            break
        position += 2 + length
    return 0, 0


def _check_size(shape: tuple[int, ...], name: str) -> None:
    height, width = shape[:2]
    if height * width > MAX_PIXELS:
        raise ValueError(f"{name}: {width} x {height} pixels is over the limit of {MAX_PIXELS // 10**6} megapixels")


def interpret(pixels: np.ndarray, order: str | None, name: str) -> np.ndarray:
    """`read_image` for an array, with the name by which messages call it."""
    if pixels.ndim not in (2, 3) or pixels.size == 0 or (pixels.ndim == 3 and pixels.shape[2] > 4):
        raise ValueError(f"{name}: its shape is {pixels.shape}, not (height, width) or (height, width, 1 to 4)")
    _check_size(pixels.shape, name)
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
