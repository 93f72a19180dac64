"""Hands: from an image to each hand's orientation, pose and joints.

    photo -> detector -> crop -> reader -> features -> forest -> Hand
    mask  -> regions -> palm -> outline -> features -> forest -> Hand

Start with `estimator`, which ties the steps together, and `hand`, its answer. The other modules, by step:

    load      images, video, labels, gloves and depth, all on io/
    find      finding/, in crops and boxes; skin/ and skin_masks
    read      reader (the network), recipes/ (the forests), joints/ (of outlines); observation joins their answers
    follow    tracking/
    learn     recipes/fitting; evaluation/
    render    anatomy and poses -> scenes -> rendering/ (masks, depth) or shading (photos); datasets, joint_examples
    show      drawing, window
    papers    papers/ and paper_joints

`geometry` defines the angles, and `shipped` reads spore/data. Names with an underscore are loops, in Cython.
To add a pose, see `poses`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from spore.hand.boxes import Box
from spore.hand.drawing import draw
from spore.hand.estimator import HandEstimator
from spore.hand.hand import Alternative, Hand
from spore.hand.images import ImageLike
from spore.hand.shipped import shipped_model
from spore.hand.skin_masks import skin_mask
from spore.hand.tracking import Frame
from spore.hand.tracking.filters import SMOOTHING
from spore.hand.video import Video, VideoLike

if TYPE_CHECKING:
    from spore.hand.joints import JointEstimator

__all__ = ["Alternative", "Frame", "Hand", "HandEstimator", "draw", "estimate", "skin_mask", "track"]


def estimate(
    image: ImageLike,
    *,
    order: str | None = None,
    fov: float | None = None,
    joints: bool | JointEstimator = False,
    hand: str | None = None,
    mirrored: bool = False,
    boxes: Iterable[Box] | None = None,
    mask: ImageLike | None = None,
    box: Box | None = None,
    face: Box | None = None,
) -> list[Hand]:
    """Find and read the hands in a photo or a mask, with the shipped model.

    Parameters
    ----------
    image : path or array
        A photo, (height, width, 3), or a mask, (height, width).
    order : {"bgr", "rgb"}, optional
        The order of a colour array's channels. Files and masks need none.
    fov : float, optional
        The camera's field of view in degrees, across the image's longer side. With it, angles are against the
        camera's axis; without it, against the line of sight to each hand.
    joints : bool or JointEstimator
        Whether to add joint angles and landmarks; or a model of your own that reads them from the outline.
    hand : {"left", "right"}, optional
        Which hand it is, if you know. That settles palm or back.
    mirrored : bool
        Whether the picture is a mirror image, as a selfie often is. It swaps `handedness`, and nothing else.
    boxes : iterable of (x, y, width, height), optional
        Hands that another detector found, in pixels. In a photo each gives one `Hand`, in the same order.
    mask : path or array, optional
        The photo's skin, (height, width). Its shapes are the hands, and give their outlines.
    box : (x, y, width, height), optional
        A patch of skin or of a glove. If the networks see no hand, shapes of its colour are read as a mask.
    face : (x, y, width, height), optional
        A face, which is then never taken for a hand in a mask.

    Returns
    -------
    hands : list of Hand
        Largest first; empty if there is no hand.

    Raises
    ------
    ValueError
        If the image cannot be decoded or is over 120 megapixels, or a colour array has no `order`.

    Examples
    --------
    >>> import spore
    >>> from spore.hand.scenes import Scenes
    >>> from spore.hand.shading import render_photos
    >>> photo = render_photos(Scenes.of("v", angles=(30, 0)))[0]
    >>> (hand,) = spore.estimate(photo, order="bgr", joints=True)
    >>> hand.pose, hand.handedness, 20 < hand.azimuth < 40, hand.landmarks.shape
    ('v', 'right', True, (21, 2))
    """
    return shipped_model("hands").estimate(
        image,
        order=order,
        fov=fov,
        joints=joints,
        hand=hand,
        mirrored=mirrored,
        boxes=boxes,
        mask=mask,
        box=box,
        face=face,
    )


def track(
    source: VideoLike | Video,
    *,
    order: str | None = None,
    fov: float | None = None,
    joints: bool | JointEstimator = False,
    hand: str | None = None,
    mirrored: bool = False,
    smoothing: float = SMOOTHING,
    box: Box | None = None,
    face: Box | None = None,
) -> Iterator[Frame]:
    """Follow the hands through a video, with the shipped model. Frames are read one at a time, and not kept.

    Parameters
    ----------
    source : path, URL, int, iterable of images, or Video
        A video file, a stream, a camera's index, or frames that are taken to come 30 to a second.
    order : {"bgr", "rgb"}, optional
        The order of the channels, for an iterable of colour arrays.
    fov : float, optional
        The camera's field of view in degrees, across the frame's longer side. With it, angles are against the
        camera's axis; without it, against the line of sight to each hand.
    joints : bool or JointEstimator
        Whether to add joint angles and landmarks; or a model of your own that reads them from the outline.
    hand : {"left", "right"}, optional
        Which hand they all are, if you know. That settles palm or back.
    mirrored : bool
        Whether the frames are mirror images. It swaps `handedness`, and nothing else.
    smoothing : float
        The seconds over which a resting hand's answers are averaged. A moving hand's are averaged over less, so
        that they keep up. 0 is frame by frame.
    box : (x, y, width, height), optional
        A patch of a glove in the first frame. If the networks see no hand there, its colour is followed.
    face : (x, y, width, height), optional
        A face in the first frame, which is then never taken for a hand in a mask.

    Returns
    -------
    frames : iterator of Frame
        Each has its `index`, `time`, `image` and `hands`. A hand keeps its `id` from frame to frame.

    Examples
    --------
    >>> import spore
    >>> from spore.hand.datasets import turning_clip
    >>> photos = [photo for photo, _ in turning_clip(3, (320, 240))]
    >>> [(frame.index, frame.hands[0].id) for frame in spore.track(photos, order="bgr")]
    [(0, 0), (1, 0), (2, 0)]
    """
    return shipped_model("hands").track(
        source,
        order=order,
        fov=fov,
        joints=joints,
        hand=hand,
        mirrored=mirrored,
        smoothing=smoothing,
        box=box,
        face=face,
    )
