"""Find the hands in a photo: the detector proposes at a few scales, and the reader judges each proposal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from spore.hand.boxes import Box
from spore.hand.crops import MARGIN, Crop
from spore.hand.finding.detector import LARGEST, propose
from spore.hand.geometry import Lens
from spore.hand.reader import CLEAR_SIDE, Sighting, look, settle

SMALLEST_HAND = 40  # pixels
_CLEAR = 26  # the side of a crop from which the detector misses few hands
_STEP = 3.5  # between scales: less than the range of sides that the detector has learned
_FINEST = 1280  # pixels along the longer side: in a larger photo the smallest hands grow with it
_LEAST_SIDE = 0.9  # of a crop, in the smallest hand's widths: any blur can pass for a hand that is smaller
LEAST_PRESENT, _SURE = 1.5, 4.0  # the log odds of a hand, and of one beyond doubt
_SIZE_ODDS = 4.0  # log odds for each unit of log side, between sightings of one hand
_UNPROPOSED = 1.5  # log odds that a hand loses where the detector did not propose it
_GAIN = 3.0  # log odds that further looks seldom add
_ROOM = 1.3  # a first look is wide, since a finger that a crop cuts off is read as folded


def sightings_in(
    photo: np.ndarray,
    lens: Lens | None = None,
    known: Sequence[Sighting] | None = None,
    smallest: float = SMALLEST_HAND,
    least: float = LEAST_PRESENT,
) -> list[Sighting]:
    """A BGR photo's hands that are at least `smallest` pixels across, and have log odds above `least`.

    In a video, `known` holds the hands that are tracked already, which are left out. For a single photo it is None.
    """
    proposals = [proposal for scale in _scales(photo.shape, smallest) for proposal in propose(photo, scale)]
    seen: list[Sighting] = []
    for logit, crop in sorted(proposals, key=lambda proposal: -proposal[0]):
        # Once a hand is beyond doubt, other proposals of it need no look.
        sure = [*(known or ()), *(hand for hand in seen if hand.present > _SURE)]
        if crop.side > _LEAST_SIDE * smallest and not any(covers(hand, crop) for hand in sure):
            sighting = settle(photo, Crop(crop.centre, _ROOM * crop.across), lens, hopeless=least - 2 * logit - _GAIN)
            # The two networks err apart, so their log odds add up. The detector's focal loss halves its own.
            sighting = replace(sighting, present=sighting.present + 2 * logit)
            if sighting.present > least and sighting.next_crop.side > _LEAST_SIDE * smallest:
                seen.append(sighting)
    is_unsure = known is None and all(hand.present < _SURE for hand in seen)
    if is_unsure and max(photo.shape) < 2.5 * min(photo.shape[:2]):
        # A picture that was cut close round a hand gives the detector none of the room that it is used to.
        whole = sighting_in_box(photo, (0, 0, photo.shape[1], photo.shape[0]), lens)
        whole = replace(whole, present=whole.present - _UNPROPOSED)
        seen += [whole] * (whole.present > least)
    return [_with_clear_side(photo, sighting, lens) for sighting in _suppress_duplicates(seen, known or ())]


def _with_clear_side(photo: np.ndarray, sighting: Sighting, lens: Lens | None) -> Sighting:
    """Nails and creases tell a back from a palm, so where that is unclear it takes a closer look."""
    if abs(sighting.left) > CLEAR_SIDE:
        return sighting
    closer = look(photo, Crop(sighting.next_crop.centre, 0.9 * sighting.next_crop.across), lens).both_ways()
    return replace(closer, present=sighting.present) if abs(closer.left) > abs(sighting.left) else sighting


def _suppress_duplicates(seen: list[Sighting], known: Sequence[Sighting]) -> list[Sighting]:
    """Non-maximum suppression. Size counts beside the odds, since a finger alone can look much like a hand."""
    kept: list[Sighting] = []
    for sighting in sorted(seen, key=lambda own: -own.present - _SIZE_ODDS * math.log(own.next_crop.side)):
        if not any(covers(hand, sighting.next_crop) for hand in (*known, *kept)):
            kept.append(sighting)
    return kept


def sighting_in_box(image: np.ndarray, box: Box, lens: Lens | None = None) -> Sighting:
    """Read the hand in a box, whichever way up it is."""
    x, y, width, height = box
    centre, side = complex(x + (width - 1) / 2, y + (height - 1) / 2), 0.85 * MARGIN * max(width, height)
    glances = [look(image, Crop(centre, side * turn), lens) for turn in (1, 1j, -1, -1j)]
    # A look from the right side up needs little correction.
    best = max(glances, key=lambda glance: glance.present - 4 * glance.crop.distance(glance.next_crop))
    return settle(image, best.next_crop, lens)


def is_hand(sighting: Sighting) -> bool:
    """Whether the networks take it for a hand."""
    return sighting.present > LEAST_PRESENT


def covers(hand: Sighting, crop: Crop) -> bool:
    """Whether a crop shows this same hand, or is a closer look at a part of it."""
    own = hand.next_crop
    offset = abs(crop.centre - own.centre)
    is_part = crop.side < 0.6 * own.side and offset < 0.4 * own.side
    return offset < 0.22 * max(crop.side, own.side) or (is_part and _lies_on(hand, crop.centre))


def _lies_on(hand: Sighting, point: complex) -> bool:
    return bool(np.abs(hand.landmarks @ (1, 1j) - point).min() < 0.12 * hand.next_crop.side)


def _scales(shape: tuple[int, ...], smallest: float) -> Iterator[float]:
    """From the scale that makes the smallest hand clear, down to the one at which a hand may fill the photo."""
    longer, coarsest = max(shape[:2]), LARGEST / MARGIN / min(shape[:2]) * 0.95
    # A small photo is enlarged, but at most twice, and a long strip at most to eight times the usual length.
    finest = max(min(_CLEAR / (MARGIN * smallest), _FINEST / longer), min(coarsest, 2, 8 * _FINEST / longer))
    n_steps = math.ceil(math.log(finest / coarsest, _STEP) - 0.1)
    yield finest
    yield from (finest * (coarsest / finest) ** (step / n_steps) for step in range(1, n_steps + 1))
