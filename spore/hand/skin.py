"""Find the skin in a photo."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import cv2
import numpy as np

from spore.hand._colours import CHROMA, SHAPE, colour_cells
from spore.hand.images import Box, ImageLike, check_box, read_image


@dataclass(frozen=True, eq=False)
class SkinMap:
    probability: np.ndarray
    origin: tuple[int, int]
    step: float

    @property
    def mask(self) -> np.ndarray:
        return self.probability > 127

    def to_image(self, points: np.ndarray) -> np.ndarray:
        return (np.asarray(points) + 0.5) * self.step - 0.5 + self.origin


def reduce(photo, box, size):
    x, y, width, height = (0, 0, photo.shape[1], photo.shape[0]) if box is None else check_box(box, photo.shape)
    step = max(max(width, height) / size, 1.0)
    crop = photo[y : y + height, x : x + width]
    step = min(step, width, height)
    return cv2.resize(crop, None, fx=1 / step, fy=1 / step), (x, y), step


@dataclass(frozen=True, eq=False)
class SkinModel:
    table: np.ndarray
    black: float = 10.0

    def probability(self, photo):
        return self.table.take(colour_cells(photo, self.black))

    def segment(self, photo: np.ndarray, box: Box | None = None, size: int = 320) -> SkinMap:
        small, origin, step = reduce(photo, box, size)
        return SkinMap(cv2.GaussianBlur(self.probability(small), (3, 3), 0), origin, step)

    def refined(self, photo: np.ndarray, box: Box | None) -> "SkinModel":
        small = reduce(photo, box, 96)[0]
        return _fit(small, cv2.medianBlur(self.probability(small), 5) > 127)


class _Histograms(SkinModel):
    def probability(self, photo):
        return self.table[photo[..., 0] >> 3, photo[..., 1] >> 3, photo[..., 2] >> 3]


@cache
def histogram_skin() -> SkinModel:
    with (files("spore") / "data" / "skin_histograms.npz").open("rb") as file, np.load(file) as counts:
        skin, other = (_smooth(counts[name]) / counts[name].sum() for name in ("skin", "other"))
    return _Histograms((255 * skin / (skin + 0.4 * other + 1e-9)).astype(np.uint8))


def _smooth(counts):
    counts = cv2.GaussianBlur(counts.astype(np.float32), (5, 5), 0)
    return cv2.GaussianBlur(counts.reshape(-1, counts.shape[2]), (5, 1), 0).reshape(counts.shape)


def _fit(small, mask):
    cells = colour_cells(small, 10.0)
    skin, other = (_smooth(np.bincount(cells[m], minlength=np.prod(SHAPE)).reshape(SHAPE)) for m in (mask, ~mask))
    return SkinModel((255 * skin / (skin + other + 1e-3)).astype(np.uint8))


def skin_models(photo: np.ndarray) -> list[SkinModel]:
    u, v = CHROMA[:, None], CHROMA[None]
    prior = (u > 0.07) & (u < 0.7) & (v > -0.08) & (v < u + 0.25)
    table = np.broadcast_to(prior * np.uint8(255), SHAPE).copy()
    table[:4] = 0
    return [SkinModel(table).refined(photo, None)]


def calibrate(photo: np.ndarray, box: Box) -> SkinModel:
    return skin_models(photo)[0]


def skin_mask(image: ImageLike, order: str | None = None, *, box: Box | None = None) -> np.ndarray:
    photo = read_image(image, order)
    if photo.ndim == 2:
        return photo
    return cv2.resize(skin_models(photo)[0].segment(photo).probability, photo.shape[1::-1]) > 127
