"""Observe one hand in one image, and make a `Hand` of that. In a video, a filter smooths it in between."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from spore.forests import Grid
from spore.hand.anatomy import JOINT_NAMES, plane_axes
from spore.hand.finding import Silhouette
from spore.hand.geometry import Lens, angles_from_normal, check_fov, cross, hand_rotation, normal_from_angles
from spore.hand.hand import Hand, expected_error
from spore.hand.recipes import Reading, Recipe, ShippedRecipe
from spore.hand.recipes.turning import rotate_density
from spore.hand.shipped import shipped_model
from spore.stored import require

if TYPE_CHECKING:
    from spore.hand.joints import JointEstimator, Joints

_MASK_SIDE = 2.0  # log odds: what a mask's thumb says of left or right, since most masks show a palm
_MODE_WIDTH = 25.0  # degrees round a fitted hand's normal, within which a mask's mode is on its side


@dataclass(frozen=True)
class Options:
    """The keywords that `estimate` and `track` share."""

    fov: float | None = None
    joints: bool | JointEstimator = False
    hand: str | None = None
    mirrored: bool = False

    def __post_init__(self) -> None:
        check_fov(self.fov)
        require(self.hand in ("left", "right", None), f'hand must be "left", "right" or None, not {self.hand!r}')

    @property
    def left(self) -> bool | None:
        """Whether the picture shows what looks like a left hand, if that is known."""
        return None if self.hand is None else (self.hand == "left") != self.mirrored


class Articulation(NamedTuple):
    """(22,) degrees; (21, 2) pixels; (21, 3) millimetres in a right hand's `plane_axes`; and the reliability."""

    joints: np.ndarray
    landmarks: np.ndarray
    shape: np.ndarray
    reliability: float


@dataclass(frozen=True, eq=False)
class Observation:
    """One hand in camera axes.

    Attributes
    ----------
    density : array on `grid`
        The posterior, whose median or mode is `angles`.
    along : (3,) array
        From the wrist to the fingers.
    proba : (poses,) array, or None
    left : bool
        As the picture shows it.
    """

    silhouette: Silhouette
    grid: Grid
    density: np.ndarray
    angles: tuple[float, float]
    along: np.ndarray
    proba: np.ndarray | None
    left: bool
    thumb_right: bool
    doubt: str | None
    articulation: Articulation | None


def shipped_recipe() -> ShippedRecipe:
    """The recipe of `HandEstimator.pretrained`."""
    return shipped_model("hands").recipe_


def angles_recipe(recipe: Recipe) -> Recipe:
    """The recipe that gives a model's angles: its own, or the shipped one if it learned only poses."""
    return shipped_recipe() if recipe.grid_ is None else recipe


def left_odds(hand: Silhouette) -> float:
    """The log odds that a hand looks like a left one, by this image alone."""
    if hand.sighting is not None:
        return hand.sighting.left
    return -_MASK_SIDE if shipped_recipe().masks.thumb_right(hand) else _MASK_SIDE


def observe(recipe: Recipe, hand: Silhouette, lens: Lens | None, options: Options, left: bool | None) -> Observation:
    """Read a found hand, which is known to be `left` or right, or not known."""
    if hand.sighting is not None and left is not None and left != (hand.sighting.left > 0):
        hand = replace(hand, sighting=hand.sighting.as_hand(left))
    sight = None if lens is None else lens.sight(complex(*hand.centre))
    own, source = recipe.read(hand, lens), angles_recipe(recipe)
    reading = own if source is recipe else source.read(hand, lens)

    if (sighting := hand.sighting) is not None:
        thumb_right = sighting.thumb_right
    else:
        thumb_right = shipped_recipe().masks.thumb_right(hand) if reading.thumb_right is None else reading.thumb_right
    articulation, fitted = None, None
    if sighting is None and options.hand is not None and not source.is_user_trained:
        fitted = _fit_joints(_shipped_joints(), hand, left)
        reading = _one_mode(reading, source.grid_, fitted)
    if options.joints:
        articulation = _articulation(hand, options.joints, left, fitted)
    density = density_of(reading, source.grid_, sight)
    angles = point_of(source, density)

    if sighting is None:
        along = hand_rotation(*angles, hand.roll)[:, 1]
    else:
        along = (sighting.crop.axes if sight is None else sight @ sighting.crop.axes) @ sighting.plane[:, 1]
    doubt = own.doubt
    if doubt is None and expected_error(density, source.grid_, angles) > recipe.max_spread(hand):
        doubt = "its orientation is uncertain"
    if left is None:
        left = not thumb_right if sighting is None else sighting.left > 0
    return Observation(hand, source.grid_, density, angles, along, own.proba, left, thumb_right, doubt, articulation)


def density_of(reading: Reading, grid: Grid, sight: np.ndarray | None = None) -> np.ndarray:
    """A reading's density in camera axes, where `sight` takes the line of sight's to those."""
    assert reading.density is not None
    axes = reading.axes if sight is None else sight if reading.axes is None else sight @ reading.axes
    return reading.density if axes is None else rotate_density(axes, reading.density, grid)


def point_of(recipe: Recipe, density: np.ndarray) -> tuple[float, float]:
    """The azimuth and elevation that a recipe answers for a density."""
    azimuth, elevation = recipe.grid_.point(density[None], recipe.point)[0].tolist()
    return azimuth, elevation


def hand_of(observation: Observation, classes: np.ndarray, mirrored: bool, id: int | None = None) -> Hand:
    """The answer, in which the angles, the roll and the landmarks in space all follow from one rotation."""
    normal, silhouette, proba = normal_from_angles(observation.angles), observation.silhouette, observation.proba
    along = observation.along - normal * (normal @ observation.along)  # brought into the hand's plane
    roll = math.degrees(math.atan2(-along[0], along[1]))
    back = observation.left == observation.thumb_right  # a left palm has its thumb on the left
    names, fields = classes.tolist(), {}
    if (joints := observation.articulation) is not None:
        along /= math.hypot(*along)
        across = cross(along, normal)
        frame = np.array([across if observation.thumb_right else -across, along, -normal if back else normal])
        fields = {
            "joints": dict(zip(JOINT_NAMES, joints.joints.tolist(), strict=True)),
            "landmarks": joints.landmarks,
            "landmarks_3d": joints.shape @ frame,
            "joint_reliability": joints.reliability,
        }
    return Hand(
        azimuth=observation.angles[0],
        elevation=observation.angles[1],
        roll=roll,
        posterior=observation.density,
        grid=observation.grid,
        pose=None if proba is None else names[proba.argmax()],
        pose_probabilities={} if proba is None else dict(zip(names, proba.tolist(), strict=True)),
        thumb="right" if observation.thumb_right else "left",
        handedness="left" if observation.left != mirrored else "right",
        back=back,
        box=silhouette.box,
        centre=tuple(silhouette.centre.tolist()),
        mask=silhouette.mask,
        outline=silhouette.outline,
        doubt=observation.doubt,
        id=id,
        **fields,
    )


def _articulation(hand: Silhouette, model: Any, left: bool | None, fitted: Joints | None) -> Articulation:
    """The reader's joints in a photo. In a mask, or by a user's own joint `model`, those that fit the outline.

    `fitted` is the shipped model's fit, if that has been made already.
    """
    if hasattr(model, "read"):
        fitted = _fit_joints(model, hand, left if hand.sighting is None else hand.sighting.left > 0)
    elif (sighting := hand.sighting) is not None:
        shape = (sighting.points - sighting.points[0]) @ sighting.plane / sighting.scale
        reliability = shipped_recipe().joint_reliability(sighting)
        return Articulation(sighting.joints, sighting.landmarks, _as_right(shape, sighting.left > 0), reliability)
    fitted = fitted or _fit_joints(_shipped_joints(), hand, left)
    shape = _as_right(fitted.landmarks_3d @ plane_axes(fitted.landmarks_3d), fitted.hand == "left")
    return Articulation(np.array(list(fitted.angles.values())), fitted.landmarks, shape, fitted.reliability)


def _fit_joints(model: JointEstimator, hand: Silhouette, left: bool | None) -> Joints:
    return model.read(hand, hand=None if left is None else "left" if left else "right")


def _shipped_joints() -> JointEstimator:
    from spore.hand.joints import JointEstimator  # only masks need it, and its file cannot load without the class

    return JointEstimator.pretrained()


def _as_right(shape: np.ndarray, left: bool) -> np.ndarray:
    return shape * (1, 1, -1) if left else shape


def _one_mode(reading: Reading, grid: Grid, fitted: Joints) -> Reading:
    """A tilt and its opposite cast one mask. Keep the mode that lies on the side of a 3D hand fitted to it."""
    near_fit = grid.gaussian(angles_from_normal(plane_axes(fitted.landmarks_3d)[:, 2]), _MODE_WIDTH)[0]
    density = density_of(reading, grid)
    density = (density + density[::-1, ::-1]) * near_fit
    return reading._replace(density=density / density.sum(), axes=None)
