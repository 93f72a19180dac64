"""All the skin in a photo, by the colour of the hands in it."""

import cv2
import numpy as np

from spore.hand.boxes import Box, centre_of, check_box, downscale
from spore.hand.finding import find_hands, regions
from spore.hand.finding.outlining import hand_seeds
from spore.hand.images import ImageLike, read_image
from spore.hand.skin import histogram_skin
from spore.hand.skin.growing import SIZE, calibrate, grow_skin


def skin_mask(image: ImageLike, order: str | None = None, *, box: Box | None = None) -> np.ndarray:
    """Find the skin in a photo: hands, arms and faces. Its colour comes from the hands, or else from fixed histograms.

    Parameters
    ----------
    image : path or array
        A photo. A mask is returned as it is read.
    order : {"bgr", "rgb"}, optional
        The order of a colour array's channels.
    box : (x, y, width, height), optional
        Pixels that are mostly skin, or a glove, to take the colour from instead.

    Returns
    -------
    skin : (height, width) bool array
        True on skin.

    Examples
    --------
    >>> from spore.hand import skin_mask
    >>> from spore.hand.scenes import Scenes
    >>> from spore.hand.shading import render_photos
    >>> skin = skin_mask(render_photos(Scenes.of("open"))[0], "bgr")
    >>> bool(skin[80, 80]), bool(skin[0, 0])
    (True, False)
    """
    photo = read_image(image, order)
    if photo.ndim == 2:
        return photo
    hands = find_hands(photo)
    if box is not None:
        # A hand under the box shows more of that colour, and what lies beside it.
        box = check_box(box, photo.shape)
        hands = [hand for hand in hands if regions.signed_distance(hand.outline, centre_of(box)) > 0]
    if not hands:
        return _without_backdrop(histogram_skin().mask(photo)) if box is None else calibrate(photo, box).mask(photo)
    small, origin, step = downscale(photo, None, SIZE)
    inside, beside = hand_seeds(hands, small.shape, origin, step)
    known = cv2.resize(inside * np.uint8(255), photo.shape[1::-1]) == 255
    return known | grow_skin(small, inside, beside).mask(photo)


def _without_backdrop(mask: np.ndarray) -> np.ndarray:
    """A region that holds most of the border is a wall or a table."""
    _, labels = cv2.connectedComponents(mask.view(np.uint8))
    counts = np.bincount(np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]]))
    return mask & (labels != counts.argmax()) if 2 * counts.max() > counts.sum() else mask
