"""Read photos and masks, from files or arrays, into one form each."""

import os
import zlib
from pathlib import Path

import cv2
import numpy as np

from spore.atomic import replacing
from spore.hand.io.decoding import decode_picture
from spore.hand.io.pixels import interpret

ImageLike = str | os.PathLike | np.ndarray

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"})
# Those that are read, but not written, too.
PHOTO_SUFFIXES = IMAGE_SUFFIXES | {".avif", ".heic", ".heif", ".hif", ".jfif", ".jp2", ".jpe", ".pnm", ".tga"}


def read_image(image: ImageLike, order: str | None = None) -> np.ndarray:
    """Read a photo or a mask.

    A mask is a few flat levels or colours, sharp, blurred or compressed, or a cut-out in an alpha channel. The level
    that holds most of the border is its background. Any other picture is a photo, a grey one too.

    Parameters
    ----------
    image : path or array
        An array is (height, width) or (height, width, 1 to 4). Its colours run from 0 to 255, to 65,535 in 16 bits,
        or to 1 as floats.
    order : {"bgr", "rgb"}, optional
        The order of a colour array's channels. Files and masks need none.

    Returns
    -------
    image : array
        A photo as (height, width, 3) uint8 BGR, or a mask as (height, width) bool.

    Examples
    --------
    >>> from spore.hand.images import read_image
    >>> read_image([[9, 9, 9], [9, 0, 9], [9, 9, 9]])[1]
    array([False,  True, False])
    """
    if order not in (None, "bgr", "rgb"):
        raise ValueError(f'order must be "bgr" or "rgb", not {order!r}')
    if isinstance(image, str | os.PathLike):
        return interpret(decode_picture(image), "bgr", os.fspath(image))
    return interpret(np.asarray(image), order, "the image")


def read_mask(image: ImageLike) -> np.ndarray:
    """Read a mask as `read_image` does, to bool of shape (height, width), and refuse a photo."""
    mask = read_image(image, "bgr")
    if mask.ndim == 3:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "the mask"
        raise ValueError(f"{name}: a photo, where a mask is needed")
    return mask


def write_image(path: str | os.PathLike, picture: np.ndarray, *, comment: str = "") -> None:
    """Write a picture. An old file survives a failure.

    Parameters
    ----------
    path : path
        Its suffix names the format: .png, .jpg, .webp, .tif, .bmp, .pbm, .pgm or .ppm.
    picture : array
        (height, width, 3) uint8 BGR, or a (height, width) mask.
    comment : str
        Text that a PNG or a JPEG keeps in its header.
    """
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
        temporary.write_bytes(_with_comment(data.tobytes(), comment.encode()) if comment else data.tobytes())


def _with_comment(data: bytes, comment: bytes) -> bytes:
    """Put a comment after the first chunk of a PNG or a JPEG, which OpenCV cannot do."""
    if data.startswith(b"\x89PNG"):
        text = b"tEXtComment\0" + comment
        return data[:33] + (len(text) - 4).to_bytes(4) + text + zlib.crc32(text).to_bytes(4) + data[33:]
    if data.startswith(b"\xff\xd8"):
        end = 4 + int.from_bytes(data[4:6])
        return data[:end] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + data[end:]
    return data
