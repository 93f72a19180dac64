"""Learn hand orientation and pose from labelled images, and read them from new ones."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from spore.checks import check_choice
from spore.estimator import Estimator, reads_one_fit
from spore.forests import Grid
from spore.hand.boxes import Box, check_box
from spore.hand.finding import Silhouette
from spore.hand.finding.photos import is_hand, sighting_in_box
from spore.hand.geometry import Lens
from spore.hand.hand import Hand
from spore.hand.images import ImageLike, read_image, read_mask
from spore.hand.io.batches import map_images
from spore.hand.observation import Options, angles_recipe, density_of, hand_of, observe, point_of
from spore.hand.recipes import Recipe
from spore.hand.recipes.fitting import RECIPES, fit_recipe, recipe_for
from spore.hand.shipped import shipped_model
from spore.hand.skin import calibrate
from spore.hand.tracking import Frame, track
from spore.hand.tracking.filters import SMOOTHING
from spore.hand.video import Video, VideoLike
from spore.stored import require

if TYPE_CHECKING:
    from spore.hand.joints import JointEstimator


@dataclass(eq=False, repr=False)
class HandEstimator(Estimator, kind="hand_estimator"):
    """Finds hands, and reads their orientation, pose and joints. `fit` teaches it your own poses or angles.

    An image is a path or an array, and a photo or a mask. A colour array needs ``order="bgr"`` or ``order="rgb"``.

    Parameters
    ----------
    recipe : {"default", "paper"}
        Our most accurate features and model, or those of the SPORE paper.
    n_jobs : int or None
        Threads for many images, and for the forest; -1 is one for each core. It never changes a result.
    random_state : int or None
        The seed of all that is random in `fit`.
    verbose : int
        Whether to show progress bars on a terminal.

    Attributes
    ----------
    recipe_ : Recipe
        The fitted model.
    missed_ : int array
        The indices of the training images in which no hand was found, and which were left out.
    boxes_ : (n, 4) int array
        The box of the hand that it learned from in each training image, in pixels; zeros for a missed one.
    oob_prediction_ : (n, 2) array, or None without angles
        Each training image's angles in degrees, by a model that saw nothing of its group. NaN for a missed one.
    oob_poses_ : (n,) str array, or None without poses
        Likewise its pose, and "" for a missed one.
    training_ : dict
        What it learned from, and its out-of-bag scores: "images", "kind", "groups", "poses", "cmae", "pose_accuracy".

    Examples
    --------
    >>> import spore
    >>> from spore.hand.datasets import training_scenes
    >>> from spore.hand.scenes import Scenes
    >>> from spore.hand.shading import render_photos
    >>> scenes = training_scenes(12, poses=["open", "v"], max_angle=20)
    >>> signs = ["stop" if pose == "open" else "peace" for pose in scenes.poses]
    >>> model = spore.HandEstimator().fit(render_photos(scenes), poses=signs, order="bgr")
    >>> model.estimate(render_photos(Scenes.of("v"))[0], order="bgr")[0].pose
    'peace'
    """

    recipe: str = "default"
    _: KW_ONLY
    n_jobs: int | None = -1
    random_state: int | None = 0
    verbose: int = 0

    recipe_: Recipe = field(init=False)
    missed_: np.ndarray = field(init=False)
    boxes_: np.ndarray = field(init=False)
    oob_prediction_: Any = field(init=False)
    oob_poses_: Any = field(init=False)
    training_: dict[str, Any] = field(init=False)

    @classmethod
    def pretrained(cls) -> HandEstimator:
        """The shipped model, which reads either hand, palm or back, at any roll and tilt.

        Returns
        -------
        model : HandEstimator
            Fitted. Changing its parameters leaves other callers' copies alone.
        """
        return copy.copy(shipped_model("hands"))

    @property
    def classes_(self) -> np.ndarray:
        """The poses' names, sorted; empty if none were learned."""
        return self._recipe.classes_

    @property
    def grid_(self) -> Grid:
        """The grid of each `Hand.posterior`: the shipped model's, if no angles were learned."""
        return angles_recipe(self._recipe).grid_

    @property
    def forest_(self) -> Any:
        """The forest that it learned."""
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
        """Learn from one hand in each image: the one that makes its pose, or else the largest.

        Images are read a few at a time, and not kept. With only poses, the angles stay the shipped model's.

        Parameters
        ----------
        images : iterable of n paths or arrays
            Photos or masks. The first one decides which kind of model is trained.
        angles : (n, 2) array, optional
            Azimuth and elevation in degrees, from -90 to 90.
        poses : (n,) array, optional
            Any names. At least one of `angles` and `poses` is needed.
        groups : (n,) array, optional
            Who or which recording each image shows. The posterior's width and the out-of-bag figures then hold for
            a new group. By default, blocks of neighbouring rows are groups.
        order : {"bgr", "rgb"}, optional
            The order of a colour array's channels.

        Returns
        -------
        self : HandEstimator
            Fitted.
        """
        check_choice(self.recipe, "recipe", RECIPES)
        return self._set_fitted(**fit_recipe(self.get_params(), images, angles, poses, groups, order))

    @reads_one_fit
    def predict(self, images: Iterable[ImageLike], *, order: str | None = None, fov: float | None = None) -> np.ndarray:
        """The angles of one hand in each image, which is the hand that `predict_hands` picks.

        Parameters
        ----------
        images : iterable of n paths or arrays
            Photos or masks.
        order : {"bgr", "rgb"}, optional
            The order of a colour array's channels.
        fov : float, optional
            The camera's field of view in degrees, as in `spore.estimate`.

        Returns
        -------
        angles : (n, 2) array
            Azimuth and elevation in degrees; NaN where there is no hand.
        """
        recipe, options = self.recipe_, Options(fov)

        def angles(_: int, image: np.ndarray) -> tuple[float, float]:
            if image.ndim == 2 and fov is None and recipe.grid_ is not None:  # the quick way, with nothing but angles
                reading = recipe.read_largest(image)
                return (math.nan,) * 2 if reading is None else point_of(recipe, density_of(reading, recipe.grid_))
            hand = self._main_hand(image, options)
            return (math.nan,) * 2 if hand is None else (hand.azimuth, hand.elevation)

        return np.array(list(map_images(angles, images, order, self.n_jobs, self.verbose))).reshape(-1, 2)

    @reads_one_fit
    def predict_hands(
        self, images: Iterable[ImageLike], *, order: str | None = None, fov: float | None = None
    ) -> Iterator[Hand | None]:
        """Read one hand in each image: the largest, or in a photo the one that makes a pose of yours most clearly.

        Parameters
        ----------
        images : iterable of paths or arrays
            Photos or masks.
        order : {"bgr", "rgb"}, optional
            The order of a colour array's channels.
        fov : float, optional
            The camera's field of view in degrees, as in `spore.estimate`.

        Returns
        -------
        hands : iterator of Hand or None
            In the order of the images, with None where there is no hand.
        """
        options = Options(fov)
        return map_images(lambda _, image: self._main_hand(image, options), images, order, self.n_jobs, self.verbose)

    def transform(self, images: Iterable[ImageLike], *, order: str | None = None) -> np.ndarray:
        """The features of each image's largest hand, for a model of your own. It needs no `fit`.

        The default recipe gives the reader's features of photos, and those of the outline for masks.

        Parameters
        ----------
        images : iterable of n paths or arrays
            Photos or masks.
        order : {"bgr", "rgb"}, optional
            The order of a colour array's channels.

        Returns
        -------
        features : (n, features) float32 array
            NaN where there is no hand.
        """
        check_choice(self.recipe, "recipe", RECIPES)
        recipe, images = recipe_for(self.get_params(), images, order, getattr(self, "recipe_", None))
        rows = map_images(lambda _, image: recipe.transform(image), images, order, self.n_jobs, self.verbose)
        blank = np.full(recipe.n_features, np.nan, np.float32)
        return np.fromiter((blank if row is None else row for row in rows), np.dtype((np.float32, len(blank))))

    @reads_one_fit
    def estimate(
        self,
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
        """Find and read the hands in one image, with this model.

        Parameters
        ----------
        image : path or array
            A photo or a mask.
        order, fov, joints, hand, mirrored, boxes, mask, box, face : optional
            As in `spore.estimate`.

        Returns
        -------
        hands : list of Hand
            Largest first; empty if there is no hand.
        """
        options, image, recipe = Options(fov, joints, hand, mirrored), read_image(image, order), self.recipe_
        lens = Lens.of(image.shape, fov)
        box, face = (None if given is None else check_box(given, image.shape) for given in (box, face))
        require(boxes is None or mask is None, "give boxes or a mask, not both")
        if boxes is not None:
            hands = _in_boxes(recipe, image, [check_box(given, image.shape) for given in boxes], lens)
        elif mask is not None:
            hands = _in_mask(recipe, image, read_mask(mask), lens, face)
        else:
            hands = recipe.find(image, lens, face)
            if box is not None and image.ndim == 3 and not hands:
                hands = recipe.find(calibrate(image, box).mask(image), lens, face)
        return [self._read(found, lens, options) for found in hands]

    @reads_one_fit
    def track(
        self,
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
        """Follow the hands through a video, with this model.

        Parameters
        ----------
        source : path, URL, int, iterable of images, or Video
            A video file, a stream, a camera's index, or frames.
        order, fov, joints, hand, mirrored, smoothing, box, face : optional
            As in `spore.track`.

        Returns
        -------
        frames : iterator of Frame
            Each has its `index`, `time`, `image` and `hands`.
        """
        options = Options(fov, joints, hand, mirrored)
        require(0 <= smoothing < math.inf, f"smoothing must be 0 or more seconds, not {smoothing!r}")
        video = source if isinstance(source, Video) else Video(source, order)  # refused now, not at the first frame
        return track(self.recipe_, video, options, smoothing, box, face)

    @reads_one_fit
    def read(
        self,
        silhouette: Silhouette,
        image_shape: tuple[int, ...],
        fov: float | None = None,
        joints: bool | JointEstimator = False,
        photo: np.ndarray | None = None,
    ) -> Hand:
        """Read a hand that has been found already.

        Parameters
        ----------
        silhouette : Silhouette
            One result of `spore.hand.finding.find_hands`.
        image_shape : tuple of int
            The shape of the image in which it was found.
        fov, joints : optional
            As in `spore.estimate`.
        photo : (height, width, 3) BGR array, optional
            The photo behind a mask. The hand is then read from its pixels.

        Returns
        -------
        hand : Hand
            Its orientation, pose and place.
        """
        options, lens = Options(fov, joints), Lens.of(image_shape, fov)
        if photo is not None and silhouette.sighting is None:
            silhouette = _seen_in(photo, silhouette, lens)
        return self._read(silhouette, lens, options)

    @property
    def _recipe(self) -> Recipe:
        if "recipe_" not in vars(self):
            self._refuse_unfitted()
        return self.recipe_

    def _read(self, hand: Silhouette, lens: Lens | None, options: Options) -> Hand:
        return hand_of(observe(self.recipe_, hand, lens, options, options.left), self.classes_, options.mirrored)

    def _main_hand(self, image: np.ndarray, options: Options) -> Hand | None:
        lens = Lens.of(image.shape, options.fov)
        found = self.recipe_.find(image, lens)
        is_choosy = self.recipe_.is_user_trained and image.ndim == 3 and len(self.classes_)
        hands = [self._read(hand, lens, options) for hand in (found if is_choosy else found[:1])]
        return max(
            hands, key=lambda hand: (hand.reliable, max(hand.pose_probabilities.values(), default=0)), default=None
        )

    def _check_loaded(self) -> None:
        require(isinstance(self.recipe_, Recipe) and self.recipe_.__sklearn_is_fitted__(), "it holds no model")


def _in_boxes(recipe: Recipe, image: np.ndarray, boxes: Sequence[Box], lens: Lens | None) -> list[Silhouette]:
    if image.ndim == 3:
        return [recipe.outline(image, sighting_in_box(image, box, lens)) for box in boxes]
    hands = []
    for x, y, width, height in boxes:
        part, window = np.zeros_like(image), np.s_[y : y + height, x : x + width]
        part[window] = image[window]
        hands += recipe.find(part)[:1]
    return hands


def _in_mask(
    recipe: Recipe, image: np.ndarray, mask: np.ndarray, lens: Lens | None, face: Box | None
) -> list[Silhouette]:
    require(mask.shape == image.shape[:2], f"the mask's shape is {mask.shape}, but the image's {image.shape}")
    hands = recipe.find(mask, lens, face)
    return hands if image.ndim == 2 else [_seen_in(image, hand, lens) for hand in hands]


def _seen_in(photo: np.ndarray, hand: Silhouette, lens: Lens | None) -> Silhouette:
    """A mask's hand with what the reader sees in its place, if that is a hand."""
    sighting = sighting_in_box(photo, hand.box, lens)
    return replace(hand, sighting=sighting) if is_hand(sighting) else hand
