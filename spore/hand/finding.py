"""From a mask or a photo to located hands."""

from dataclasses import replace

import numpy as np

from spore.hand import palms, regions
from spore.hand.images import Box
from spore.hand.silhouette import Silhouette, cut_hand
from spore.hand.skin import SkinModel, skin_models

# Scores from which a shape counts as a hand.
SURE = 0.8  # whatever else is in view
LIKELY = 0.15  # when it is the best in a photo
POSSIBLE = 0.01  # when it is the best in a mask, which someone has already made to show a hand


def find_hands(image: np.ndarray, *, skin: SkinModel | None = None, expected: bool = False) -> list[Silhouette]:
    if image.ndim == 2:
        return hands_in_mask(image, expected=expected)
    best = []
    for model in [skin] if skin else skin_models(image):
        skin_map = model.segment(image)
        found = [hand for outline in regions.outlines(skin_map.mask) for hand in hands_in_region(skin_map.to_image(outline), image.shape)]
        if max((h.score for h in found), default=0) > max((h.score for h in best), default=0):
            best = found
    return _convincing(best, 0 if expected else LIKELY)


def hands_in_mask(mask: np.ndarray, *, expected: bool = False) -> list[Silhouette]:
    found = [hand for outline in regions.outlines(mask, least_share=0.05) for hand in hands_in_region(outline, mask.shape)]
    return _convincing(found, 0 if expected else POSSIBLE)


def hands_in_region(region: np.ndarray, image_shape: tuple[int, ...]) -> list[Silhouette]:
    hand = cut_hand(region, palms.search(regions.coarse(region)), image_shape)
    return [hand] if hand else []


def _convincing(found: list[Silhouette], least: float) -> list[Silhouette]:
    best = max((hand.score for hand in found), default=0)
    return sorted((hand for hand in found if hand.score >= max(least, min(best, SURE))), key=lambda hand: -hand.area)
