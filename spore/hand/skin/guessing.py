"""Find the skin in a photo, whatever its tone and the light's colour.

No fixed range of colours does that. So the photo is cut into patches, which merge into a tree of regions. One small
network picks the region that is most like bare skin: the seed. A second says which patches are the same skin. Their
colours, against the others', make a table for this photo alone. Both networks learned from painted scenes.
"""

import math
from collections.abc import Iterator
from functools import cache

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, reduce
from spore.hand.images import ImageLike, read_image
from spore.hand.io.pixels import is_grey
from spore.hand.shipped import shipped_arrays
from spore.hand.skin.colours import SkinMap, SkinModel
from spore.hand.skin.patches import Patches
from spore.methods.perceptron import activations

_PIXELS = 10_000  # the size at which patches are cut
_GUESSES = 3
_ROUNDS = 2  # the second reaches what is like the first one's answer but not like the seed, such as a shaded arm
_LEAST_SEED_SCORE = 0.02
_SMALL_BOX = 0.15  # of a photo's area
_MASK_SIZE = 640  # pixels along the longer side, before `skin_mask` enlarges its answer


def skin_mask(image: ImageLike, order: str | None = None, *, box: Box | None = None) -> np.ndarray:
    """Find the skin in a photo: hands, arms and faces.

    Parameters
    ----------
    image : path or array
        A photo. A mask is returned as it is read.
    order : {"bgr", "rgb"}, optional
        The order of a colour array's channels.
    box : (x, y, width, height), optional
        Pixels that are mostly skin, to learn its colour from.

    Returns
    -------
    (height, width) bool array
    """
    photo = read_image(image, order)
    if photo.ndim == 2:
        return photo
    model = next(skin_models(photo), None) if box is None else calibrate(photo, box)
    if model is None:
        return np.zeros(photo.shape[:2], bool)
    return cv2.resize(model.segment(photo, size=_MASK_SIZE).probability, photo.shape[1::-1]) > 127


def skin_models(photo: np.ndarray) -> Iterator[SkinModel]:
    """Yield up to three different guesses at the skin in a BGR photo, the likeliest first."""
    small, origin, step = shrink(photo, None)
    if is_grey(small):
        return
    patches = Patches(small)
    scores = predict(_networks()["seeds"], patches.region_features)
    for _ in range(_GUESSES):
        region = int(scores.argmax())
        if scores[region] < _LEAST_SEED_SCORE:
            return
        seed = patches.members(region)
        probability = _grow(patches, seed)
        yield _model(patches, probability, origin, step)
        # The next guess starts from a region that is far from this answer, or is a small part of it.
        for selection in (seed, probability):
            overlaps = patches.overlaps(selection)
            scores = scores * (1 - overlaps / (patches.areas + overlaps[-1] - overlaps))


def refine(photo: np.ndarray, model: SkinModel, box: Box) -> SkinModel:
    """Give a model for one box of a BGR photo. A small hand is only a few of the whole photo's patches."""
    if box[2] * box[3] > _SMALL_BOX * photo.shape[0] * photo.shape[1]:
        return model
    small, origin, step = shrink(photo, box)
    patches = Patches(small)
    known = model.segment(photo, box, max(small.shape)).resampled(origin, step, small.shape) > 127
    return _model(patches, _grow(patches, (patches.shares(known) > 0.5).astype(np.float32)), origin, step)


def calibrate(photo: np.ndarray, box: Box) -> SkinModel:
    """Learn the skin's colours from a box of a BGR photo that is mostly skin. The model suits other photos too."""
    x, y, width, height = check_box(box, photo.shape)
    small, _, step = shrink(photo, None)
    inside = np.zeros(small.shape[:2], bool)
    top, left = min(int(y / step), small.shape[0] - 1), min(int(x / step), small.shape[1] - 1)
    inside[top : math.ceil((y + height) / step), left : math.ceil((x + width) / step)] = True
    return SkinModel.fit(small, *grow_skin(small, inside))


def grow_skin(small: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, float]:
    """From a mask of some skin in a shrunk photo, give each pixel's probability of skin, and the photo's `black`."""
    patches = Patches(small)
    shares = patches.shares(known)
    seed = (shares > shares.max() / 2).astype(np.float32)
    probability = _grow(patches, seed)
    # The network may drop the background from a loose box, but not overrule the whole box, as it would a glove.
    if np.average(probability > 0.5, weights=seed * patches.areas[: patches.count] + 1e-9) < 0.5:
        probability = _grow(patches, seed, least=0.7 * seed * shares)
    return probability[patches.labels], patches.black


def shrink(photo: np.ndarray, box: Box | None) -> tuple[np.ndarray, tuple[int, int], float]:
    """Reduce a photo or a box of it to the size at which patches are cut, as `reduce` does."""
    width, height = check_box(box, photo.shape)[2:] if box else photo.shape[1::-1]
    size = min(math.sqrt(_PIXELS * max(width, height) / min(width, height)), 256)
    if max(width, height) < 2 * size or min(width, height) < 64:
        return reduce(photo, box, size)
    # Each pixel is the mean of sixteen: quiet enough, and far quicker than the mean of all.
    double, origin, step = reduce(photo, box, 2 * size)
    small, _, halving = reduce(double, None, max(double.shape[:2]) / 2)
    return small, origin, step * halving


def _grow(patches: Patches, seed: np.ndarray, least: np.ndarray | float = 0.0) -> np.ndarray:
    """Each patch's probability of being the same skin as the seed."""
    for _ in range(_ROUNDS):
        probability = np.maximum(predict(_networks()["growth"], patches.seed_features(seed)), least)
        grown = (probability > 0.5).astype(np.float32)
        if not grown.any() or np.array_equal(grown, seed):
            break
        seed = grown
    return probability


def _model(patches: Patches, probability: np.ndarray, origin: tuple[int, int], step: float) -> SkinModel:
    pixels = probability[patches.labels]
    layout = SkinMap(cv2.GaussianBlur((pixels * 255).astype(np.uint8), (5, 5), 0), origin, step)
    return SkinModel.fit(patches.photo, pixels, patches.black, layout)


def predict(layers: list[np.ndarray], features: np.ndarray) -> np.ndarray:
    """One network's answer, from 0 to 1, for each row of features."""
    return 0.5 + 0.5 * np.tanh(activations(layers, features)[-1][:, 0] / 2)


@cache
def _networks() -> dict[str, list[np.ndarray]]:
    stored = shipped_arrays("skin_networks")
    return {name: [stored[key] for key in stored if key.startswith(name)] for name in ("seeds", "growth")}
