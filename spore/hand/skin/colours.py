"""Tables that say which colours are skin, and the maps of skin that they give."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import cv2
import numpy as np

from spore.hand.boxes import Box, downscale
from spore.hand.shipped import shipped_arrays
from spore.hand.skin._colours import SHAPE, colour_cells
from spore.methods.perceptron import product

_ODDS_STEP = 16
_MASK_SIZE = 480  # pixels along the longer side, before a mask is enlarged to its photo


def _odds_to_bytes(odds: np.ndarray) -> np.ndarray:
    """Log odds are stored as bytes about 127.5, which OpenCV adds and looks up quickly."""
    return (np.log(odds + 1e-9) * _ODDS_STEP + 128).clip(0, 255).astype(np.uint8)


_PROBABILITIES = np.round(255 / (1 + np.exp((127.5 - np.arange(256)) / _ODDS_STEP))).astype(np.uint8)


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


@dataclass(frozen=True, eq=False)
class SkinModel:
    """The colours of skin in one scene.

    Attributes
    ----------
    table : uint8 array
        The log odds of skin for each cell of lightness and chroma.
    black : float
        What is added to each channel before its logarithm.
    """

    table: np.ndarray
    black: float

    @classmethod
    def fit(cls, photo: np.ndarray, probability: np.ndarray, black: float) -> Self:
        """Learn from a small BGR photo and each pixel's probability of skin, from 0 to 1."""
        cells, total = colour_cells(photo, black).ravel(), float(probability.sum())
        counts = [np.bincount(cells, weights.ravel(), math.prod(SHAPE)) for weights in (probability, 1.0 - probability)]
        skin, other = _smooth(np.array(counts, np.float32).reshape(2, *SHAPE))
        # A small hand must not lose every doubtful colour to a large background, nor win them all.
        balance = math.sqrt((len(cells) - total + 1) / (total + 1))
        return cls(_odds_to_bytes(skin * balance / (other + 1e-3)), black)

    def stricter(self, log_odds: float) -> Self:
        """The same model with its threshold raised by this much, or lowered."""
        steps = round(log_odds * _ODDS_STEP)
        return replace(self, table=(self.table - np.int16(steps)).clip(0, 255).astype(np.uint8))

    def log_odds(self, photo: np.ndarray) -> np.ndarray:
        """Each BGR pixel's log odds of skin by its colour alone, as bytes: above 127 is skin."""
        return self.table.take(colour_cells(photo, self.black), mode="clip")

    def segment(self, photo: np.ndarray, box: Box | None = None, size: int = 320) -> SkinMap:
        """Map the skin in a box of a BGR photo, or in all of it, on at most `size` pixels a side."""
        small, origin, step = downscale(photo, box, size)
        return SkinMap(cv2.GaussianBlur(cv2.LUT(self.log_odds(small), _PROBABILITIES), (5, 5), 0), origin, step)

    def mask(self, photo: np.ndarray) -> np.ndarray:
        """The (height, width) bool mask of a BGR photo's skin."""
        return cv2.resize(self.segment(photo, size=_MASK_SIZE).probability, photo.shape[1::-1]) > 127


class _RgbModel(SkinModel):
    """A model whose table has 32 cells along each of blue, green and red."""

    def log_odds(self, photo: np.ndarray) -> np.ndarray:
        return self.table[tuple(cv2.split(photo >> 3))]


@cache
def histogram_skin() -> SkinModel:
    """Jones and Rehg's fixed model: the ratio of skin to other colours' histograms, in 32 cells a channel.

    The histograms count the UCI Skin Segmentation data set (Rajen Bhatt and Abhinav Dhall, CC BY 4.0).

    Returns
    -------
    model : SkinModel
        Its `mask(photo)` gives the (height, width) bool mask of a BGR photo's skin.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.skin import histogram_skin
    >>> bool(histogram_skin().mask(np.full((8, 8, 3), (120, 150, 210), np.uint8)).all())
    True
    """
    stored = shipped_arrays("skin_histograms")
    return from_histograms(stored["skin"], stored["other"])


def from_histograms(skin: np.ndarray, other: np.ndarray) -> SkinModel:
    """Jones and Rehg's model from the counts of skin and of other colours, (32, 32, 32) by blue, green and red."""
    counts = np.array([skin / skin.sum(), other / other.sum()], np.float32)
    # They had a billion pixels; with a quarter of a million, most cells are empty until they are smoothed.
    skin, other = _smooth(counts)
    # These counts hold few kinds of light, so the threshold on their ratio is lenient.
    return _RgbModel(_odds_to_bytes(skin / (0.05 * other)), black=10.0)


def _smooth(counts: np.ndarray) -> np.ndarray:
    """Blur (2, a, b, c) histograms. The kernel's long tails hand a colour that neither saw to the nearer one."""
    first, second, third = map(_kernel, counts.shape[1:])
    blurred = [product(first, each.reshape(len(first), -1)) for each in second @ (counts @ third)]
    return np.reshape(blurred, counts.shape)


@cache
def _kernel(cells: int) -> np.ndarray:
    distances = np.subtract.outer(np.arange(cells), np.arange(cells))
    kernel = (1 + distances**2 / 4) ** -3
    return (kernel / kernel[cells // 2].sum()).astype(np.float32)
