"""Tables that say which colours are skin, and the maps of skin that they give."""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Self

import cv2
import numpy as np

from spore.hand._colours import SHAPE, colour_cells
from spore.hand.images import Box, check_box

# Log odds are stored in bytes, as 127.5 + 16 * value, so that OpenCV can resample and add them quickly.
_ODDS_STEP = 16
_PROBABILITIES = np.round(255 / (1 + np.exp((127.5 - np.arange(256)) / _ODDS_STEP))).astype(np.uint8)
_REFITTING_SIZE = 96
TUNE = dict(sl=1.0, sc=0.8, nu=3, floor=1e-3, prior=0.5, lw=0.6, lb=1.0, lclip=0.02)


@dataclass(frozen=True, eq=False)
class SkinMap:
    """The skin in part of a photo, at reduced size.

    Attributes
    ----------
    probability : (height, width) uint8 array
        From 0 to 255, and smooth enough to resample.
    origin : (x, y)
        The photo's pixel at the map's top left corner.
    step : float
        The photo's pixels in one of the map's.
    """

    probability: np.ndarray
    origin: tuple[int, int]
    step: float

    @property
    def mask(self) -> np.ndarray:
        """Where skin is likelier than not."""
        return self.probability > 127

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """Move (n, 2) points from the map's pixels to the photo's."""
        return (points + 0.5) * self.step - 0.5 + self.origin

    def resampled(self, origin: tuple[int, int], step: float, shape: tuple[int, ...]) -> np.ndarray:
        """The probabilities on another map's pixels. Beyond this map's edge they are even."""
        scale = step / self.step
        shift = (np.subtract(origin, self.origin) + step / 2) / self.step - 0.5
        view = np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self.probability, view, (shape[1], shape[0]), None, flags, cv2.BORDER_REPLICATE)


@dataclass(frozen=True, eq=False)
class SkinModel:
    """The colours of skin in one scene.

    Attributes
    ----------
    table : uint8 array
        The log odds of skin for each cell of lightness and chroma.
    black : float
        What is added to each channel before its logarithm.
    layout : SkinMap or None
        Roughly where the skin lay in the photo that the model was fitted to. It tells skin from things of the same
        colour, and holds for that photo alone.
    """

    table: np.ndarray
    black: float
    layout: SkinMap | None = None

    @classmethod
    def fit(cls, photo: np.ndarray, probability: np.ndarray, black: float, layout: SkinMap | None = None) -> Self:
        """Learn from a small photo and each pixel's probability of skin, from 0 to 1."""
        return cls.from_counts(count_colours(photo, probability, black), black, layout)

    @classmethod
    def from_counts(cls, counts: np.ndarray, black: float, layout: SkinMap | None = None) -> Self:
        """Learn from the two histograms that `count_colours` gives."""
        skin, other = _smooth(counts)
        # Small hands must not lose every doubtful colour to a large background, nor win them all.
        balance = ((counts[1].sum() + 1) / (counts[0].sum() + 1)) ** TUNE["prior"]
        return cls(odds_to_bytes((skin * balance + 1e-9) / (other + TUNE["floor"])), black, layout)

    def log_odds(self, photo: np.ndarray) -> np.ndarray:
        """Each BGR pixel's log odds of skin by its colour alone, as bytes: above 127 is skin."""
        return self.table.take(colour_cells(photo, self.black), mode="clip")

    def segment(self, photo: np.ndarray, box: Box | None = None, size: int = 320) -> SkinMap:
        """Map the skin in a box of a BGR photo, or in all of it, on at most `size` pixels a side."""
        small, origin, step = reduce(photo, box, size)
        odds = self.log_odds(small)
        if self.layout is not None:
            weight = TUNE["lw"]
            p = (np.arange(256) / 255).clip(TUNE["lclip"], 1 - TUNE["lclip"])
            layout = cv2.LUT(self.layout.resampled(origin, step, odds.shape), odds_to_bytes(p / (1 - p)))
            odds = cv2.addWeighted(odds, 1, layout, weight, -127.5 * weight)
        return SkinMap(cv2.GaussianBlur(cv2.LUT(odds, _PROBABILITIES), (5, 5), 0), origin, step)

    def refined(self, photo: np.ndarray, box: Box) -> "SkinModel":
        """Refit to the skin and the background inside a box."""
        small = reduce(photo, box, _REFITTING_SIZE)[0]
        probability = self.segment(photo, box, _REFITTING_SIZE).probability / np.float32(255)
        return SkinModel.fit(small, probability, self.black, self.layout)


class _RgbModel(SkinModel):
    """A model whose table has 32 cells along each of blue, green and red."""

    def log_odds(self, photo: np.ndarray) -> np.ndarray:
        return self.table[tuple(cv2.split(photo >> 3))]


@cache
def histogram_skin() -> SkinModel:
    """Jones and Rehg's fixed model: the ratio of skin to other colours' histograms, in 32 cells a channel.

    The histograms count the UCI Skin Segmentation data set (Rajen Bhatt and Abhinav Dhall, CC BY 4.0).
    """
    with (files("spore") / "data" / "skin_histograms.npz").open("rb") as file, np.load(file) as stored:
        counts = np.array([stored[name] / stored[name].sum() for name in ("skin", "other")], np.float32)
    # They had a billion pixels; with a quarter of a million, most cells are empty until they are smoothed.
    skin, other = _smooth(counts)
    return _RgbModel(odds_to_bytes(skin / (0.4 * other + 1e-6) + 1e-9), black=10.0)


def count_colours(photo: np.ndarray, probability: np.ndarray, black: float) -> np.ndarray:
    """Histograms of the skin's colours and of the others', (2, *SHAPE), given each pixel's probability of skin."""
    cells, size = colour_cells(photo, black).ravel(), np.prod(SHAPE)
    counts = [np.bincount(cells, weights.ravel(), size) for weights in (probability, 1 - probability)]
    return np.array(counts, np.float32).reshape(2, *SHAPE)


def odds_to_bytes(odds: np.ndarray) -> np.ndarray:
    return (np.log(odds) * _ODDS_STEP + 128).clip(0, 255).astype(np.uint8)


def reduce(photo: np.ndarray, box: Box | None, size: float) -> tuple[np.ndarray, tuple[int, int], float]:
    """A box of a photo, or all of it, on at most `size` pixels a side, with its origin and step as in `SkinMap`."""
    x, y, width, height = check_box(box, photo.shape) if box else (0, 0, photo.shape[1], photo.shape[0])
    crop = photo[y : y + height, x : x + width]
    step = min(max(max(width, height) / size, 1.0), width, height)
    return cv2.resize(crop, None, fx=1 / step, fy=1 / step), (x, y), step


def _smooth(counts: np.ndarray) -> np.ndarray:
    """Blur (2, a, b, c) histograms. The kernel's long tails hand a colour that neither saw to the nearer one."""
    first, second, third = (_kernel(n, TUNE["sl"] if n == 20 else TUNE["sc"], TUNE["nu"]) for n in counts.shape[1:])
    counts = second @ (counts @ third)
    return (first @ counts.reshape(2, len(first), -1)).reshape(counts.shape)


@cache
def _kernel(cells: int, width: float, nu) -> np.ndarray:
    distances = np.subtract.outer(np.arange(cells), np.arange(cells)) / width
    kernel = (1 + distances**2 / (2 * nu)) ** -nu
    return (kernel / kernel[cells // 2].sum()).astype(np.float32)
