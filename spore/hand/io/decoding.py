"""Turn an image file's bytes into pixels: as a viewer shows them, or as the numbers that were stored."""

import os
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from spore.hand.io.pixels import MAX_PIXELS, check_pixel_count

# Not all that Pillow knows: it runs PostScript, for one. The first five need no further import.
_FORMATS = ("JPEG", "PNG", "BMP", "PPM", "GIF", "WEBP", "AVIF", "HEIF", "JPEG2000", "TIFF", "SUN", "TGA")
_NUMBERS = ("1", "L", "I", "I;16", "I;16B", "F")  # Pillow's modes of one plain channel


def decode_picture(path: str | os.PathLike) -> np.ndarray:
    """Decode a file as a viewer shows it: (height, width), or (height, width, 3 or 4) as BGR or BGRA."""
    if Path(path).suffix.lower() in (".tif", ".tiff"):  # Pillow reads few of TIFF's types of number
        stored = decode_numbers(path)
        # OpenCV interleaves separate planes only on the way to 8 bits.
        return _opencv(path, cv2.IMREAD_COLOR) if stored.ndim == 3 and stored.dtype == np.uint16 else stored
    from PIL import Image, ImageOps

    _register_heic()
    with Path(path).open("rb") as file:
        try:
            image = Image.open(file, formats=_FORMATS)
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image.format in ("JPEG", "MPO"):  # the same pixels as Pillow's, without two copies
                return _opencv(path, cv2.IMREAD_ANYCOLOR)
            ImageOps.exif_transpose(image, in_place=True)
        except Image.DecompressionBombError:
            raise ValueError(f"{path}: is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
        except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:  # each plugin has its own
            raise ValueError(f"{path}: not an image, or a damaged one") from error
    if image.mode in _NUMBERS:
        return np.array(image)
    if image.has_transparency_data:
        return cv2.cvtColor(np.asarray(image.convert("RGBA")), cv2.COLOR_RGBA2BGRA)
    return cv2.cvtColor(np.asarray(image if image.mode == "RGB" else image.convert("RGB")), cv2.COLOR_RGB2BGR)


def is_picture(path: str | os.PathLike) -> bool:
    """Whether a file starts as an image does."""
    from PIL import Image

    _register_heic()
    try:
        Image.open(path, formats=_FORMATS).close()
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError):
        return False
    return True


def decode_numbers(path: str | os.PathLike) -> np.ndarray:
    """Decode a file of measurements, such as depths, which must not be scaled for display."""
    return _opencv(path, cv2.IMREAD_UNCHANGED)


def _opencv(path: str | os.PathLike, flags: int) -> np.ndarray:
    try:
        pixels = cv2.imdecode(np.frombuffer(Path(path).read_bytes(), np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ValueError(f"{path}: not an image, or a damaged one")
    check_pixel_count(pixels.shape, os.fspath(path))
    return pixels


@cache
def _register_heic() -> None:
    from pillow_heif import register_heif_opener

    register_heif_opener()
