"""A contact sheet: many images' hands side by side, to check at a glance."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from spore.hand.boxes import centre_of
from spore.hand.crops import Crop
from spore.hand.images import ImageLike
from spore.hand.io.batches import map_images

MOST_TILES = 600
_SIDE, _CAPTION = 112, 18  # pixels
_INK, _MISSED = (255, 255, 255), (90, 90, 255)


def contact_sheet(
    images: Sequence[ImageLike], boxes: np.ndarray, captions: Sequence[str], order: str | None = None
) -> np.ndarray:
    """A BGR picture of each image's box, sorted by caption. For a box of zeros it shows the image, as "left out".

    Of more than `MOST_TILES` images it shows an even sample.
    """
    rows = np.argsort(captions, kind="stable")[:: math.ceil(len(images) / MOST_TILES)]

    def tile(place: int, image: np.ndarray) -> np.ndarray:
        found = boxes[rows[place]].any()
        box = boxes[rows[place]] if found else (0, 0, image.shape[1], image.shape[0])
        photo = image if image.ndim == 3 else cv2.cvtColor(image * np.uint8(255), cv2.COLOR_GRAY2BGR)
        picture = Crop(complex(*centre_of(box)), max(box[2:]) * (1.3 if found else 1)).cut(photo, _SIDE)
        picture = cv2.copyMakeBorder(picture, 0, _CAPTION, 0, 2, cv2.BORDER_CONSTANT)
        text, ink = (captions[rows[place]], _INK) if found else ("left out", _MISSED)
        return cv2.putText(picture, text, (2, _SIDE + 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, ink, 1, cv2.LINE_AA)

    tiles = list(map_images(tile, [images[row] for row in rows], order, -1, 0))
    width = math.ceil(math.sqrt(1.5 * len(tiles)))
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % width)
    return np.vstack([np.hstack(tiles[start : start + width]) for start in range(0, len(tiles), width)])
