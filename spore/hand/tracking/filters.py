"""Smooth a hand's answers over time. All is in seconds, so any frame rate gives the same lag.

Each answer is averaged over a span that shrinks as the answer moves faster, as in Casiez and others' one-euro filter:
noise shows when a hand rests, and lag when it moves.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from spore.hand.observation import Articulation, Observation, point_of
from spore.hand.recipes import Recipe

SMOOTHING = 0.15  # seconds
_SPEED_SPAN = 0.08  # seconds over which speed is averaged, in which noise cancels and motion adds up
# The speeds that halve the span, a second: of the angles in degrees, of a direction, and of landmarks in palm radii.
_FAST_TURN, _FAST_ROLL, _FAST_MOVE = 20.0, 0.4, 0.5
_OUTLIERS = 1e-3  # the chance that the hand jumps to any orientation, and that a frame is nonsense


class HandFilter:
    """Smooths the observations of one hand in successive frames."""

    def __init__(self, recipe: Recipe, smoothing: float) -> None:
        self._recipe, self._smoothing = recipe, smoothing
        self._velocities: np.ndarray | float = 0.0
        self._last: tuple[float, Observation, Observation] | None = None  # its time, as seen, and as smoothed

    def update(self, time: float, seen: Observation) -> Observation:
        """One frame's observation in the light of the earlier frames."""
        smoothed = seen
        if self._last is not None and self._smoothing > 0:
            last_time, last_seen, last_smoothed = self._last
            seconds = max(time - last_time, 1e-4)
            smoothed = self._blend(last_smoothed, seen, self._factors(last_seen, seen, seconds), seconds)
        self._last = time, seen, smoothed
        return smoothed

    def _factors(self, before: Observation, seen: Observation, seconds: float) -> np.ndarray:
        """A smoothing factor for the angles, one for the roll, and then one for each landmark: (2 or 23, 1)."""
        steps = np.zeros((2 if seen.articulation is None else 23, 3))
        steps[0, :2] = [(new - old) / _FAST_TURN for new, old in zip(seen.angles, before.angles, strict=True)]
        steps[1] = (seen.along - before.along) / _FAST_ROLL
        if seen.articulation is not None and before.articulation is not None:
            moves = seen.articulation.landmarks - before.articulation.landmarks
            steps[2:, :2] = moves / (_FAST_MOVE * seen.silhouette.radius)
        self._velocities = _towards(self._velocities, steps / seconds, smoothing_factor(seconds, _SPEED_SPAN))
        speeds = np.hypot.reduce(self._velocities, axis=1, keepdims=True)
        return -np.expm1(-seconds / self._smoothing * (1 + speeds))

    def _blend(self, old: Observation, seen: Observation, factors: np.ndarray, seconds: float) -> Observation:
        turn, roll = factors[:2, 0].tolist()
        # A weighted geometric mean moves a mode between two others, where a plain mean would keep both.
        floor = np.float32(_OUTLIERS / seen.density.size)
        density = np.exp(_towards(np.log(old.density + floor), np.log(seen.density + floor), turn))
        density /= density.sum()
        proba, joints = seen.proba, seen.articulation
        if proba is not None:  # a third of the span, so that a new pose shows at once
            proba = _towards(old.proba, proba, smoothing_factor(seconds, self._smoothing / 3))
        if joints is not None and old.articulation is not None:
            quickest = factors[2:].max()  # the joints follow the quickest landmark
            joints = Articulation(
                _towards(old.articulation.joints, joints.joints, quickest),
                _towards(old.articulation.landmarks, joints.landmarks, factors[2:]),
                _towards(old.articulation.shape, joints.shape, quickest),
                joints.reliability,
            )
        angles, along = point_of(self._recipe, density), _towards(old.along, seen.along, roll)
        return replace(seen, density=density, angles=angles, along=along, proba=proba, articulation=joints)


def smoothing_factor(seconds: float, span: float) -> float:
    """How far an average over `span` seconds moves towards a value that comes `seconds` after the last."""
    return -math.expm1(-seconds / span)


def _towards(old: Any, new: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
    return old + factor * (new - old)
