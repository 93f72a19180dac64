"""Follow a face and two hands from frame to frame.

A known hand is looked for only in a small box around where it should be. The whole frame is searched now and then,
for hands that have come, or come back.
"""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, middle, reduce
from spore.hand.finding import Silhouette, regions
from spore.hand.finding.cutting import cut, search_region
from spore.hand.finding.faces import face_skin
from spore.hand.finding.search import HEAD_MARGIN, LIKELY, SEARCH_SIZE, SURE, guess_skin, is_head, least_score, merit
from spore.hand.skin import SkinModel, calibrate
from spore.hand.tracking.face import FaceTracker
from spore.hand.tracking.heads import ARM_REACH
from spore.hand.tracking.skin import SkinTracker
from spore.hand.tracking.tracks import Track

MOST_HANDS = 2

_EAGER_SEARCH, _IDLE_SEARCH = 3, 20  # frames between searches while a second hand is wanted, and otherwise
_MISSED = 30  # frames for which a hand that has gone is wanted

# Beside a face, in its widths: the least and the greatest square root of a hand's area.
_HAND_SIZE = (0.28, 2.2)

_LOYALTY = 4  # a known hand is kept on this many times less belief than a new one needs
_MOVING = 0.3  # the belief that a shape earns by moving beside a face, however blurred it is
_CHANGE = 15  # grey levels by which such a shape differs from what was there at the last search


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
        self._tracks: list[Track] = []
        self._shape: tuple[int, ...] = ()
        self._thumbnail: np.ndarray | None = None
        self._index = -1
        self._searched = self._guessed = -math.inf

    @property
    def face(self) -> Box | None:
        """Where the face is, if one is in view."""
        return self._face.box

    def __call__(self, image: np.ndarray) -> dict[int, Silhouette]:
        """The hands in the next BGR photo or bool mask, by id, largest first."""
        self._index += 1
        if image.shape != self._shape:
            self._restart(image)
        elif self._index % _EAGER_SEARCH == 0:
            self._face.follow(self._index, image)
        if not self._follow(image) or self._index - self._searched >= self._search_interval():
            self._search(image)
        hands = {track.id: track.hand for track in sorted(self._visible, key=lambda track: -track.hand.area)}
        if self._skin:
            # Colours are learned only from what is known to be skin.
            known = [track.hand.box for track in self._visible if track.belief > 2 * LIKELY]
            self._skin.update(image, [self.face, *known] if self.face else known)
        return hands

    @property
    def _visible(self) -> list[Track]:
        return [track for track in self._tracks if track.visible]

    @property
    def _clear(self) -> list[Track]:
        return [track for track in self._visible if track.belief > 0.5]

    @property
    def _colours(self) -> SkinModel | None:
        return self._skin.model if self._skin else None

    def _restart(self, image: np.ndarray) -> None:
        """Begin on the first frame, or on one of another size, in which no old place holds."""
        self._shape, self._face, self._thumbnail = image.shape, FaceTracker(), None
        self._searched = self._guessed = -math.inf
        for track in self._tracks:
            track.visible = False
        if image.ndim == 2:
            self._skin = self._given_skin = None
            return
        if self._given_skin is not None and self._index == 0:
            self._skin = SkinTracker(calibrate(image, self._given_skin))
        if self._given_face is not None and self._index == 0:
            self._face.start(0, image, check_box(self._given_face, image.shape))
        else:
            self._face.detect(self._index, image)
        self._learn_from_face(image)

    def _learn_from_face(self, photo: np.ndarray) -> None:
        if self.face and self._given_skin is None and not self._clear:
            self._skin = SkinTracker(face_skin(photo, self.face))

    def _follow(self, image: np.ndarray) -> bool:
        """Move each visible track to this frame. Return whether all are still visible."""
        tracks = self._visible
        for track in tracks:
            others = [other.hand for other in tracks if other is not track and other.visible]
            hand = track.look(image, self._colours, others, self.face)
            if hand and self._is_credible(hand, _LOYALTY * track.belief):
                track.move(self._index, hand)
            else:
                track.visible = False
        for first, second in itertools.combinations(self._visible, 2):
            if first.overlaps(second.hand):  # one hand has gone behind the other
                min(first, second, key=lambda track: track.belief).visible = False
        return len(self._visible) == len(tracks)

    def _search_interval(self) -> int:
        visible = len(self._visible)
        missed = any(not track.visible and self._index - track.seen < _MISSED for track in self._tracks)
        if missed or not visible:
            return _EAGER_SEARCH if visible else 1
        return 2 * _EAGER_SEARCH if self.face and visible < MOST_HANDS else _IDLE_SEARCH

    def _search(self, image: np.ndarray) -> None:
        """Look over the whole frame for hands that no track has."""
        self._searched = self._index
        guessed = self._guess_colour(image) if image.ndim == 3 else []
        if image.ndim == 3 and self._skin is None:
            return
        shapes = guessed or self._free_shapes(image)
        shapes = [hand for hand in shapes if not any(track.overlaps(hand) for track in self._visible)]
        beliefs = self._beliefs(shapes, image)
        found = [hand for hand in beliefs if self._is_credible(hand, beliefs[hand])]
        if image.ndim == 3 and self._notice_face(image, found[:MOST_HANDS]):
            self._learn_from_face(image)
            found = [hand for hand in found if self._is_credible(hand, beliefs[hand])]
        if not self.face:  # with nothing else to go by, a second hand must be a clear one, as in a photo
            found = [hand for rank, hand in enumerate(found) if hand.score >= SURE or not (rank or self._visible)]
        self._admit({hand: beliefs[hand] for hand in found[:MOST_HANDS]})

    def _notice_face(self, photo: np.ndarray, new: list[Silhouette]) -> bool:
        """A doubtful hand may be a face that is not known yet, and small hands are found only beside such a face."""
        doubtful = [hand for hand in new if hand.score < SURE]
        suspects = [*doubtful, *(track.hand for track in self._visible if track.belief < SURE)]
        if self._face.check(self._index, photo, [hand.surroundings(photo.shape, HEAD_MARGIN) for hand in suspects]):
            return True
        return bool(doubtful or not (new or self._visible)) and self._face.detect(self._index, photo)

    def _guess_colour(self, photo: np.ndarray) -> list[Silhouette]:
        """While no clear hand is in view, try other skin colours now and then. Give the shapes if one is taken."""
        wait = _IDLE_SEARCH if self._visible or self.face else 2 * _EAGER_SEARCH
        if self._given_skin is not None or self._clear or self._index - self._guessed < wait:
            return []
        self._guessed = self._index
        model, found = guess_skin(photo)
        is_sure = bool(found) and found[0].score >= SURE
        if model is None or (not is_sure and (self.face or self._visible)):
            return []
        self._skin = SkinTracker(model)
        return found

    def _free_shapes(self, image: np.ndarray) -> list[Silhouette]:
        """The most hand-like part of each region that holds no clear hand."""
        shapes = []
        for region in regions.outlines_in(image, self._colours, None, SEARCH_SIZE):
            for part in (region, *self._beside_face(region)):
                is_free = all(regions.depth(part, track.hand.centre) < 0 for track in self._clear)
                if is_free and (hand := search_region(part, image)):
                    shapes.append(hand if part is region else replace(hand, cut_off=True))
        return sorted(shapes, key=merit, reverse=True)

    def _beside_face(self, region: np.ndarray) -> list[np.ndarray]:
        """What the face's own region holds to the left and to the right of the head, where that may be a hand."""
        if self.face is None or regions.depth(region, middle(self.face)) < 0:
            return []
        centre, (width, height) = complex(*middle(self.face)), self.face[2:]
        parts = [
            cut(region, centre + side * width / 2, side, centre + side * width + 0.5j * height) for side in (-1, 1)
        ]
        return [part for part in parts if len(part) and regions.area(part) > (width / 2) ** 2]

    def _beliefs(self, shapes: list[Silhouette], image: np.ndarray) -> dict[Silhouette, float]:
        """Each shape's score, or more for one that has moved beside a face. The most believable comes first."""
        beliefs = {hand: hand.score for hand in shapes}
        if self.face:
            small, _, step = reduce(image, None, 80)
            last, self._thumbnail = self._thumbnail, cv2.blur(cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), (3, 3))
            change = cv2.absdiff(self._thumbnail, self._thumbnail if last is None else last)
            for hand in shapes:
                x, y, width, height = (int(value / step) for value in hand.box)
                # If the camera moves, or the light changes, everything does.
                if cv2.mean(change[y : y + height + 1, x : x + width + 1])[0] > _CHANGE + change.mean():
                    beliefs[hand] = max(hand.score, _MOVING)
        return dict(sorted(beliefs.items(), key=lambda item: -item[1])) if self.face else beliefs

    def _is_credible(self, hand: Silhouette, belief: float) -> bool:
        """Whether a shape may be a hand. Beside a face, its size and place say more than a blurred outline does."""
        if self.face is None:
            return belief >= (least_score(hand, self._shape) if len(self._shape) == 3 else LIKELY / 2)
        width = self.face[2]
        is_sized = _HAND_SIZE[0] < math.sqrt(hand.area) / width < _HAND_SIZE[1]
        is_near = math.dist(hand.centre, middle(self.face)) < ARM_REACH * width
        return belief >= (LIKELY if is_sized and is_near else SURE) and not is_head(hand, self.face)

    def _admit(self, beliefs: dict[Silhouette, float]) -> None:
        """Give new hands the ids of the hidden tracks that they are most like, or else new ones."""
        found: list[Silhouette] = []
        for hand, belief in beliefs.items():
            if any(math.dist(hand.centre, other.centre) < hand.radius + other.radius for other in found):
                continue
            # It has to displace a track if there is no room, or if one sits on its arm.
            is_full = len(found) + len(self._visible) == MOST_HANDS
            rivals = [track for track in self._visible if regions.depth(hand.region, track.hand.centre) > 0]
            if rivals or is_full:
                weakest = min(rivals or self._visible, key=lambda track: track.belief)
                if belief < 2 * weakest.belief + LIKELY:
                    continue
                weakest.visible = False
            found.append(hand)
        while found and (hidden := [track for track in self._tracks if not track.visible]):
            track, hand = min(itertools.product(hidden, found), key=lambda pair: pair[0].distance(pair[1]))
            self._tracks[track.id] = Track(track.id, hand, self._index, beliefs[hand])
            found.remove(hand)
        for hand in found:
            self._tracks.append(Track(len(self._tracks), hand, self._index, beliefs[hand]))
