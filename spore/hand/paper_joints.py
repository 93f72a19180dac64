"""The second paper's recipe for hands: Hu moments in, specialized maps, and the renderer as their feedback."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import cv2
import numpy as np

from spore.forest import Estimator
from spore.hand.anatomy import JOINT_LIMITS, sample_people
from spore.hand.rendering import iterate_masks
from spore.hand.scenes import Scenes
from spore.methods.specialized_maps import Selection, SpecializedMaps

_HU_DEGREES = np.array([1, 2, 2, 2, 4, 3, 4])  # of each moment, as a polynomial in the normalized central moments
_FEEDBACK_SIZE = (96, 96)


def viewpoints() -> np.ndarray:
    """86 longitudes and latitudes in degrees, (86, 2), spread about evenly over the sphere in rings."""
    rings = {-90: 1, -67.5: 6, -45: 12, -22.5: 16, 0: 16, 22.5: 16, 45: 12, 67.5: 6, 90: 1}
    return np.array(
        [((360 * k / count + 180) % 360 - 180, latitude) for latitude, count in rings.items() for k in range(count)]
    )


def sphere_scenes(joints: np.ndarray, seed: int = 0) -> tuple[Scenes, np.ndarray]:
    """Right hands of new people in the poses `joints`, (n, 22), each seen from one of the `viewpoints`.

    Returns the scenes, and their (n, 24) angles in degrees: the joints', then the longitude and the latitude.
    """
    rng = np.random.default_rng(
        [seed, 3]
    )  # a stream of its own, or poses drawn with this seed would give the view away
    angles = np.column_stack([joints, rng.choice(viewpoints(), len(joints))])
    return scenes_from_angles(angles).replace(people=sample_people(len(joints), rng)), angles


def scenes_from_angles(angles: np.ndarray) -> Scenes:
    """The average right hand at (n, 24) joint and view angles."""
    joints = angles[:, :22].clip(*JOINT_LIMITS.T)
    return Scenes.of(roll=np.zeros(len(angles)), joints=joints).viewed_from(angles[:, 22:])


def hu_moments(mask: np.ndarray) -> np.ndarray:
    """A mask's seven Hu moments. Each is given as the root of its degree, or a few rows would set its whole scale."""
    moments = cv2.HuMoments(cv2.moments(np.asarray(mask, bool).view(np.uint8)))[:, 0]
    return np.sign(moments) * np.abs(moments) ** (1 / _HU_DEGREES)


class PaperJointEstimator(Estimator):
    """Rosales and others' estimator of a right hand's 22 joint angles and 2 view angles.

    Parameters
    ----------
    n_maps, hidden_units : int
        As in `SpecializedMaps`.
    n_components : int
        The principal components of the 24 angles that the maps predict.
    random_state : int, optional
    """

    def __init__(
        self, n_maps: int = 30, *, hidden_units: int = 5, n_components: int = 9, random_state: int | None = 0
    ) -> None:
        self.n_maps = n_maps
        self.hidden_units = hidden_units
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, masks: Iterable[np.ndarray], angles: np.ndarray) -> Self:
        """Learn from masks and their (n, 24) angles in degrees, as `sphere_scenes` gives them."""
        self.mean_ = angles.mean(axis=0)
        self.components_ = np.linalg.svd(angles - self.mean_, full_matrices=False)[2][: self.n_components]
        self.maps_ = SpecializedMaps(self.n_maps, hidden_units=self.hidden_units, random_state=self.random_state)
        self.maps_.fit(_features(masks), (angles - self.mean_) @ self.components_.T)
        return self

    def predict(self, masks: Iterable[np.ndarray], feedback: bool = True) -> np.ndarray:
        """Return (n, 24) angles: those of the hypothesis that renders most alike, or else of the largest map."""
        self._check_fitted()
        return self._angles(self.maps_.predict(_features(masks), self._render if feedback else None))

    def select(self, masks: Iterable[np.ndarray]) -> Selection:
        """Return all hypotheses as angles, with the one that feedback picks and its reliability."""
        self._check_fitted()
        chosen = self.maps_.select(_features(masks), self._render)
        return replace(chosen, prediction=self._angles(chosen.prediction), hypotheses=self._angles(chosen.hypotheses))

    def _render(self, scores: np.ndarray) -> np.ndarray:
        return _features(iterate_masks(scenes_from_angles(self._angles(scores)), _FEEDBACK_SIZE))

    def _angles(self, scores: np.ndarray) -> np.ndarray:
        return self.mean_ + scores @ self.components_


def _features(masks: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([hu_moments(mask) for mask in masks])
