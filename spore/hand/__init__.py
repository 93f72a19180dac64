"""Hands: from an image to each hand's orientation, pose and joints.

    photo -> detector -> crop -> reader -> features -> forest -> Hand
    mask  -> regions -> palm -> outline -> features -> forest -> Hand

Start with `estimator`, which ties the steps together, and `hand`, its answer. The other modules, by step:

load      images, video, labels, gloves, depth, on io/; batches (many at once)
find      finding/, in crops and boxes; skin/ and skin_masks
read      reader; recipes/ (the forests), joints/ (of outlines); evidence (all of it in one frame)
follow    tracking/
learn     teaching, evaluation
render    anatomy and poses -> scenes -> rendering/ (masks, depth) or shading (photos); datasets, joint_examples
show      drawing, window
papers    papers/ and paper_joints

`geometry` defines the angles, and `shipped` reads spore/data. Names with an underscore are loops, in Cython.
"""

from collections.abc import Iterator
from typing import Any

from spore.hand.drawing import draw
from spore.hand.estimator import HandEstimator
from spore.hand.hand import Alternative, Hand
from spore.hand.images import ImageLike
from spore.hand.skin_masks import skin_mask
from spore.hand.tracking import Frame

__all__ = ["Alternative", "Frame", "Hand", "HandEstimator", "draw", "estimate", "skin_mask", "track"]


def estimate(image: ImageLike, **options: Any) -> list[Hand]:
    """Find and read the hands in a photo or a mask with the shipped model: largest first, and [] for none.

    The keywords are those of `HandEstimator.estimate`: `order`, `fov`, `joints`, `hand`, `mirrored`, `boxes`, `mask`,
    `box` and `face`.
    """
    return HandEstimator.pretrained().estimate(image, **options)


def track(source: Any, **options: Any) -> Iterator[Frame]:
    """Follow the hands through a video file, a camera's index or any iterable of frames, with the shipped model.

    The keywords are those of `HandEstimator.track`: `order`, `fov`, `joints`, `hand`, `mirrored`, `smoothing`, `box`
    and `face`.
    """
    return HandEstimator.pretrained().track(source, **options)
