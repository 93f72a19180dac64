"""Read the hands in each frame of a video."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from spore.hand.boxes import Box
from spore.hand.hand import Hand
from spore.hand.tracking.filtering import OrientationFilter
from spore.hand.tracking.following import HandFollower
from spore.hand.video import Video, VideoLike

if TYPE_CHECKING:
    from spore.hand.estimator import HandEstimator
    from spore.hand.joints import JointEstimator


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a video, and its hands.

    Attributes
    ----------
    index : int
        From 0. A camera's indices skip the frames that were dropped as stale.
    time : float
        Seconds from the start.
    image : (height, width, 3) uint8 BGR photo, or (height, width) bool mask
    hands : list of Hand
        At most two, largest first, each with its `id`.
    """

    index: int
    time: float
    image: np.ndarray = field(repr=False)
    hands: list[Hand]


def track(
    estimator: HandEstimator,
    source: VideoLike | Video,
    *,
    order: str | None = None,
    fov: float | None = None,
    joints: bool | JointEstimator = False,
    box: Box | None = None,
    face: Box | None = None,
) -> Iterator[Frame]:
    """`HandEstimator.track`. A source that cannot be opened is refused at once, not at the first frame."""
    video = source if isinstance(source, Video) else Video(source, order)
    return _frames(estimator, video, HandFollower(box=box, face=face), fov, joints)


def _frames(
    estimator: HandEstimator, video: Video, follower: HandFollower, fov: float | None, joints: bool | JointEstimator
) -> Iterator[Frame]:
    filters: dict[int, OrientationFilter] = {}
    for index, time, image in video:
        silhouettes = follower(image)
        # A hand that comes back may have turned any way in the meantime.
        filters = {id: known for id, known in filters.items() if id in silhouettes}
        hands = []
        for id, silhouette in silhouettes.items():
            hand = estimator.read(silhouette, image.shape, fov, joints, image if image.ndim == 3 else None)
            posterior, angles = hand.posterior, (hand.azimuth, hand.elevation)
            if posterior is not None and hand.grid is not None:
                if id not in filters:
                    filters[id] = OrientationFilter(hand.grid, estimator.point)
                posterior, angles = filters[id].update(posterior, angles)
            hands.append(replace(hand, id=id, posterior=posterior, azimuth=angles[0], elevation=angles[1]))
        yield Frame(index, time, image, hands)
