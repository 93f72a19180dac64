"""Fit the 3D hand to an outline.

All of it happens in a `View`, where the fingers point up, the thumb is on the right and the palm faces the camera.
A back is a palm mirrored in depth, which looks the same but for its perspective: so it has a negative `NEARNESS`.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from spore.hand.anatomy import JOINT_LIMITS, PALM_CENTRE, TRAITS, skeleton
from spore.hand.joints import _matching
from spore.hand.recipes import _features
from spore.hand.recipes.turning import upright_axes
from spore.hand.rendering.flesh import ARM_SPHERES, CONES, SPHERE_NAMES, flesh
from spore.hand.scenes import Scenes
from spore.methods.perceptron import product

# A state is one row of: joint angles; a rotation vector in radians; the palm's place and the log of its magnification
# in the view; the inverse of its distance in metres; and the person's traits.
JOINTS, TURN, SHIFT, ZOOM, NEARNESS, PERSON = slice(0, 22), slice(22, 25), slice(25, 27), 27, 28, slice(29, None)
STATE_SIZE = PERSON.start + len(TRAITS)

_SIZE = 32.0  # an outline's standard deviation in its view, which makes the view's unit about a millimetre
_POINTS = 112
_NOISE = 2.0  # view units: residuals well past this are more likely a flaw of the outline than of the pose
_RESIDUAL_WEIGHT = 0.15  # neighbouring residuals are not independent, so each counts for less than one measurement
_STEP = 1e-4
_CROSS = np.cross(np.eye(3)[:, None], np.eye(3)).swapaxes(1, 2).reshape(3, 9)  # a vector's cross-product matrix


@dataclass(frozen=True, eq=False)
class View:
    """A frame for an outline: its origin in pixels, its units to a pixel, and its axes as columns in the camera's."""

    origin: np.ndarray
    scale: float
    axes: np.ndarray

    @classmethod
    def of(cls, outline: np.ndarray, up: np.ndarray, mirror: bool) -> Self:
        """Centre and scale the outline, turn the image's unit vector `up` upwards, and perhaps swap left and right."""
        moments = cv2.moments(outline.astype(np.float32))
        area = moments["m00"]
        scale = _SIZE / np.sqrt((moments["mu20"] + moments["mu02"]) / (2 * area))
        return cls(np.array([moments["m10"], moments["m01"]]) / area, scale, upright_axes(up, mirror))

    def from_pixels(self, pixels: np.ndarray) -> np.ndarray:
        return (pixels - self.origin) * (self.scale, -self.scale) @ self.axes[:2, :2]

    def to_pixels(self, points: np.ndarray) -> np.ndarray:
        return points @ self.axes[:2, :2].T / (self.scale, -self.scale) + self.origin

    def to_camera(self, back: bool) -> np.ndarray:
        """The orthogonal 3 x 3 matrix from the view's axes to the camera's."""
        return self.axes * (1, 1, -1 if back else 1)


def true_states(scenes: Scenes, views: list[View], size: tuple[int, int]) -> np.ndarray:
    """The (n, STATE_SIZE) states of scenes on the camera's axis, rendered at `size` and seen in `views`."""
    states = np.empty((len(scenes), STATE_SIZE))
    states[:, JOINTS], states[:, PERSON] = scenes.joints, scenes.people
    states[:, NEARNESS] = np.where(scenes.back, 1000, -1000) / scenes.position[:, 2]
    pixels, scales = scenes.project(scenes.position[:, None], size)
    for state, view, axes, back, pixel, scale in zip(
        states, views, scenes.axes, scenes.back, pixels[:, 0], scales[:, 0], strict=True
    ):
        state[TURN] = cv2.Rodrigues(view.to_camera(back).T @ axes)[0][:, 0]
        state[SHIFT], state[ZOOM] = view.from_pixels(pixel), np.log(scale * view.scale)
    return states


def rotations(states: np.ndarray) -> np.ndarray:
    """(n, 3, 3): the hand's own axes as columns, in the view's."""
    # Rodrigues's formula, for many rotation vectors at once.
    angle = np.sqrt((states[:, TURN] ** 2).sum(axis=1) + 1e-18)[:, None, None]
    cross = (states[:, TURN] @ _CROSS).reshape(-1, 3, 3) / angle
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)


def landmarks_of(states: np.ndarray) -> np.ndarray:
    """(n, 21, 3) millimetres in the hand's own axes."""
    return skeleton(states[:, JOINTS], states[:, PERSON], hinge=0)  # an outline hardly shows the hinge


def project(states: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give (n, k, 3) points in the hand's own axes as (n, k, 2) in the view, with their (n, k) magnifications."""
    turned = (points - PALM_CENTRE) @ rotations(states).swapaxes(1, 2)
    scale = np.exp(states[:, ZOOM, None]) / np.maximum(1 - turned[..., 2] * states[:, NEARNESS, None] / 1000, 0.2)
    return turned[..., :2] * scale[..., None] + states[:, None, SHIFT], scale


def discs_of(states: np.ndarray, landmarks: np.ndarray | None = None) -> np.ndarray:
    """(n, spheres, 3): x, y and radius of the flesh in the view. Pass the states' `landmarks` if they are at hand."""
    landmarks = landmarks_of(states) if landmarks is None else landmarks
    centres, radii = flesh(landmarks, states[:, JOINTS], states[:, PERSON])
    points, scale = project(states, centres)
    return np.concatenate([points, (radii * scale)[..., None]], axis=2)


class Target:
    """An outline to fit, in its view. Edges on the wrist's cut say nothing about the hand, and are left out."""

    def __init__(self, outline: np.ndarray, wrist: np.ndarray, view: View) -> None:
        self.polygon = np.zeros((_POINTS, 2))
        _features.resample(view.from_pixels(outline), self.polygon)
        real = self.polygon[:, 1] > view.from_pixels(wrist)[1] + 2
        self.real, self.points = real.view(np.uint8), self.polygon[real]
        self.n_residuals = len(self.points) + len(SPHERE_NAMES) - ARM_SPHERES

    def residuals(self, discs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Gaps from the outline to the hand, then from the hand to the outline; and their Jacobian by the discs."""
        residuals = np.empty(self.n_residuals)
        by_discs = np.zeros((len(residuals), *discs.shape))
        self._measure(discs, residuals, by_discs)
        return residuals, by_discs.reshape(len(residuals), -1)

    def costs(self, hands: np.ndarray) -> np.ndarray:
        """The mean robust cost of each hand's residuals, from (n, spheres, 3) discs: 0 for a perfect match."""
        residuals = np.empty((len(hands), self.n_residuals))
        for discs, row in zip(hands, residuals, strict=True):
            self._measure(discs, row, None)
        return np.log1p((residuals / _NOISE) ** 2).mean(axis=1)

    def _measure(self, discs: np.ndarray, residuals: np.ndarray, by_discs: np.ndarray | None) -> None:
        _matching.measure(discs, CONES, ARM_SPHERES, self.points, self.polygon, self.real, residuals, by_discs)

    def fit(self, guess: np.ndarray, root: np.ndarray, steps: int) -> np.ndarray:
        """Move a state on to the outline by Gauss-Newton steps.

        The outline leaves much open, so the state is held near `guess`, whose errors have covariance `root @ root.T`.
        """
        # The unknowns are `moved`, in units of those errors. The discs' derivatives by them are finite differences.
        probes = np.vstack([np.zeros(STATE_SIZE), _STEP * root.T])
        # An outline far from the hand may be clutter. But a finger far outside the outline is in the wrong place.
        is_robust = np.arange(self.n_residuals) < len(self.points)
        moved, state = np.zeros(root.shape[1]), guess
        for _ in range(steps):
            discs = discs_of(state + probes)
            residuals, by_discs = self.residuals(discs[0])
            discs_by_step = (discs[1:] - discs[0]).reshape(len(moved), -1).T / _STEP
            jacobian = product(by_discs.astype(np.float32), discs_by_step.astype(np.float32)).astype(float)
            # Cauchy's loss, by reweighted least squares; the identity is the prior.
            weighted = jacobian.T * (_RESIDUAL_WEIGHT / (_NOISE**2 + is_robust * residuals**2))
            moved -= np.linalg.solve(weighted @ jacobian + np.eye(len(moved)), weighted @ residuals + moved)
            state = guess + root @ moved
            state[JOINTS] = state[JOINTS].clip(*JOINT_LIMITS.T)
        return state
