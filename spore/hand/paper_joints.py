"""The second paper's recipe for hands: Hu moments in, specialized maps, and the renderer as their feedback."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import numpy as np

from spore.estimator import Estimator, all_or_nothing
from spore.hand.anatomy import JOINT_LIMITS, sample_people
from spore.hand.papers.moments import hu_moments, unsigned
from spore.hand.rendering import iterate_masks
from spore.hand.scenes import Scenes
from spore.methods.specialized_maps import Selection, SpecializedMaps
from spore.stored import require

_FEEDBACK_SIZE = (96, 96)
# A view changes the moments far more than a joint does. So the maps start by sharing out the views.
_WEIGHTS = np.array([1] * 22 + [8] * 2)


def viewpoints() -> np.ndarray:
    """86 longitudes and latitudes in degrees, (86, 2), spread about evenly over the sphere in rings."""
    rings = {-90: 1, -67.5: 6, -45: 12, -22.5: 16, 0: 16, 22.5: 16, 45: 12, 67.5: 6, 90: 1}
    return np.array(
        [((360 * k / count + 180) % 360 - 180, latitude) for latitude, count in rings.items() for k in range(count)]
    )


def sphere_scenes(joints: np.ndarray, seed: int = 0) -> tuple[Scenes, np.ndarray]:
    """Right hands of new people, each seen from one of the 86 `viewpoints`.

    Parameters
    ----------
    joints : (n, 22) array
        Their poses, in degrees.
    seed : int
        It fixes the people and the views.

    Returns
    -------
    scenes : Scenes
        To render.
    angles : (n, 24) array
        Degrees: the joints', then the view's longitude and latitude.
    """
    # A stream of its own, or poses drawn with this seed would give the view away.
    rng = np.random.default_rng([seed, 3])
    angles = np.column_stack([joints, rng.choice(viewpoints(), len(joints))])
    return scenes_from_angles(angles).replace(people=sample_people(len(joints), rng)), angles


def scenes_from_angles(angles: np.ndarray) -> Scenes:
    """The average right hand at (n, 24) joint and view angles."""
    joints = angles[:, :22].clip(*JOINT_LIMITS.T)
    return Scenes.of(roll=np.zeros(len(angles)), joints=joints, hinge=0).viewed_from(angles[:, 22:])


def from_opposite_side(angles: np.ndarray, where: np.ndarray) -> np.ndarray:
    """(..., 24) angles with the view moved to its antipode `where` true. That all but mirrors the silhouette."""
    moved = angles.copy()
    moved[where, 22] = angles[where, 22] % 360 - 180
    moved[where, 23] *= -1
    return moved


class PaperJointEstimator(Estimator, kind="paper_joint_estimator"):
    """Rosales and others' estimator of a right hand's 22 joint angles and 2 view angles.

    The maps learn only the views on the palm's side. Opposite views differ in the sign of the last moment, which
    settles the side afterwards. So no map is spent on a mirror image, and longitude does not wrap round.

    Parameters
    ----------
    n_maps : int
        The number of specialized maps.
    hidden_units : int
        The width of each map's network.
    n_components : int
        The principal components of the 24 angles that the maps predict.
    random_state : int or None
        The seed of all that is random in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.paper_joints import PaperJointEstimator, sphere_scenes
    >>> from spore.hand.poses import sample_joints
    >>> from spore.hand.rendering import render_masks
    >>> scenes, angles = sphere_scenes(sample_joints(["other"] * 100, np.random.default_rng(0)))
    >>> masks = render_masks(scenes)
    >>> PaperJointEstimator(n_maps=2).fit(masks, angles).predict(masks[:3]).shape
    (3, 24)
    """

    mean_: np.ndarray
    components_: np.ndarray
    maps_: SpecializedMaps

    def __init__(
        self, n_maps: int = 30, *, hidden_units: int = 5, n_components: int = 9, random_state: int | None = 0
    ) -> None:
        self.n_maps = n_maps
        self.hidden_units = hidden_units
        self.n_components = n_components
        self.random_state = random_state

    @all_or_nothing
    def fit(self, masks: Iterable[np.ndarray], angles: np.ndarray) -> Self:
        """Learn the maps.

        Parameters
        ----------
        masks : iterable of n (height, width) bool arrays
            One hand each.
        angles : (n, 24) array
            Degrees, as `sphere_scenes` gives them.

        Returns
        -------
        self : PaperJointEstimator
            Fitted.
        """
        angles = from_opposite_side(angles, np.abs(angles[:, 22]) > 90)
        self.mean_ = angles.mean(axis=0)
        centred = (angles - self.mean_) * _WEIGHTS
        self.components_ = np.linalg.svd(centred, full_matrices=False)[2][: self.n_components]
        scores = centred @ self.components_.T
        self.maps_ = SpecializedMaps(self.n_maps, hidden_units=self.hidden_units, random_state=self.random_state)
        self.maps_.fit(unsigned(hu_moments(masks)), scores, cluster_by=scores)
        return self

    def predict(self, masks: Iterable[np.ndarray], feedback: bool = True) -> np.ndarray:
        """Estimate each hand's joint and view angles.

        Parameters
        ----------
        masks : iterable of n (height, width) bool arrays
            One hand each.
        feedback : bool
            Whether to take the hypothesis that renders most like the mask, or else that of the largest map.

        Returns
        -------
        angles : (n, 24) array
            Degrees.
        """
        if feedback:
            return self.select(masks).prediction
        self._check_fitted()
        seen = hu_moments(masks)
        angles = self._angles(self.maps_.predict(unsigned(seen)))
        return from_opposite_side(angles, _rendered_moments(angles)[:, 6] * seen[:, 6] < 0)

    def select(self, masks: Iterable[np.ndarray]) -> Selection:
        """Every map's hypothesis, and the one that feedback picks.

        Parameters
        ----------
        masks : iterable of n (height, width) bool arrays
            One hand each.

        Returns
        -------
        selection : Selection
            Its `hypotheses` are (n, maps, 24) degrees, and its `prediction` is (n, 24).
        """
        self._check_fitted()
        seen = hu_moments(masks)
        hypotheses = self._angles(self.maps_.predict_hypotheses(unsigned(seen)))
        rendered = _rendered_moments(hypotheses.reshape(-1, 24))
        chosen = self.maps_.select(unsigned(seen), lambda _: unsigned(rendered))
        hypotheses = from_opposite_side(hypotheses, rendered[:, 6].reshape(len(seen), -1) * seen[:, 6:] < 0)
        return replace(chosen, prediction=hypotheses[np.arange(len(seen)), chosen.index], hypotheses=hypotheses)

    def _check_loaded(self) -> None:
        """Reading any shape shows whether the parts fit each other."""
        for feedback in False, True:
            require(self.predict([np.tri(8, dtype=bool)], feedback).shape == (1, 24), "bad angles")

    def _angles(self, scores: np.ndarray) -> np.ndarray:
        return self.mean_ + scores @ self.components_ / _WEIGHTS


def _rendered_moments(angles: np.ndarray) -> np.ndarray:
    return hu_moments(iterate_masks(scenes_from_angles(angles), _FEEDBACK_SIZE))
