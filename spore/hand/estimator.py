"""Learn hand orientation and pose from labelled images, and read them from new ones."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_choice
from spore.estimator import Estimator
from spore.forests import Grid
from spore.hand.batches import map_images
from spore.hand.boxes import Box
from spore.hand.finding import Silhouette, search
from spore.hand.geometry import check_fov, normal_from_angles, sight_rotation
from spore.hand.hand import Hand, expected_error
from spore.hand.images import ImageLike, read_image, read_mask
from spore.hand.recipes import RECIPES, Reading, Recipe, SymmetricRecipe
from spore.hand.recipes.targets import HandTargets
from spore.hand.recipes.turning import density_from, face_on
from spore.hand.shipped import shipped_model
from spore.hand.skin import calibrate
from spore.hand.tracking import Frame, track
from spore.stored import require

if TYPE_CHECKING:
    from spore.hand.joints import JointEstimator

# A reliable hand is neither edge-on nor open to just any orientation.
_EDGE_ON = math.cos(math.radians(60))
_WIDEST_SPREAD = 22.0  # degrees


@dataclass(eq=False, repr=False)
class HandEstimator(Estimator, kind="hand_estimator"):
    """Reads a hand's orientation and pose from its silhouette.

    An image is a path or an array, and a photo or a mask. A colour array needs ``order="bgr"`` or ``order="rgb"``.

    Parameters
    ----------
    recipe : "default" or "paper"
        Our most accurate features and model, or those of the SPORE paper.
    n_jobs : int or None
        Threads for many images, and for the forest; -1 is one for each core.
    random_state : int or None
    verbose : int
        Whether to show progress bars on a terminal.

    Attributes
    ----------
    recipe_ : Recipe
        The fitted model.
    missed_ : int ndarray
        The training images in which no hand was found, and which were left out.
    oob_prediction_ : ndarray of shape (n, 2), or None without angles
        Each training image's angles, by networks and trees that saw nothing of its group. NaN for a missed one.
    oob_poses_ : str ndarray of shape (n,), or None without poses
        Likewise its pose, and "" for a missed one.
    """

    recipe: str = "default"
    _: KW_ONLY
    n_jobs: int | None = -1
    random_state: int | None = 0
    verbose: int = 0

    recipe_: Recipe = field(init=False)
    missed_: np.ndarray = field(init=False)
    oob_prediction_: Any = field(init=False)
    oob_poses_: Any = field(init=False)

    @classmethod
    def pretrained(cls) -> HandEstimator:
        """The shipped model, which has learned from renders alone: either hand, at any roll, to 60 degrees of tilt."""
        return copy.copy(shipped_model("orientation"))

    @property
    def classes_(self) -> np.ndarray:
        """The poses' names, sorted; empty if none were learned."""
        return self._recipe.classes_

    @property
    def grid_(self) -> Grid | None:
        """The grid of each `Hand.posterior`; None if no angles were learned."""
        return self._recipe.grid_

    @property
    def forest_(self) -> Any:
        """The forest that gives the posterior."""
        return self._recipe.forest_

    def fit(
        self,
        images: Iterable[ImageLike],
        angles: ArrayLike | None = None,
        poses: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        order: str | None = None,
    ) -> Self:
        """Learn from the largest hand in each image. Images are read a few at a time, and not kept.

        Parameters
        ----------
        images : iterable of n paths or arrays
        angles : array of shape (n, 2), optional
            Azimuth and elevation in degrees, from -90 to 90.
        poses : array of shape (n,), optional
            Names. At least one of `angles` and `poses` is needed.
        groups : array of shape (n,), optional
            Who or which recording each image shows. The posterior's width and the out-of-bag figures then hold for
            a new group. By default, blocks of neighbouring rows are groups.
        """
        check_choice(self.recipe, "recipe", tuple(RECIPES))
        targets = HandTargets.checked(angles, poses, groups)
        n = len(targets.groups)
        recipe = RECIPES[self.recipe](n_jobs=self.n_jobs, random_state=self.random_state, verbose=self.verbose)

        examples = list(map_images(partial(recipe.example, n), images, order, self.n_jobs, self.verbose))
        require(len(examples) == n, f"there are {len(examples):,} images, but labels for {n:,}")
        found = np.array([example is not None for example in examples])
        require(found.sum() > 1, f"a hand was found in {found.sum()} of {n:,} images, and training takes at least 2")
        points, proba = recipe.fit([example for example in examples if example is not None], *targets.of_rows(found))

        oob_prediction = oob_poses = None
        if points is not None:
            oob_prediction = np.full((n, 2), np.nan)
            oob_prediction[found] = points
        if proba is not None:
            oob_poses = np.zeros(n, recipe.classes_.dtype)
            oob_poses[found] = recipe.classes_[proba.argmax(axis=1)]
        missed = np.flatnonzero(~found)
        return self._set_fitted(recipe_=recipe, missed_=missed, oob_prediction_=oob_prediction, oob_poses_=oob_poses)

    def predict(self, images: Iterable[ImageLike], *, order: str | None = None, fov: float | None = None) -> np.ndarray:
        """The azimuth and elevation of each image's largest hand: (n, 2) degrees, NaN where there is no hand."""
        require(self.grid_ is not None, "this model learned only poses: use predict_hands or estimate")
        check_fov(fov)

        def angles(_: int, image: np.ndarray) -> tuple[float, float]:
            if fov is None and not self.recipe_.cuts_:
                view = self.recipe_.view_in(image)
                return self.point(None if view is None else self.recipe_.read(*view).density)
            hands = self.recipe_.find(image)
            return self.point(self._reading(hands[0], image.shape, fov)[0].density if hands else None)

        return np.array(list(map_images(angles, images, order, self.n_jobs, self.verbose))).reshape(-1, 2)

    def predict_hands(
        self, images: Iterable[ImageLike], *, order: str | None = None, fov: float | None = None
    ) -> Iterator[Hand | None]:
        """Yield each image's largest hand, or None, as the images are read."""
        self._check_fitted()
        check_fov(fov)

        def largest(_: int, image: np.ndarray) -> Hand | None:
            hands = self.recipe_.find(image)
            return self.read(hands[0], image.shape, fov) if hands else None

        return map_images(largest, images, order, self.n_jobs, self.verbose)

    def transform(self, images: Iterable[ImageLike], *, order: str | None = None) -> np.ndarray:
        """The features of each image's largest hand: (n, features) float32, NaN where there is no hand.

        Before `fit`, they are those of the whole region as the image has it.
        """
        check_choice(self.recipe, "recipe", tuple(RECIPES))
        recipe = getattr(self, "recipe_", RECIPES[self.recipe]())

        def features(_: int, image: np.ndarray) -> np.ndarray:
            view = recipe.view_in(image)
            return np.full(recipe.n_features, np.nan, np.float32) if view is None else recipe.features(*view)

        rows = map_images(features, images, order, self.n_jobs, self.verbose)
        return np.fromiter(rows, np.dtype((np.float32, recipe.n_features)))

    def estimate(
        self,
        image: ImageLike,
        *,
        order: str | None = None,
        fov: float | None = None,
        joints: bool | JointEstimator = False,
        mask: ImageLike | None = None,
        box: Box | None = None,
        face: Box | None = None,
    ) -> list[Hand]:
        """Find and read the hands in one image.

        Parameters
        ----------
        image : path or array
        order : "bgr" or "rgb"
            Of a colour array's channels.
        fov : float, optional
            The camera's field of view in degrees, across the image's longer side. With it, angles are against the
            camera's axis; without it, against the line of sight to each hand.
        joints : bool or JointEstimator
            Whether to add joint angles and landmarks; or the model to read them with, in place of the shipped one.
        mask : path or array, optional
            The photo's skin, in place of our own guess at it.
        box, face : (x, y, width, height), optional
            A patch of skin, or the face, to take the skin's colour from. The face is then never taken for a hand.

        Returns
        -------
        list of Hand
            Largest first; empty if there is no hand.
        """
        self._check_fitted()
        check_fov(fov)
        image = read_image(image, order)
        shown = image if mask is None else read_mask(mask)
        require(shown.shape[:2] == image.shape[:2], f"the mask's shape is {shown.shape}, but the image's {image.shape}")
        skin = None if box is None or shown.ndim == 2 else calibrate(image, box)
        photo = image if image.ndim == 3 else None
        hands = self.recipe_.find(shown, skin=skin, face=face)
        return [self.read(hand, image.shape, fov, joints, photo) for hand in hands]

    def track(self, source: Any, **options: Any) -> Iterator[Frame]:
        """Follow the hands through a video file, a camera's index, or any iterable of frames.

        The keywords are those of `estimate`, but for `mask`. Each `Frame` has `index`, `time`, `image` and `hands`.
        """
        self._check_fitted()
        check_fov(options.get("fov"))
        return track(self, source, **options)

    def read(
        self,
        silhouette: Silhouette,
        image_shape: tuple[int, ...],
        fov: float | None = None,
        joints: bool | JointEstimator = False,
        photo: np.ndarray | None = None,
    ) -> Hand:
        """Read a hand that has been found already. A BGR `photo` helps `joints` to tell a palm from a back."""
        reading, sight = self._reading(silhouette, image_shape, fov)
        azimuth, elevation = self.point(reading.density)
        names = self.classes_.tolist()
        return Hand(
            azimuth=azimuth,
            elevation=elevation,
            roll=silhouette.roll,
            posterior=reading.density,
            grid=self.grid_,
            pose=None if reading.proba is None else names[reading.proba.argmax()],
            pose_probabilities={} if reading.proba is None else dict(zip(names, reading.proba.tolist(), strict=True)),
            thumb=reading.thumb or shipped_model("orientation").recipe_.thumb(silhouette.outline, silhouette.axis),
            box=silhouette.box,
            centre=tuple(silhouette.centre.tolist()),
            mask=silhouette.mask,
            outline=silhouette.outline,
            reliable=self._is_reliable(silhouette, reading, (azimuth, elevation), sight),
            **(_joint_fields(joints, silhouette, sight, photo) if joints else {}),
        )

    def point(self, density: np.ndarray | None) -> tuple[float, float]:
        """The azimuth and elevation that this model answers for a density on `grid_`; NaN for None."""
        if density is None or self.grid_ is None:
            return math.nan, math.nan
        return tuple(self.grid_.point(density[None], self.recipe_.point)[0].tolist())

    @property
    def _recipe(self) -> Recipe:
        if "recipe_" not in vars(self):
            self._refuse_unfitted()
        return self.recipe_

    @property
    def _is_taught(self) -> bool:
        """Whether it has learned a user's hands, which may be shapes that the finder thinks little of."""
        return not isinstance(self.recipe_, SymmetricRecipe)

    def _reading(
        self, silhouette: Silhouette, image_shape: tuple[int, ...], fov: float | None
    ) -> tuple[Reading, np.ndarray | None]:
        """The recipe's reading with its density in camera axes, and the rotation from the line of sight's to those."""
        recipe, sight = self._recipe, None
        if fov is not None:
            sight = sight_rotation(silhouette.centre.tolist(), image_shape, fov)
            silhouette = face_on(silhouette, sight, image_shape, fov)
        reading = recipe.read(*recipe.view(silhouette))
        axes = reading.axes if sight is None else sight if reading.axes is None else sight @ reading.axes
        if axes is not None and reading.density is not None:
            reading = reading._replace(density=density_from(axes, reading.density, recipe.grid_), axes=None)
        return reading, sight

    def _is_reliable(
        self, silhouette: Silhouette, reading: Reading, angles: tuple[float, float], sight: np.ndarray | None
    ) -> bool:
        if not reading.familiar or expected_error(reading.density, self.grid_, angles) > _WIDEST_SPREAD:
            return False
        if self._is_taught:
            return silhouette.score >= search.LIKELY
        facing = normal_from_angles(angles) @ ((0, 0, 1) if sight is None else sight[:, 2])
        return bool(silhouette.score >= search.SURE and not silhouette.cut_off and facing > _EDGE_ON)

    def _check_loaded(self) -> None:
        require(isinstance(self.recipe_, Recipe) and self.recipe_.__sklearn_is_fitted__(), "it holds no model")


def _joint_fields(
    joints: bool | JointEstimator, silhouette: Silhouette, sight: np.ndarray | None, photo: np.ndarray | None
) -> dict[str, Any]:
    from spore.hand.joints import JointEstimator  # which brings in the renderer

    model = joints if isinstance(joints, JointEstimator) else JointEstimator.pretrained()
    found = model.read(silhouette, sight, photo)
    return {
        "joints": found.angles,
        "landmarks": found.landmarks,
        "landmarks_3d": found.landmarks_3d,
        "joint_reliability": found.reliability,
        "handedness": found.hand,
        "back": bool(found.back),
    }
