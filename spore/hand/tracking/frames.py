"""Read the hands in each frame of a video."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from spore.hand.boxes import Box, check_box
from spore.hand.geometry import Lens
from spore.hand.hand import Hand
from spore.hand.observation import Options, angles_recipe, hand_of, observe
from spore.hand.recipes import Recipe
from spore.hand.skin import calibrate
from spore.hand.tracking.filters import HandFilter
from spore.hand.tracking.finders import MaskFinder, PhotoFinder
from spore.hand.tracking.tracks import Tracks
from spore.hand.video import Video


@dataclass(frozen=True, eq=False)
class Frame:
    """One frame of a video, and its hands.

    Attributes
    ----------
    index : int
        From 0. A camera's indices skip the frames that were dropped as stale.
    time : float
        Seconds from the start.
    image : array
        A (height, width, 3) uint8 BGR photo, or a (height, width) bool mask.
    hands : list of Hand
        Largest first, each with its `id`.
    """

    index: int
    time: float
    image: np.ndarray = field(repr=False)
    hands: list[Hand]


def track(
    recipe: Recipe, video: Video, options: Options, smoothing: float, box: Box | None, face: Box | None
) -> Iterator[Frame]:
    """`HandEstimator.track`, once its arguments are checked."""
    tracks, shape, colours = Tracks(options.left), None, None
    filters: dict[int, HandFilter] = {}
    for index, time, image in video:
        lens = Lens.of(image.shape, options.fov)
        if shape is None:
            face = None if face is None else check_box(face, image.shape)
            if box is not None and image.ndim == 3:
                colours = calibrate(image, box)
                # A colour serves only for a glove that it finds, and that the networks do not.
                colours = colours if not recipe.find(image, lens) and recipe.find(colours.mask(image)) else None
        elif image.shape != shape:
            tracks.lose_all()
        shape, shown = image.shape, image if colours is None or image.ndim == 2 else colours.mask(image)

        seen = tracks.update(
            time, PhotoFinder(recipe, shown, lens) if shown.ndim == 3 else MaskFinder(recipe, shown, face)
        )
        # A hand that comes back may have turned any way in the meantime, so its filter starts afresh.
        filters = {own.id: filters.get(own.id) or HandFilter(angles_recipe(recipe), smoothing) for own in seen}
        hands = []
        for own in seen:
            observation = filters[own.id].update(time, observe(recipe, own.hand, lens, options, own.left))
            hands.append(hand_of(observation, recipe.classes_, options.mirrored, own.id))
        yield Frame(index, time, image, hands)
