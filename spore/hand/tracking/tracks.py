"""Say which hand is which from frame to frame."""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from spore.hand.finding import Silhouette
from spore.hand.finding.photos import is_hand
from spore.hand.observation import left_odds
from spore.hand.tracking.filters import smoothing_factor
from spore.hand.tracking.finders import MaskFinder, PhotoFinder

# In seconds:
_MEMORY = 1.5  # for which a lost hand keeps its id
_LONGEST_WAIT = 0.5  # between searches, while they find nothing new
_LOOK_AHEAD = 0.1  # for which a hand is taken to keep its speed
_SIDE_SPAN = 0.7  # over which the evidence for left or right is averaged
_PRESENCE_SPAN = 0.25  # and that for its being a hand at all

_MAX_ODDS = 6.0  # log odds: no frame counts for more
_OTHER_HAND = 1.5  # the mean log odds against a track's handedness at which it ends, and another begins
_LEAST_PRESENCE = 0.5  # and the mean log odds of a hand, below which it was never one
_REACH = 12.0  # palm radii: how far a lost hand may come back from where it was heading
_NEAR = 4.0  # and how far if it is too blurred to pass for a new hand
_SHAPE = 8.0  # palm radii that count as much as a radian in every joint


@dataclass(eq=False)
class Track:
    """One hand's identity. Its handedness never changes: a hand that proves to be the other one gets a new track.

    Attributes
    ----------
    id : int
    hand : Silhouette
        As it was at the time `last_seen`.
    left : bool
    left_odds : float
        The running mean of its log odds of being a left hand.
    presence : float
        And of being a hand.
    velocity : (2,) array
        Pixels a second.
    visible : bool
        Whether it was in the last frame. If not, the track is lost, and waits for its hand to come back.
    age : float
        Seconds since it began.
    """

    id: int
    hand: Silhouette
    last_seen: float
    left: bool
    left_odds: float
    presence: float
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    visible: bool = True
    age: float = 0.0

    def shift(self, time: float) -> np.ndarray:
        """How far it should have moved by now."""
        return self.velocity * min(time - self.last_seen, _LOOK_AHEAD)

    def move(self, time: float, hand: Silhouette) -> None:
        seconds = max(time - self.last_seen, 1e-4)
        pace = smoothing_factor(3 * seconds, _LOOK_AHEAD)
        self.velocity = self.velocity + pace * ((hand.centre - self.hand.centre) / seconds - self.velocity)
        self.age += seconds
        # A young track has only a plain mean of its frames to go by.
        self.left_odds += (_left_odds(hand) - self.left_odds) * min(seconds / min(self.age + seconds, _SIDE_SPAN), 0.5)
        self.presence += (_presence_of(hand) - self.presence) * min(seconds / _PRESENCE_SPAN, 0.3)
        self.hand, self.last_seen, self.visible = hand, time, True

    def cost(self, time: float, hand: Silhouette) -> float:
        """The cost of matching a hand: palm radii from where it should be, and more for another pose or side."""
        apart = math.dist(hand.centre, self.hand.centre + self.shift(time)) / self.hand.radius
        if hand.sighting is not None and self.hand.sighting is not None:
            apart += _SHAPE * float(np.abs(hand.sighting.radians - self.hand.sighting.radians).mean())
        return apart + max(self._against(_left_odds(hand)), 0) * _REACH / _MAX_ODDS

    @property
    def is_other_hand(self) -> bool:
        return self._against(self.left_odds) > _OTHER_HAND

    def _against(self, left_odds: float) -> float:
        return -left_odds if self.left else left_odds


class Tracks:
    """The hands of one video. If `left` is given, they are all that hand."""

    def __init__(self, left: bool | None) -> None:
        self._left, self._ids = left, itertools.count()
        self._tracks: list[Track] = []
        self._changed = self._searched = -math.inf

    def update(self, time: float, finder: PhotoFinder | MaskFinder) -> list[Track]:
        """The tracks that are in view in the next frame, largest first."""
        self._tracks = [track for track in self._tracks if track.visible or time - track.last_seen < _MEMORY]
        before = self._visible
        self._follow(time, finder)
        if len(self._visible) < len(before):
            self._changed = time
        # Hands come and go in bursts. So searches start again after any change, and then grow rare.
        if not self._visible or time - self._searched >= min((time - self._changed) / 2, _LONGEST_WAIT):
            self._searched = time
            known = [track.hand for track in self._visible]
            self._associate(time, finder.search(known, any_lost=len(known) < len(self._tracks)))
        return sorted(self._visible, key=lambda track: -track.hand.area)

    def lose_all(self) -> None:
        """For a frame of another size, in which no old place holds."""
        for track in self._tracks:
            track.visible = False

    @property
    def _visible(self) -> list[Track]:
        return [track for track in self._tracks if track.visible]

    def _follow(self, time: float, finder: PhotoFinder | MaskFinder) -> None:
        tracks, found = self._visible, {}
        for track in tracks:
            others = [other.hand for other in tracks if other is not track]
            if hand := finder.follow(track.hand, track.shift(time), others):
                found[track] = hand
        # Where one hand goes behind another, both tracks see the same: it belongs to the one that expected it.
        kept: list[Silhouette] = []
        lost = [track for track in self._tracks if not track.visible]
        self.lose_all()
        for track in sorted(found, key=lambda track: track.cost(time, found[track]) if len(found) > 1 else 0):
            hand = found[track]
            if not any(_is_same(hand, other) for other in kept):
                kept.append(hand)
                # The hand that it has followed may be one that was hidden.
                lost = [other for other in lost if not other.visible]
                owner = min(track, *lost, key=lambda other: other.cost(time, hand)) if lost else track
                self._move(owner, time, hand)

    def _move(self, track: Track, time: float, hand: Silhouette) -> None:
        track.move(time, hand)
        if track.presence < _LEAST_PRESENCE:
            self._tracks.remove(track)
        elif track.is_other_hand and self._left is None:
            self._tracks.remove(track)
            self._start(time, hand, track.left_odds)

    def _associate(self, time: float, hands: list[Silhouette]) -> None:
        """Give new hands the ids of the lost tracks that they are most like, or else new ones."""
        lost = [track for track in self._tracks if not track.visible]
        pairs = [(track.cost(time, hand), track, hand) for track in lost for hand in hands]
        n_before = len(self._visible)
        for distance, track, hand in sorted(pairs, key=lambda pair: pair[0]):
            if distance < (_REACH if _is_clear(hand) else _NEAR) and not track.visible and hand in hands:
                track.move(time, hand)
                hands.remove(hand)
        for hand in filter(_is_clear, hands):
            self._start(time, hand, _left_odds(hand))
        self._changed = time if len(self._visible) > n_before else self._changed

    def _start(self, time: float, hand: Silhouette, side: float) -> None:
        left = side > 0 if self._left is None else self._left
        self._tracks.append(Track(next(self._ids), hand, time, left, side, _presence_of(hand)))


def _left_odds(hand: Silhouette) -> float:
    return min(max(left_odds(hand), -_MAX_ODDS), _MAX_ODDS)


def _presence_of(hand: Silhouette) -> float:
    return _MAX_ODDS if hand.sighting is None else min(hand.sighting.present, _MAX_ODDS)


def _is_clear(hand: Silhouette) -> bool:
    return hand.sighting is None or is_hand(hand.sighting)


def _is_same(hand: Silhouette, other: Silhouette) -> bool:
    apart = math.dist(hand.centre, other.centre) + math.dist(hand.wrist, other.wrist)
    return apart < 0.8 * (hand.radius + other.radius)
