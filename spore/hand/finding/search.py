"""From a mask or a photo to located hands."""

import numpy as np

from spore.hand.boxes import Box, check_box
from spore.hand.finding.masks import hands_in_mask
from spore.hand.finding.outlining import outline_of
from spore.hand.finding.photos import sightings_in
from spore.hand.finding.silhouette import Silhouette, largest_first
from spore.hand.skin.colours import SkinModel


def find_hands(
    image: np.ndarray, *, skin: SkinModel | None = None, face: Box | None = None, expected: bool = False
) -> list[Silhouette]:
    """Locate the hands in an image, without reading their angles.

    Parameters
    ----------
    image : array
        A (height, width, 3) uint8 BGR photo or a (height, width) bool mask, as `read_image` gives them.
    skin : SkinModel, optional
        Search a photo as the mask of these colours, as the papers do, and not with the networks.
    face : (x, y, width, height), optional
        A face in a mask, which is then not taken for a hand.
    expected : bool
        Whether a mask is known to show a hand, so that its best shape counts however poor it is.

    Returns
    -------
    hands : list of Silhouette
        Largest first.

    Examples
    --------
    >>> from spore.hand.finding import find_hands
    >>> from spore.hand.rendering import render_masks
    >>> from spore.hand.scenes import Scenes
    >>> [round(hand.roll, -1) for hand in find_hands(render_masks(Scenes.of("open", roll=40))[0])]
    [40.0]
    """
    face = None if face is None else check_box(face, image.shape)
    if image.ndim == 3 and skin is None:
        return largest_first([outline_of(sighting, image.shape) for sighting in sightings_in(image)])
    return hands_in_mask(image if image.ndim == 2 or skin is None else skin.mask(image), face, expected)
