"""Read photos and masks, from files or arrays, into one form each."""

import os
import struct
from pathlib import Path

import cv2
import numpy as np

from spore.atomic import replacing
from spore.hand.io.pixels import check_pixel_count, interpret

ImageLike = str | os.PathLike | np.ndarray

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
PHOTO_SUFFIXES = IMAGE_SUFFIXES | {".avif", ".heic", ".heif", ".jfif", ".jpe"}  # also those that cannot be written

_JPEG_SIGNATURE = b"\xff\xd8"
_PNG_SIGNATURE = b"\x89PNG"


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
    check_pixel_count(_declared_size(data), name)
    buffer = np.frombuffer(data, np.uint8)
    try:
        upright = cv2.imdecode(buffer, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        upright = None
    if upright is None and data[4:11] in (b"ftyphei", b"ftypmif", b"ftypavi"):
        raise ValueError(f"{name}: a HEIC or AVIF photo, which this OpenCV cannot read; export it as JPEG")
    if upright is None:
        raise ValueError(f"{name}: not an image, or a damaged one")
    check_pixel_count(upright.shape, name)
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
