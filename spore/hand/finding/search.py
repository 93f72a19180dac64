"""From a mask or a photo to located hands."""

import math
from collections.abc import Iterator

import numpy as np

from spore.hand.boxes import Box, check_box
from spore.hand.finding import regions
from spore.hand.finding.cutting import follow_palm, search_region
from spore.hand.finding.faces import face_in, face_skin
from spore.hand.finding.silhouette import Silhouette
from spore.hand.skin import SkinModel
from spore.hand.skin.guessing import refine, skin_models

# Scores from which a shape counts as a hand:
SURE = 0.9  # whatever else is in view
_UNMISTAKABLE = 0.99  # even where the detector sees a face, as it does in some palms
GOOD_ENOUGH = 0.7  # so clearly that guessing at the skin's colour stops
LIKELY = 0.04  # when it is the best in a photo
POSSIBLE = 0.005  # when it is the best in a mask, which someone has already made to show a hand

SEARCH_SIZE = 320  # pixels along a photo's longer side when all of it is searched
_CLOSE_SIZE = 224  # and along a box around one hand
_LEAST_SHARE = 0.04  # of the largest region's area: smaller ones are specks
_LEAST_PLUMPNESS = 0.008
_MOST_CONVEXITY = 0.985
_LATER_GUESS = 1.0  # the merit that each further guess at the skin's colour must make up for
_CUT_OFF = 2.0  # and that a shape cut by the border must
_STRICTER = 3.0  # log odds
_LARGE = 0.2  # a hand's side over the photo's
HEAD_MARGIN = 0.6  # palm radii around a doubtful shape, within which it may turn out to be a face


def find_hands(
    image: np.ndarray, *, skin: SkinModel | None = None, face: Box | None = None, expected: bool = False
) -> list[Silhouette]:
    """Locate the hands in an image.

    Parameters
    ----------
    image : (height, width, 3) uint8 BGR photo, or (height, width) bool mask
    skin : SkinModel, optional
        A photo's skin colour. By default, the guess under which the photo shows the clearest hand.
    face : (x, y, width, height), optional
        A face, which is then not taken for a hand. By default the detector looks around doubtful shapes.
    expected : bool
        Whether the image is known to show a hand, so that the best shape counts however poor it is.

    Returns
    -------
    list of Silhouette
        Largest first.
    """
    face = None if face is None else check_box(face, image.shape)
    if image.ndim == 2:
        return _hands_in_mask(image, face, expected)
    if face is not None:
        skin = skin or face_skin(image, face)
    model, found = (skin, candidates(image, skin)) if skin else guess_skin(image)
    hands: list[Silhouette] = []
    for hand in found:
        least = SURE if hands else 0 if expected else least_score(hand, image.shape)
        if model is None or hand.score < least / 3:
            continue
        hand = _look_closer(image, model, hand, refit=skin is None)
        if hand.score < least:
            continue
        if face is None and hand.score < SURE and not expected:
            face = face_in(image, hand.surroundings(image.shape, HEAD_MARGIN))
        if not (face and is_head(hand, face)):
            hands.append(hand)
    return _largest_first(hands)


def _hands_in_mask(mask: np.ndarray, face: Box | None, expected: bool) -> list[Silhouette]:
    shapes = _ranked(regions.outlines(mask, least_share=_LEAST_SHARE), mask)
    ranked = [hand for hand in shapes if not (face and is_head(hand, face))]
    if ranked and ranked[0].score < SURE and not could_be_hand(ranked[0].region, mask):
        return []
    least = 0 if expected else POSSIBLE
    return _largest_first([hand for rank, hand in enumerate(ranked) if hand.score >= (SURE if rank else least)])


def guess_skin(photo: np.ndarray) -> tuple[SkinModel | None, list[Silhouette]]:
    """The guess at a photo's skin colour that shows the clearest hand, and the shapes that it shows, best first."""
    chosen: SkinModel | None = None
    found: list[Silhouette] = []
    for model in _guesses(photo):
        shapes = candidates(photo, model)
        is_good = bool(shapes) and shapes[0].score >= GOOD_ENOUGH
        # Every further guess is a further chance for clutter to look like a hand, so it has to win clearly.
        if chosen is None or (is_good and (not found or merit(shapes[0]) > merit(found[0]) + _LATER_GUESS)):
            chosen, found = model, shapes
        if found and found[0].score >= GOOD_ENOUGH:
            break
    return chosen, found


def merit(hand: Silhouette) -> float:
    """What ranks one image's shapes: the log odds of the score, more for size, and less where the border cuts."""
    odds = (hand.score + 1e-6) / (1 - hand.score + 1e-6)
    return math.log(odds * (hand.area + 1)) - _CUT_OFF * hand.cut_off


def least_score(hand: Silhouette, image_shape: tuple[int, ...]) -> float:
    """The score that a photo's best shape needs. A fist is only a lump, so a large, whole lump needs little."""
    size = math.sqrt(hand.area / (image_shape[0] * image_shape[1]))
    return min(LIKELY * max(_LARGE / (size + 1e-9), 1) ** 3 * (5 if hand.cut_off else 1), SURE)


def is_head(hand: Silhouette, face: Box) -> bool:
    """Whether a shape is this face, its hair or its neck."""
    x, y, width, height = face
    across, down = (hand.centre[0] - x) / width - 0.5, (hand.centre[1] - y) / height - 0.5
    return abs(across) < 0.65 and -0.9 < down < 1.4 and hand.score < (SURE if down > 0.6 else _UNMISTAKABLE)


def candidates(photo: np.ndarray, skin: SkinModel) -> list[Silhouette]:
    """The most hand-like part of each large region of skin, best first, however poor."""
    return _ranked(regions.outlines_in(photo, skin, None, SEARCH_SIZE), photo)


def _guesses(photo: np.ndarray) -> Iterator[SkinModel]:
    """The guesses at a photo's skin. The first also comes with a higher threshold, which parts a hand from clutter."""
    for rank, model in enumerate(skin_models(photo)):
        yield model
        if rank == 0:
            yield model.stricter(_STRICTER)


def _look_closer(photo: np.ndarray, skin: SkinModel, hand: Silhouette, refit: bool) -> Silhouette:
    """Outline a hand again, more finely and with the colours of its own surroundings, unless that spoils it."""
    box = hand.surroundings(photo.shape, margin=1.2)
    local = refine(photo, skin, box) if refit else skin
    if local is skin and max(max(photo.shape) / SEARCH_SIZE, 1) <= max(max(box[2:]) / _CLOSE_SIZE, 1):
        return hand  # it has been seen as closely already
    around = regions.outlines_in(photo, local, box, _CLOSE_SIZE, most=3)
    region = regions.nearest(around, hand.centre, 0)
    closer = None if region is None else follow_palm(region, hand.centre, hand, photo)
    return closer if closer and merit(closer) > merit(hand) - 1 else hand


def could_be_hand(region: np.ndarray, mask: np.ndarray, least_plumpness: float = _LEAST_PLUMPNESS) -> bool:
    """Whether a region is more than a line, a disc, a box or noise, for which even a fist's low score is too kind."""
    return (
        regions.plumpness(region) > least_plumpness
        and regions.convexity(regions.coarse(region)) < _MOST_CONVEXITY
        and 0.05 < regions.area(region) / int(np.count_nonzero(mask)) < 1.5
    )


def _ranked(outlines: list[np.ndarray], image: np.ndarray) -> list[Silhouette]:
    return sorted(filter(None, (search_region(region, image) for region in outlines)), key=merit, reverse=True)


def _largest_first(hands: list[Silhouette]) -> list[Silhouette]:
    return sorted(hands, key=lambda hand: -hand.area) if len(hands) > 1 else hands
