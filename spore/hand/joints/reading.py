"""Joint angles and landmarks from one silhouette: guess, compare hypotheses with the outline, and fit the best."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from spore.checks import check_count
from spore.estimator import Estimator
from spore.forests import ForestRegressor
from spore.hand.anatomy import ARCH, FLEXIONS, JOINT_LIMITS, JOINT_NAMES, PALM_CENTRE
from spore.hand.finding import Silhouette
from spore.hand.joints.fitting import (
    JOINTS,
    NEARNESS,
    STATE_SIZE,
    Target,
    View,
    discs_of,
    landmarks_of,
    project,
    rotations,
)
from spore.hand.joints.inner_lines import inner_lines
from spore.hand.recipes.features import shape_features
from spore.methods.projection import Projection
from spore.stored import require

_SHARPNESS = 4.0  # how fast a hypothesis loses weight with its mismatch
_UNLIKELY = 0.02  # a side of the thumb with less probability is not tried
PALM, BACK, MIRRORED = range(3)
# Any shape to read, which shows whether a loaded model works.
_SQUARE = np.array([[0.0, 0], [90, 0], [90, 90], [0, 90]])
_BLOB = Silhouette(_SQUARE, _SQUARE, np.array([45.0, 45]), 40, np.array([45.0, 90]), np.array([0.0, -1]), 1, False)


@dataclass(frozen=True, eq=False)
class Joints:
    """A hand's full pose.

    Attributes
    ----------
    angles : dict of str to float
        The 22 joint angles in degrees, by the names in `JOINT_NAMES`.
    landmarks : (21, 2) array
        Image pixels, in MediaPipe's order.
    landmarks_3d : (21, 3) array
        Millimetres from the wrist in camera axes, were the hand of average size.
    reliability : float
        The chance that the landmarks are within 12 mm on average, as it is on renders.
    hand : "left" or "right"
        The person's hand, if the image is not mirrored.
    back : bool
        Whether the camera sees the back of the hand.
    """

    angles: dict[str, float]
    landmarks: np.ndarray
    landmarks_3d: np.ndarray
    reliability: float
    hand: Literal["left", "right"]
    back: bool


class _Fit(NamedTuple):
    """What the outline says, which is all but palm or back: the state in its view, and how it came about."""

    state: np.ndarray
    landmarks: np.ndarray  # (21, 3), in the hand's own axes
    view: View
    mirrored: bool
    back_by_shape: float
    reliability_features: list[float]


class JointReader(Estimator):
    """The reading half of `JointEstimator`, whose `fit` sets the attributes below."""

    n_steps: int
    sides_: Projection  # a palm, a back, or either with the thumb on the left
    guess_: Projection  # a state's coordinates in `basis_`, about `mean_state_`
    mean_state_: np.ndarray
    basis_: np.ndarray
    corrections_: ForestRegressor
    error_root_: np.ndarray  # of the covariance of a guess's errors
    facing_: ForestRegressor
    reliability_: ForestRegressor

    def read(
        self,
        silhouette: Silhouette,
        sight: np.ndarray | None = None,
        photo: np.ndarray | None = None,
        hand: Literal["left", "right"] | None = None,
    ) -> Joints:
        """Estimate one hand's joints.

        Parameters
        ----------
        silhouette : Silhouette
            One result of `find_hands`.
        sight : (3, 3) array, optional
            The rotation from the line of sight's axes to the camera's. Without it, `landmarks_3d` keeps the former.
        photo : (height, width, 3) BGR array, optional
            The image in which the hand was found. It helps to tell a palm from a back.
        hand : {"left", "right"}, optional
            Which hand it is, if known. That settles palm or back.

        Returns
        -------
        joints : Joints
            Angles in degrees, and landmarks in pixels and in millimetres.
        """
        if hand not in ("left", "right", None):
            raise ValueError(f'hand must be "left", "right" or None, not {hand!r}')
        self._check_fitted()
        fit = self._fit_outline(silhouette, hand)
        if hand is None:
            chance = float(self.facing_.predict(facing_features(fit, silhouette, photo)[None])[0])
        else:
            chance = float(fit.mirrored == (hand == "right"))
        back, state, own = chance > 0.5, fit.state[None], fit.landmarks[None]
        axes = fit.view.to_camera(back) @ rotations(state)[0]
        return Joints(
            angles=dict(zip(JOINT_NAMES, fit.state[JOINTS].tolist(), strict=True)),
            landmarks=fit.view.to_pixels(project(state, own)[0][0]),
            landmarks_3d=own[0] @ (axes if sight is None else sight @ axes).T,
            reliability=float(self.reliability_.predict(np.array([fit.reliability_features]))[0])
            * max(chance, 1 - chance),
            hand="right" if fit.mirrored == back else "left",
            back=back,
        )

    def _fit_outline(self, silhouette: Silhouette, hand: str | None = None) -> _Fit:
        outline, axis = silhouette.outline, silhouette.axis
        features = np.array([shape_features(outline, axis, mirror) for mirror in (False, True)])
        sides = self.sides_.transform(features) + 1e-6
        # The thumb is on the right of an outline if it is not MIRRORED, and its mirror image is.
        chances = (1 - sides[:, MIRRORED]).clip(1e-6) * sides[::-1, MIRRORED]
        chances = np.sqrt(chances)  # the two looks are far from independent
        backs = sides[:, BACK] / (sides[:, BACK] + sides[:, PALM])
        if hand is not None:
            chances *= np.where([hand == "left", hand == "right"], backs, 1 - backs) + 0.05
        chances /= chances.sum()
        guesses = self.guess_.transform(features)
        hypotheses = self._states(guesses[:, None] + self._corrections(guesses))

        tried = []
        for mirrored in np.flatnonzero(chances > _UNLIKELY).tolist():
            view = View.of(outline, axis, bool(mirrored))
            target = Target(outline, silhouette.wrist, view)
            costs = target.costs(discs_of(hypotheses[mirrored]))
            tried.append((chances[mirrored] * np.exp(-_SHARPNESS * costs), mirrored, view, target))
        weights, mirrored, view, target = max(tried, key=lambda side: side[0].sum())
        start = weights @ hypotheses[mirrored] / weights.sum()
        state = target.fit(start, self.error_root_, check_count(self.n_steps, "n_steps", 0, 100))

        landmarks = landmarks_of(np.vstack([state, start, hypotheses[mirrored]]))
        gaps = np.linalg.norm(landmarks[1:] - landmarks[0], axis=2).mean(axis=1)
        reliability_features = [
            target.costs(discs_of(state[None], landmarks[:1]))[0],
            weights.sum() / sum(side[0].sum() for side in tried),
            weights.sum(),
            chances[mirrored],
            gaps[0],
            gaps[1:].mean(),
            *rotations(state[None])[0, 2],
            *state[: ARCH + 1],
        ]
        return _Fit(state, landmarks[0], view, bool(mirrored), backs[mirrored], reliability_features)

    def _corrections(self, guesses: np.ndarray) -> np.ndarray:
        """(n, 1 + trees, STATE_SIZE): none, and then each tree's."""
        leaves = self.corrections_.values_[self.corrections_.apply(guesses)]
        return np.concatenate([np.zeros_like(leaves[:, :1]), leaves], axis=1)

    def _states(self, coordinates: np.ndarray) -> np.ndarray:
        states = self.mean_state_ + coordinates @ self.basis_
        states[..., JOINTS] = states[..., JOINTS].clip(*JOINT_LIMITS.T)
        return states

    def _check_loaded(self) -> None:
        shapes = self.mean_state_.shape, self.basis_.shape, self.error_root_.shape, self.corrections_.values_.shape[1:]
        square = (STATE_SIZE, STATE_SIZE)
        require(shapes == (square[:1], square, square, square[:1]), "its hand has other joints or traits than this one")
        require(np.isfinite(self.read(_BLOB).landmarks).all(), "its parts do not fit each other")


def facing_features(fit: _Fit, silhouette: Silhouette, photo: np.ndarray | None) -> np.ndarray:
    """Evidence for palm or back: lines inside the hand, how many the pose would draw there, and perspective."""
    state, lines = fit.state, np.nan
    if photo is not None:
        centre, zoom = project(state[None], PALM_CENTRE[None, None] + (0, 7, 10))
        lines = inner_lines(photo, silhouette.outline, fit.view.to_pixels(centre[0, 0]), zoom[0, 0] / fit.view.scale)
    opposition, curl, frontality = state[0], state[FLEXIONS][1::3].max(), rotations(state[None])[0, 2, 2]
    return np.array([lines, opposition, curl, frontality, fit.back_by_shape, state[NEARNESS]])
