"""Follow a face and two hands from frame to frame.

A known hand is looked for only in a small box around where it should be. The whole frame is searched now and then,
for hands that have come, or come back.
"""

import itertools
import math
from dataclasses import dataclass, field

import numpy as np

from spore.hand import palms, regions
from spore.hand.cutting import cut, cut_hand
from spore.hand.face_tracking import FaceTracker
from spore.hand.faces import face_skin
from spore.hand.finding import LIKELY, SURE, candidates, guess_skin, merit, search_region, surroundings
from spore.hand.images import Box, check_box
from spore.hand.silhouette import Silhouette
from spore.hand.skin import calibrate
from spore.hand.skin_tracking import SkinTracker

MOST_HANDS = 2

_BOX_SIZE = 144  # pixels along the box in which a known hand is segmented
_MARGIN = 0.7  # palm radii between a hand and that box, besides what its speed asks for

# Frames between searches: while a hand is missed or a face lacks a hand; otherwise; and for new skin colours.
_EAGER_SEARCH, _IDLE_SEARCH, _COLOUR_SEARCH = 3, 15, 15
_MISSED = 30  # frames for which a hand that has gone is eagerly searched for

# Beside a face, in its widths: the least and greatest square root of a hand's area, and how far an arm reaches.
_HAND_SIZE = (0.28, 2.2)
_ARM_REACH = 5.5


@dataclass(eq=False)
class _Track:
    """One hand's identity, and where it was last seen."""

    id: int
    hand: Silhouette
    seen: int
    belief: float  # the running mean of its score
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    visible: bool = True

    def move(self, index: int, hand: Silhouette) -> None:
        shift = hand.centre - self.hand.centre
        self.velocity = (self.velocity + shift) / 2 if self.visible else np.zeros(2)
        self.belief += (hand.score - self.belief) * (0.5 if hand.score > self.belief else 0.06)
        self.hand, self.seen, self.visible = hand, index, True

    def distance(self, hand: Silhouette) -> float:
        """How unlike this track's last hand another is, in place and in direction."""
        apart = math.dist(hand.centre, self.hand.centre) / (hand.radius + self.hand.radius)
        return apart + 0.5 * math.dist(hand.axis, self.hand.axis)


class HandFollower:
    """Finds the hands in each frame of one video, and tells which is which.

    Parameters
    ----------
    box : (x, y, width, height), optional
        A patch of skin in the first frame, whose colour takes the place of the face's or of a guess.
    face : (x, y, width, height), optional
        The face in the first frame, in place of the detector's.
    """

    def __init__(self, *, box: Box | None = None, face: Box | None = None) -> None:
        self._given_skin, self._given_face = box, face
        self._skin: SkinTracker | None = None
        self._face = FaceTracker()
        self._tracks: list[_Track] = []
        self._shape: tuple[int, ...] = ()
        self._index = -1
        self._searched = self._guessed = -math.inf

    def __call__(self, image: np.ndarray) -> dict[int, Silhouette]:
        """The hands in the next BGR photo or bool mask, by id, largest first."""
        self._index += 1
        if image.shape != self._shape:
            self._restart(image)
        lost = False
        for track in self._visible():
            hand = self._look_for(track, image)
            if hand:
                track.move(self._index, hand)
            if not hand or not self._is_credible(hand, track.belief):
                track.visible, lost = False, True
        self._drop_double()
        if lost or self._index - self._searched >= self._search_interval():
            self._search(image)
        hands = {track.id: track.hand for track in sorted(self._visible(), key=lambda track: -track.hand.area)}
        if self._skin and image.ndim == 3:
            self._skin.update(image, [*filter(None, [self._face.box]), *(hand.box for hand in hands.values())])
        return hands

    def _visible(self) -> list[_Track]:
        return [track for track in self._tracks if track.visible]

    def _restart(self, image: np.ndarray) -> None:
        """Begin on the first frame, or on one of another size, in which no old place holds."""
        self._shape, self._face, self._searched = image.shape, FaceTracker(), -math.inf
        for track in self._tracks:
            track.visible = False
        if image.ndim == 3 and self._given_face and self._index == 0:
            self._face.start(0, image, check_box(self._given_face, image.shape))
        elif image.ndim == 3:
            self._face.detect(self._index, image)
        if image.ndim == 3 and self._given_skin and self._skin is None:
            self._skin = SkinTracker(calibrate(image, self._given_skin))
        elif self._face.box and not self._given_skin:
            self._skin = SkinTracker(face_skin(image, self._face.box))

    def _look_for(self, track: _Track, image: np.ndarray) -> Silhouette | None:
        """A track's hand in this frame, if it is about where its speed has taken it."""
        last = track.hand
        centre = last.centre + track.velocity
        speed = math.hypot(*track.velocity) / last.radius
        for margin in (_MARGIN + 1.5 * speed, 3 + 2 * speed):
            box = surroundings(last, image.shape, margin)
            found = regions.outlines_in(image, self._skin and self._skin.model, box, _BOX_SIZE, most=3)
            depth, region = max(((regions.depth(region, centre), region) for region in found), key=lambda pair: pair[0], default=(-math.inf, None))
            if depth < -margin * last.radius:
                continue
            region = self._own_part(region, track, centre)
            hand = cut_hand(region, palms.follow(regions.coarse(region), centre, last.axis * last.radius), image)
            # A hand that has jumped or turned quickly is out of the reach of its last palm.
            if hand is None or hand.score < 0.5 * track.belief:
                fresh = search_region(region, image)
                hand = fresh if fresh and (hand is None or merit(fresh) > merit(hand) + 1) else hand
            if hand and (margin > 3 or _fits(hand.box, box, image.shape)) and 0.5 < hand.radius / last.radius < 2:
                return hand
        return None

    def _own_part(self, region: np.ndarray, track: _Track, centre: np.ndarray) -> np.ndarray:
        """Where two hands touch, each keeps its side of the line half way between them."""
        for other in self._visible():
            if other is not track and regions.depth(region, other.hand.centre) > 0:
                own, theirs = complex(*centre), complex(*other.hand.centre)
                part = cut(region, (own + theirs) / 2, (own - theirs) / (abs(own - theirs) + 1e-9), own)
                return part if len(part) > len(region) / 8 else region
        return region

    def _drop_double(self) -> None:
        """Two tracks on one palm: the hand of the less likely one has gone behind the other."""
        for first, second in itertools.combinations(self._visible(), 2):
            if math.dist(first.hand.centre, second.hand.centre) < 0.6 * (first.hand.radius + second.hand.radius):
                min(first, second, key=lambda track: track.belief).visible = False

    def _search_interval(self) -> int:
        visible = len(self._visible())
        missed = any(not track.visible and self._index - track.seen < _MISSED for track in self._tracks)
        return _EAGER_SEARCH if missed or not visible or self._face.box else _IDLE_SEARCH

    def _search(self, image: np.ndarray) -> None:
        """Look over the whole frame for hands that no track has."""
        self._searched = self._index
        self._face.follow(self._index, image)
        if image.ndim == 3 and self._index - self._guessed >= _COLOUR_SEARCH:
            self._guess_colour(image)
        if image.ndim == 3 and self._skin is None:
            return
        taken = [track.hand.centre for track in self._visible()]
        found = [hand for hand in candidates(image, self._skin and self._skin.model, skip=taken) if self._is_credible(hand, hand.score)]
        if found and image.ndim == 3 and self._face.detect(self._index, image):
            found = [hand for hand in found if self._is_credible(hand, hand.score)]
        if not self._face.box:  # with no face to go by, a second hand must be a clear one, as in a photo
            found = [hand for rank, hand in enumerate(found) if hand.score >= SURE or not (rank or taken)]
        self._admit(found[:MOST_HANDS], image)

    def _guess_colour(self, photo: np.ndarray) -> None:
        """While no clear hand is in view, try whether one shows under other skin colours."""
        if self._given_skin or any(track.belief > 0.5 for track in self._visible()):
            return
        self._guessed = self._index
        model, found = guess_skin(photo)
        if model and ((found and found[0].score >= SURE) or not (self._face.box or self._visible())):
            self._skin = SkinTracker(model)

    def _is_credible(self, hand: Silhouette, belief: float) -> bool:
        """Whether a shape may be a hand. Beside a face, its size and place say more than a blurred outline does."""
        if self._face.box is None:
            return belief >= LIKELY
        x, y, width, height = self._face.box
        across, down = (hand.centre[0] - x) / width - 0.5, (hand.centre[1] - y) / height - 0.5
        if abs(across) < 0.65 and -0.9 < down < 1.3:  # the head or the neck, unless a hand is plainly in front
            return hand.score >= SURE and math.hypot(across, down) > 0.4
        fits = _HAND_SIZE[0] < math.sqrt(hand.area) / width < _HAND_SIZE[1] and math.hypot(across, down) < _ARM_REACH
        return belief >= (0.01 if fits else SURE)

    def _admit(self, found: list[Silhouette], image: np.ndarray) -> None:
        """Give new hands the ids of the hidden tracks that they are nearest to, or else new ones."""
        for hand in found[MOST_HANDS - len(self._visible()) :]:
            weakest = min(self._visible(), key=lambda track: track.belief, default=None)
            if weakest and hand.score >= SURE and weakest.belief < 0.5:
                weakest.visible = False
            else:
                found.remove(hand)
        hidden = [track for track in self._tracks if not track.visible]
        while found and hidden:
            track, hand = min(itertools.product(hidden, found), key=lambda pair: pair[0].distance(pair[1]))
            track.move(self._index, hand)
            track.belief = hand.score
            hidden.remove(track)
            found.remove(hand)
        for hand in found:
            self._tracks.append(_Track(len(self._tracks), hand, self._index, hand.score))


def _fits(inner: Box, outer: Box, image_shape: tuple[int, ...]) -> bool:
    """Whether a box stays clear of those sides of another that are not the image's own."""
    gap = 2 * max(outer[2:]) / _BOX_SIZE
    return all(
        (outer[i] == 0 or inner[i] > outer[i] + gap)
        and (outer[i] + outer[i + 2] == side or inner[i] + inner[i + 2] < outer[i] + outer[i + 2] - gap)
        for i, side in enumerate((image_shape[1], image_shape[0]))
    )
