"""Choose the hands among a mask's shapes."""

import math

import numpy as np

from spore.hand.boxes import Box
from spore.hand.finding import regions
from spore.hand.finding.cutting import search_region
from spore.hand.finding.silhouette import Silhouette, largest_first

SURE = 0.9  # the score from which any shape is a hand
_POSSIBLE = 0.005  # and the best shape, since someone has made the mask to show a hand
_UNMISTAKABLE = 0.99  # and a shape where the face is

LEAST_SHARE = 0.04  # of the largest region's area: smaller ones are specks
_LEAST_COMPACTNESS, _COMPACT = 0.008, 0.012  # lines are below the first, and most open hands above the second
_MOST_SOLIDITY = 0.985
_CUT_OFF = 2.0  # the merit that a shape loses where the border cuts it


def hands_in_mask(mask: np.ndarray, face: Box | None = None, expected: bool = False) -> list[Silhouette]:
    """A bool mask's hands, largest first. Where one is `expected`, the best shape counts whatever its score."""
    shapes = filter(None, (search_region(region, mask.shape) for region in regions.outlines(mask, LEAST_SHARE)))
    ranked = sorted((hand for hand in shapes if not (face and is_head(hand, face))), key=ranking_score, reverse=True)
    if ranked and ranked[0].score < SURE and not could_be_hand(ranked[0].region, mask):
        return []
    least = 0 if expected else _POSSIBLE
    return largest_first([hand for rank, hand in enumerate(ranked) if hand.score >= (SURE if rank else least)])


def hands_of_any_shape(mask: np.ndarray, face: Box | None = None) -> list[Silhouette]:
    """The same for a user's model, whose signs may be any solid shape."""
    hands = hands_in_mask(mask, face, expected=True)
    return [hand for hand in hands if hand.score >= _POSSIBLE or regions.compactness(hand.region) > _COMPACT]


def only_region(mask: np.ndarray) -> np.ndarray | None:
    """The outline of a mask of one solid shape, which needs no search; else None."""
    outlines = regions.outlines(mask)
    return outlines[0] if len(outlines) == 1 and could_be_hand(outlines[0], mask, _COMPACT) else None


def ranking_score(hand: Silhouette) -> float:
    """What ranks one mask's shapes: the log odds of the score, more for size, and less where the border cuts."""
    odds = (hand.score + 1e-6) / (1 - hand.score + 1e-6)
    return math.log(odds * (hand.area + 1)) - _CUT_OFF * hand.cut_off


def is_head(hand: Silhouette, face: Box) -> bool:
    """Whether a shape is this face, its hair or its neck."""
    x, y, width, height = face
    across, down = (hand.centre[0] - x) / width - 0.5, (hand.centre[1] - y) / height - 0.5
    return abs(across) < 0.65 and -0.9 < down < 1.4 and hand.score < (SURE if down > 0.6 else _UNMISTAKABLE)


def could_be_hand(region: np.ndarray, mask: np.ndarray, least_compactness: float = _LEAST_COMPACTNESS) -> bool:
    """Whether a region is more than a line, a disc, a box or noise, for which even a fist's low score is too kind."""
    return (
        regions.compactness(region) > least_compactness
        and regions.solidity(regions.coarse(region)) < _MOST_SOLIDITY
        and 0.05 < regions.area(region) / int(np.count_nonzero(mask)) < 1.5
    )
