"""Find hands for a model that a user has trained, whose signs may be shapes that the finder thinks little of."""

from collections.abc import Callable
from typing import Any

import numpy as np

from spore.hand.finding import regions, search
from spore.hand.finding.silhouette import Silhouette

_PLUMP = 0.012  # most open hands are above this, and lines are below


def taught_hands(image: np.ndarray, **options: Any) -> list[Silhouette]:
    """`find_hands`, but content with a faint likeness in a photo, and with any solid shape in a mask."""
    hands = search.find_hands(image, expected=True, **options)
    return [hand for hand in hands if hand.score >= search.POSSIBLE or (image.ndim == 2 and _is_plump(hand.region))]


def largest_region(image: np.ndarray, find: Callable[[np.ndarray], list[Silhouette]]) -> np.ndarray | None:
    """The whole region of the first hand that `find` gives, or None. A mask of one solid shape needs no search."""
    outlines = regions.outlines(image, most=2) if image.ndim == 2 else []
    if len(outlines) == 1 and search.could_be_hand(outlines[0], image, _PLUMP):
        return outlines[0]
    return next((hand.region for hand in find(image)), None)


def _is_plump(outline: np.ndarray) -> bool:
    return regions.plumpness(outline) > _PLUMP
