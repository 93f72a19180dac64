"""From a mask or a photo to located hands."""

import math
from collections.abc import Sequence

import numpy as np

from spore.hand import palms, regions
from spore.hand.cutting import cut_hand
from spore.hand.images import Box
from spore.hand.silhouette import Silhouette
from spore.hand.skin import SkinModel, skin_models

# Scores from which a shape counts as a hand:
SURE = 0.9  # whatever else is in view
LIKELY = 0.1  # when it is the best in a photo
POSSIBLE = 0.01  # when it is the best in a mask, which someone has already made to show a hand

SEARCH_SIZE = 320  # pixels along a photo's longer side when all of it is searched
CLOSE_SIZE = 224  # and along a box around one hand
_LEAST_SHARE = 0.04  # of the largest region's area: smaller ones are specks
_LATER_GUESS = 2.0  # the merit that each further guess at the skin's colour must make up for
_GOOD_ENOUGH = 2.0  # the merit at which guessing stops
_USUAL_AREA = 0.02  # of a photo: smaller shapes have to be clearer, since there are more of them


def find_hands(image: np.ndarray, *, skin: SkinModel | None = None, expected: bool = False) -> list[Silhouette]:
    """Locate the hands in an image.

    Parameters
    ----------
    image : (height, width, 3) uint8 BGR photo, or (height, width) bool mask
    skin : SkinModel, optional
        A photo's skin colour. By default, the guess under which the photo shows the clearest hand.
    expected : bool
        Whether the image is known to show a hand, so that the best shape counts however poor it is.

    Returns
    -------
    list of Silhouette
        Largest first.
    """
    if image.ndim == 2:
        return hands_in_mask(image, expected=expected)
    model, found = (skin, candidates(image, skin)) if skin else guess_skin(image)
    hands = _convincing(found, 0 if expected else LIKELY)
    return _largest_first([_look_closer(image, model, hand, refit=skin is None) for hand in hands])


def hands_in_mask(mask: np.ndarray, *, expected: bool = False) -> list[Silhouette]:
    """`find_hands` for a (height, width) bool or uint8 mask."""
    found = [search_region(region, mask.shape) for region in regions.outlines(mask, least_share=_LEAST_SHARE)]
    ranked = sorted(filter(None, found), key=lambda hand: -merit(hand, mask.shape))
    return _largest_first(_convincing(ranked, 0 if expected else POSSIBLE))


def guess_skin(photo: np.ndarray) -> tuple[SkinModel | None, list[Silhouette]]:
    """The guess at a photo's skin colour that shows the clearest hand, and its `candidates`."""
    chosen, found, best = None, [], -math.inf
    for rank, model in enumerate(skin_models(photo)):
        shapes = candidates(photo, model)
        worth = merit(shapes[0], photo.shape) - _LATER_GUESS * rank if shapes else -math.inf
        if chosen is None or worth > best:
            chosen, found, best = model, shapes, worth
        if best >= _GOOD_ENOUGH:
            break
    return chosen, found


def candidates(image: np.ndarray, skin: SkinModel | None, skip: Sequence[np.ndarray] = ()) -> list[Silhouette]:
    """The most hand-like part of each large region that holds no point of `skip`, best first, however poor."""
    found = [
        search_region(region, image.shape)
        for region in regions.outlines_in(image, skin, None, SEARCH_SIZE)
        if all(regions.depth(region, point) < 0 for point in skip)
    ]
    return sorted(filter(None, found), key=lambda hand: -merit(hand, image.shape))


def merit(hand: Silhouette, image_shape: tuple[int, ...]) -> float:
    """The log odds of a shape's score, lowered for a speck and for a shape that the border cuts."""
    share = hand.area / (_USUAL_AREA * image_shape[0] * image_shape[1])
    return math.log((hand.score + 1e-6) / (1 - hand.score + 1e-6)) + math.log(share + 1e-9) - 2 * hand.cut_off


def search_region(region: np.ndarray, image_shape: tuple[int, ...]) -> Silhouette | None:
    """The most hand-like part of a region's (n, 2) outline."""
    return cut_hand(region, palms.search(regions.coarse(region)), image_shape)


def surroundings(hand: Silhouette, image_shape: tuple[int, ...], margin: float) -> Box:
    """A box around a hand and the start of its forearm, `margin` palm radii wider on each side, within the image."""
    x, y, width, height = hand.box
    arm_x, arm_y = (hand.wrist - hand.radius * hand.axis).tolist()
    margin *= hand.radius
    left, top = max(round(min(x, arm_x) - margin), 0), max(round(min(y, arm_y) - margin), 0)
    right = min(round(max(x + width, arm_x) + margin), image_shape[1])
    bottom = min(round(max(y + height, arm_y) + margin), image_shape[0])
    return left, top, right - left, bottom - top


def _look_closer(photo: np.ndarray, skin: SkinModel, hand: Silhouette, refit: bool) -> Silhouette:
    """Outline a hand again, more finely and with the colours of its own surroundings, unless that spoils it."""
    box = surroundings(hand, photo.shape, margin=1.2)
    around = regions.outlines_in(photo, skin.refined(photo, box) if refit else skin, box, CLOSE_SIZE, most=3)
    region = next((region for region in around if regions.depth(region, hand.centre) > 0), None)
    if region is None:
        return hand
    closer = cut_hand(region, palms.follow(regions.coarse(region), hand.centre, hand.axis * hand.radius), photo.shape)
    return closer if closer and merit(closer, photo.shape) > merit(hand, photo.shape) - 1 else hand


def _convincing(ranked: list[Silhouette], least: float) -> list[Silhouette]:
    """The best shape if it scores `least`, and the others that are sure to be hands."""
    return [hand for rank, hand in enumerate(ranked) if hand.score >= (SURE if rank else least)]


def _largest_first(hands: list[Silhouette]) -> list[Silhouette]:
    return sorted(hands, key=lambda hand: -hand.area) if len(hands) > 1 else hands
