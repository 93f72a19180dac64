"""Keep a box on a face between runs of the detector, which is slow."""

from collections.abc import Sequence

import cv2
import numpy as np

from spore.hand.faces import _cascade, find_faces
from spore.hand.images import Box, check_box
from spore.hand.skin_colours import reduce

_TEMPLATE_WIDTH = 24  # pixels, as the detector's own window
_HEAD_SIZE = 60  # pixels along a box that may be a head
_LEAST_MATCH = 0.55  # the correlation below which the face counts as hidden
_PATIENCE = 30  # frames for which a hidden face, as behind a hand, is taken to stay where it was
_FIRST_WAIT, _LONGEST_WAIT = 15, 240  # frames between runs of the detector that find nothing


def face_in(photo: np.ndarray, box: Box) -> Box | None:
    """The face in a box of a BGR photo that may be a head, or None.

    One small box leaves the detector few chances to err, so it can be keener than in `find_faces`, and far quicker.
    """
    double, (x, y), step = reduce(photo, box, 2 * _HEAD_SIZE)
    small, _, halving = reduce(double, None, _HEAD_SIZE)
    cascade, side = _cascade(), min(small.shape[:2])
    if cascade is None or side <= _TEMPLATE_WIDTH:
        return None
    grey, smallest = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY), (_TEMPLATE_WIDTH, _TEMPLATE_WIDTH)
    for face in cascade.detect_multi_scale(grey, 1.1, 1, smallest, (side, side), min_neighbor_number=2):
        left, top, width, height = (round(face[key] * step * halving) for key in ("c", "r", "width", "height"))
        return check_box((x + left, y + top, width, height), photo.shape)
    return None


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

    def detect(self, index: int, photo: np.ndarray, suspects: Sequence[Box] = ()) -> bool:
        """Unless a face is in sight, look for one: in the `suspects`, and now and then everywhere. Say if one is new."""
        if self.box and index - self._seen < _FIRST_WAIT:
            return False
        for face in filter(None, (face_in(photo, box) for box in suspects if self.box is None)):
            self.start(index, photo, face)
            return True
        if index < self._next_detection:
            return False
        faces = find_faces(photo)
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


def _reduced(photo: np.ndarray, box: Box, step: float) -> np.ndarray:
    x, y, width, height = box
    size = max(round(width / step), 1), max(round(height / step), 1)
    return cv2.blur(cv2.cvtColor(cv2.resize(photo[y : y + height, x : x + width], size), cv2.COLOR_BGR2GRAY), (3, 3))
