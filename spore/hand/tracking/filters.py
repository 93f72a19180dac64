"""Steady a hand's answers over time. All is in seconds, so any frame rate gives the same lag.

Each answer is averaged over a span that shrinks as the answer moves faster, as in Casiez and others' one-euro filter:
noise shows when a hand rests, and lag when it moves.
"""

import math
from dataclasses import replace

import numpy as np

from spore.hand.evidence import Articulation, Evidence, point_of
from spore.hand.recipes import Recipe

SMOOTHING = 0.15  # seconds
_SPEED_SPAN = 0.08  # seconds over which speed is averaged, in which noise cancels and motion adds up
# The speeds that halve the span, a second: of the angles, of a direction, and of landmarks in palm radii.
_BRISK_TURN, _BRISK_ROLL, _BRISK_MOVE = 20.0, 0.4, 0.5
_OUTLIERS = 1e-3  # the chance that the hand jumps to any orientation, and that a frame is nonsense


class Pace:
    """Says how far an average should move towards each new value."""

    def __init__(self, smoothing: float) -> None:
        self._smoothing = smoothing
        self._velocity: np.ndarray | float = 0.0

    def share(self, step: np.ndarray, seconds: float) -> np.ndarray:
        """(..., 1) shares, for (..., d) steps between two values. A step of 1 a second halves the span."""
        self._velocity = self._velocity + share_after(seconds, _SPEED_SPAN) * (step / seconds - self._velocity)
        speed = np.sqrt(np.square(self._velocity).sum(axis=-1, keepdims=True))
        return -np.expm1(-seconds / self._smoothing * (1 + speed))


class HandFilter:
    """Combines the evidence of one hand in successive frames."""

    def __init__(self, recipe: Recipe, smoothing: float) -> None:
        self._recipe, self._smoothing = recipe, smoothing
        self._turn, self._roll, self._move = (Pace(smoothing) for _ in range(3))
        self._last: tuple[float, Evidence, Evidence] | None = None  # its time, as seen, and as steadied

    def update(self, time: float, seen: Evidence) -> Evidence:
        """One frame's evidence in the light of the earlier frames."""
        steady = seen
        if self._last is not None and self._smoothing > 0:
            steady = self._steadied(max(time - self._last[0], 1e-4), seen, *self._last[1:])
        self._last = time, seen, steady
        return steady

    def _steadied(self, seconds: float, seen: Evidence, before: Evidence, old: Evidence) -> Evidence:
        share = self._turn.share(np.subtract(seen.angles, before.angles) / _BRISK_TURN, seconds).item()
        # A weighted geometric mean moves a mode between two others, where a plain mean would keep both.
        floor = np.float32(_OUTLIERS / seen.density.size)
        density = np.exp((1 - share) * np.log(old.density + floor) + share * np.log(seen.density + floor))
        density /= density.sum()
        along = _towards(old.along, seen.along, self._roll.share((seen.along - before.along) / _BRISK_ROLL, seconds))
        proba = (
            None if seen.proba is None else _towards(old.proba, seen.proba, share_after(seconds, self._smoothing / 3))
        )

        joints = seen.articulation
        if joints is not None and before.articulation is not None and old.articulation is not None:
            last, brisk = old.articulation, _BRISK_MOVE * seen.silhouette.radius
            shares = self._move.share((joints.landmarks - before.articulation.landmarks) / brisk, seconds)
            most = shares.max()  # the joints follow the quickest landmark
            joints = Articulation(
                _towards(last.joints, joints.joints, most),
                _towards(last.landmarks, joints.landmarks, shares),
                _towards(last.shape, joints.shape, most),
                joints.reliability,
            )
        angles = point_of(self._recipe, density)
        return replace(seen, density=density, angles=angles, along=along, proba=proba, articulation=joints)


def share_after(seconds: float, span: float) -> float:
    """How far an average over `span` seconds moves towards a value that comes `seconds` after the last."""
    return -math.expm1(-seconds / span)


def _towards(old: np.ndarray | None, new: np.ndarray, share: np.ndarray | float) -> np.ndarray:
    return new if old is None else old + share * (new - old)
