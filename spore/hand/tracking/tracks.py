"""One hand's track: where it was last, and how to find it near there in the next frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from spore.hand.boxes import Box, middle
from spore.hand.finding import Silhouette, regions
from spore.hand.finding.cutting import cut, follow_palm, search_region
from spore.hand.finding.search import merit
from spore.hand.skin import SkinModel

_BOX_SIZE = 144  # pixels along the box in which the hand is segmented
# Palm radii between the hand and that box, besides what its speed asks for; the second is tried if the first fails.
_MARGINS = (0.7, 3.0)
_SECOND_LOOK = 6  # frames between fresh searches for the palm of a doubtful hand
# A hand that closes or blurs is still a hand, so belief in it falls far more slowly than it rises.
_RISE, _FALL = 0.5, 0.06


@dataclass(eq=False)
class Track:
    """One hand's identity.

    Attributes
    ----------
    id : int
    hand : Silhouette
        As it was in frame `seen`.
    belief : float
        The running mean of its score.
    velocity : (2,) array
        Pixels a frame.
    """

    id: int
    hand: Silhouette
    seen: int
    belief: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    visible: bool = True

    def look(
        self, image: np.ndarray, skin: SkinModel | None, others: Sequence[Silhouette], face: Box | None
    ) -> Silhouette | None:
        """The hand in the next frame, apart from the `others` and the face, if it is near where it was heading."""
        last = self.hand
        centre = last.centre + self.velocity
        for margin in _MARGINS:
            room = margin + 1.5 * math.hypot(*self.velocity) / last.radius
            box = last.surroundings(image.shape, room)
            region = regions.nearest(regions.outlines_in(image, skin, box, _BOX_SIZE, 3), centre, room * last.radius)
            if region is None:
                continue
            part = _own_part(region, centre, others, face)
            hand = self._hand_in(part, centre, image)
            if hand and (margin == _MARGINS[-1] or _is_clear_of(hand.box, box, image.shape)):
                return hand if part is region else replace(hand, cut_off=True)
        return None

    def move(self, index: int, hand: Silhouette) -> None:
        """Note that the hand is here in frame `index`."""
        self.velocity = (self.velocity + hand.centre - self.hand.centre) / 2
        self.belief += (hand.score - self.belief) * (_RISE if hand.score > self.belief else _FALL)
        self.hand, self.seen = hand, index

    def distance(self, hand: Silhouette) -> float:
        """How unlike this track's last hand another is, in place and in direction."""
        return self._apart(hand) + 0.5 * math.dist(hand.axis, self.hand.axis)

    def overlaps(self, hand: Silhouette) -> bool:
        """Whether a hand's palm is in the same place as this one's."""
        return self._apart(hand) < 0.6

    def _apart(self, hand: Silhouette) -> float:
        return math.dist(hand.centre, self.hand.centre) / (hand.radius + self.hand.radius)

    def _hand_in(self, region: np.ndarray, centre: np.ndarray, image: np.ndarray) -> Silhouette | None:
        hand = follow_palm(region, centre, self.hand, image)
        # A hand that has jumped or turned quickly is out of its last palm's reach, and a poor palm may be a wrong one.
        if hand is None or hand.score < 0.3 * self.hand.score or (hand.score < 0.5 and self.seen % _SECOND_LOOK == 0):
            fresh = search_region(region, image)
            if fresh and (hand is None or merit(fresh) > merit(hand) + 1):
                hand = fresh
        return hand if hand and 0.5 < hand.radius / self.hand.radius < 2 else None


def _own_part(region: np.ndarray, centre: np.ndarray, others: Sequence[Silhouette], face: Box | None) -> np.ndarray:
    """A hand keeps its side of a line: half way to a hand that it touches, or along the edge of a face."""
    own = complex(*centre)
    rivals = [(other.centre, math.dist(other.centre, centre) / 2) for other in others]
    if face:
        rivals.append((middle(face), face[2] / 2))
    for rival, reach in rivals:
        away = own - complex(*rival)
        if abs(away) > reach and regions.depth(region, rival) > 0:
            part = cut(region, own - away * (1 - reach / abs(away)), away / abs(away), own)
            region = part if len(part) > len(region) / 8 else region
    return region


def _is_clear_of(inner: Box, outer: Box, image_shape: tuple[int, ...]) -> bool:
    """Whether a box stays clear of those sides of another that are not the image's own."""
    gap = 2 * max(outer[2:]) / _BOX_SIZE
    return all(
        (outer[i] == 0 or inner[i] > outer[i] + gap)
        and (outer[i] + outer[i + 2] == side or inner[i] + inner[i + 2] < outer[i] + outer[i + 2] - gap)
        for i, side in enumerate((image_shape[1], image_shape[0]))
    )
