"""Find known hands again in the next frame, and search it for new ones: in photos, and in masks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from spore.hand.boxes import Box
from spore.hand.crops import MARGIN
from spore.hand.finding import Silhouette, regions
from spore.hand.finding.cutting import cut, follow_palm, search_region
from spore.hand.finding.masks import LEAST_SHARE, SURE, ranking_score
from spore.hand.finding.photos import LEAST_PRESENT, SMALLEST_HAND
from spore.hand.geometry import Lens
from spore.hand.reader import settle
from spore.hand.recipes import Recipe

_STILL_PRESENT = -2.4  # log odds: a known hand is kept on less than a new one needs
_STEADY = 0.06  # a crop that is this near to the right one stays, so that its own jitter does not reach the reader
_LOOSE = 0.3  # and one this near gets no second look, since the next frame's is as good
_SIZE_RANGE = 3.0  # a new hand may be this many times smaller than the known ones


@dataclass(frozen=True)
class PhotoFinder:
    """A hand's landmarks place its next crop."""

    recipe: Recipe
    photo: np.ndarray
    lens: Lens | None

    def follow(self, last: Silhouette, shift: np.ndarray, others: Sequence[Silhouette]) -> Silhouette | None:
        """The hand that was `last`, which should have moved by `shift` pixels, or None."""
        if last.sighting is None:
            return None
        crop = last.sighting.next_crop
        crop = crop._replace(centre=crop.centre + complex(*shift))
        crop = last.sighting.crop if last.sighting.crop.distance(crop) < _STEADY else crop
        sighting = self.recipe.confirm(settle(self.photo, crop, self.lens, _LOOSE))
        return self.recipe.outline(self.photo, sighting) if sighting.present > _STILL_PRESENT else None

    def search(self, known: Sequence[Silhouette], any_lost: bool) -> list[Silhouette]:
        """The hands other than these. While a track is lost, also anything faint that might be its hand."""
        seen = [hand.sighting for hand in known if hand.sighting is not None]
        smallest = max(min((hand.crop.side for hand in seen), default=0) / MARGIN / _SIZE_RANGE, SMALLEST_HAND)
        least = _STILL_PRESENT if any_lost else LEAST_PRESENT
        return self.recipe.find_in_photo(self.photo, self.lens, seen, smallest, least)


class MaskFinder:
    """A hand keeps to the region that it was in, and to its own side where it touches another."""

    def __init__(self, recipe: Recipe, mask: np.ndarray, face: Box | None) -> None:
        self._recipe, self._mask, self._face = recipe, mask, face
        self._regions = regions.outlines(mask, LEAST_SHARE)

    def follow(self, last: Silhouette, shift: np.ndarray, others: Sequence[Silhouette]) -> Silhouette | None:
        centre = last.centre + shift
        part = region = regions.nearest(self._regions, centre, 3 * last.radius)
        if part is None:
            return None
        for other in others:  # a region that holds two hands is cut half-way between their palms
            away = complex(*centre - other.centre)
            if away and regions.signed_distance(part, other.centre) > 0:
                own = cut(part, complex(*centre) - away / 2, away / abs(away), complex(*centre))
                part = own if len(own) > len(part) / 8 else part
        hand = follow_palm(part, centre, last, self._mask.shape)
        if hand is None or hand.score < SURE:  # it may have jumped or turned out of its last palm's reach
            fresh = search_region(part, self._mask.shape)
            hand = fresh if fresh and (hand is None or ranking_score(fresh) > ranking_score(hand) + 1) else hand
        if hand is None or abs(math.log2(hand.radius / last.radius)) > 1:
            return None
        return hand if part is region else replace(hand, cut_off=True)

    def search(self, known: Sequence[Silhouette], any_lost: bool) -> list[Silhouette]:
        """The hands in regions that hold none of these."""
        # Hands that share a region have outlines of one length, so this counts the regions that are taken.
        if len(self._regions) <= len({len(hand.region) for hand in known}):
            return []
        hands = self._recipe.find_in_mask(self._mask, self._face)
        return [
            hand for hand in hands if all(regions.signed_distance(hand.region, other.centre) < 0 for other in known)
        ]
