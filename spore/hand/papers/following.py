"""Rosales and others' way to the hands in a video: the face gives the skin's colour, and regions give the hands."""

from collections.abc import Iterator

import cv2
import numpy as np

from spore.hand.boxes import Box, centre_of, check_box
from spore.hand.papers.adaptive_skin import SkinTracker
from spore.hand.papers.faces import face_skin, find_faces
from spore.hand.video import Video, VideoLike


def follow_skin(source: VideoLike, order: str | None = None, *, face: Box | None = None) -> Iterator[np.ndarray]:
    """Segment the hands in each frame of a video, by the colour of the face.

    The three largest regions of skin are the face and the hands. Until there is a face, the masks are empty.

    Parameters
    ----------
    source : path, URL, int or iterable of photos
        As in `spore.track`.
    order : {"bgr", "rgb"}, optional
        The order of the channels, for an iterable of arrays.
    face : (x, y, width, height), optional
        In the first frame. By default scikit-image's detector looks for it, which takes the `face` extra.

    Yields
    ------
    mask : (height, width) bool array
        The hands of one frame. `spore.track` takes a stream of these.
    """
    skin = None
    for _, _, photo in Video(source, order):
        face = face or next(iter(find_faces(photo)), None)
        if face is None:
            yield np.zeros(photo.shape[:2], bool)
            continue
        skin = skin or SkinTracker(face_skin(photo, check_box(face, photo.shape)))
        _, labels, statistics, centres = cv2.connectedComponentsWithStats(skin.model.mask(photo).view(np.uint8))
        largest = 1 + np.argsort(-statistics[1:, cv2.CC_STAT_AREA])[:3]
        if len(largest):
            skin.update(photo, [tuple(box) for box in statistics[largest, :4].tolist()])
            head = largest[np.linalg.norm(centres[largest] - centre_of(face), axis=1).argmin()]
            face, largest = tuple(statistics[head, :4].tolist()), largest[largest != head]
        yield np.isin(labels, largest)
