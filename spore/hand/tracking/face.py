"""Keep a box on a face between runs of the detector, which is slow."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from spore.hand.boxes import Box, check_box, middle
from spore.hand.finding import find_hands, regions
from spore.hand.finding.faces import face_in, find_faces, has_detector
from spore.hand.skin import histogram_skin
from spore.hand.skin.guessing import skin_models
from spore.hand.tracking.heads import guess_faces

_TEMPLATE_WIDTH = 24  # pixels
_LEAST_MATCH = 0.55  # the correlation below which the face counts as hidden
_RATHER_A_HAND = 0.2  # the score of a shape that outweighs a face that only the search of the whole frame sees
_LEAST_SKIN = 0.45  # of a face's box
_PATIENCE = 30  # frames for which a hidden face, as behind a hand, is taken to stay where it was
_FIRST_WAIT, _LONGEST_WAIT = 15, 240  # frames between runs of the detector that find nothing


class FaceTracker:
    """Follows a face by matching its first appearance near its last place.

    Attributes
    ----------
    box : (x, y, width, height) or None
    """

    def __init__(self) -> None:
        self.box: Box | None = None
        self._template = np.empty((0, 0), np.uint8)
        self._seen = self._next_detection = 0
        self._wait = _FIRST_WAIT

    def start(self, index: int, photo: np.ndarray, box: Box) -> None:
        """Follow the face in this box of frame `index`."""
        self.box, self._seen = box, index
        self._template = _reduced(photo, box, box[2] / _TEMPLATE_WIDTH)

    def check(self, index: int, photo: np.ndarray, suspects: Sequence[Box]) -> bool:
        """With no face in view, try whether one of these boxes is a head. Return whether one is."""
        for box in suspects if self.box is None else ():
            if face := face_in(photo, box):
                self.start(index, photo, face)
                return True
        return False

    def detect(self, index: int, photo: np.ndarray) -> bool:
        """Search the whole frame, unless a face is in sight or that was done lately. Return whether one was found."""
        if index < self._next_detection or (self.box and index - self._seen < _FIRST_WAIT):
            return False
        faces = _true_faces(photo) if has_detector() else guess_faces(photo)
        if faces:
            self.start(index, photo, faces[0])
        self._wait = _FIRST_WAIT if faces else min(2 * self._wait, _LONGEST_WAIT)
        self._next_detection = index + self._wait
        return bool(faces)

    def follow(self, index: int, photo: np.ndarray) -> None:
        """Move the box to the face's place in frame `index`, or drop it if the face has long been gone."""
        if self.box is None:
            return
        x, y, width, height = self.box
        window = check_box((x - width * 2 // 3, y - height * 2 // 3, width * 7 // 3, height * 7 // 3), photo.shape)
        step = width / _TEMPLATE_WIDTH
        _, match, _, (column, row) = cv2.minMaxLoc(
            cv2.matchTemplate(_reduced(photo, window, step), self._template, cv2.TM_CCOEFF_NORMED)
        )
        if match >= _LEAST_MATCH:
            x, y = window[0] + round(column * step), window[1] + round(row * step)
            self.box = min(x, photo.shape[1] - width), min(y, photo.shape[0] - height), width, height
            self._seen = index
        elif index - self._seen > _PATIENCE:
            self.box, self._next_detection = None, index


def _true_faces(photo: np.ndarray) -> list[Box]:
    """The detector's faces, less those that it sees in clutter or in the creases of a hand."""
    faces = find_faces(photo)
    if not faces:
        return []
    colours = [histogram_skin(), *itertools.islice(skin_models(photo), 1)]
    faces = [face for face in faces if any(skin.segment(photo, face, 24).mask.mean() > _LEAST_SKIN for skin in colours)]
    hands = [hand for hand in find_hands(photo) if hand.score > _RATHER_A_HAND]
    return [face for face in faces if all(regions.depth(hand.outline, middle(face)) < 0 for hand in hands)]


def _reduced(photo: np.ndarray, box: Box, step: float) -> np.ndarray:
    x, y, width, height = box
    size = max(round(width / step), 1), max(round(height / step), 1)
    return cv2.blur(cv2.cvtColor(cv2.resize(photo[y : y + height, x : x + width], size), cv2.COLOR_BGR2GRAY), (3, 3))
