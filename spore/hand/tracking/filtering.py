"""A Bayes filter over the grid of orientations, so that jitter and mirror flips die out."""

from collections.abc import Callable

import cv2
import numpy as np

from spore.forests import Grid

Angles = tuple[float, float]

# The motion model, in degrees a frame: the deviation of a turn while the hand rests, and at most.
_RESTING_TURN, _FASTEST_TURN = 1.6, 12.0
# A hand is turning when its frames' own answers stay on one side of the filter's. That lead is a running mean, to
# which one frame adds little, however wild it is.
_LEAD_RATE = 0.2
_WILDEST_LEAD, _IDLE_LEAD = 12.0, 2.5  # degrees
_TURN_PER_LEAD = 2.0
_OUTLIERS = 1e-3  # the chance that the hand jumps to anywhere, and that a frame is nonsense


class OrientationFilter:
    """Combines the posteriors of one hand in successive frames.

    Parameters
    ----------
    grid : Grid
        Of azimuth and elevation in degrees.
    point : function
        From a density on the grid to its azimuth and elevation.
    """

    def __init__(self, grid: Grid, point: Callable[[np.ndarray], Angles]) -> None:
        self._cell = grid.step.tolist()
        self._point = point
        self._belief: np.ndarray | None = None
        self._angles = self._lead = 0j

    def update(self, posterior: np.ndarray, angles: Angles) -> tuple[np.ndarray, Angles]:
        """Take a frame's own float32 posterior and answer, and return those in the light of the earlier frames."""
        if self._belief is not None:
            turn = self._turn(complex(*angles))
            floor = _OUTLIERS / posterior.size
            belief = cv2.GaussianBlur(self._belief, (0, 0), sigmaX=turn / self._cell[1], sigmaY=turn / self._cell[0])
            # Neighbouring frames make the same mistakes, so each counts as a quarter of an observation.
            posterior = (belief + floor) * np.sqrt(np.sqrt(posterior + floor))
            posterior /= posterior.sum()
            angles = self._point(posterior)
        self._belief, self._angles = posterior.copy(), complex(*angles)
        return posterior, angles

    def _turn(self, observed: complex) -> float:
        lead = observed - self._angles
        lead *= _WILDEST_LEAD / max(abs(lead), _WILDEST_LEAD)
        self._lead += _LEAD_RATE * (lead - self._lead)
        return min(_RESTING_TURN + _TURN_PER_LEAD * max(abs(self._lead) - _IDLE_LEAD, 0), _FASTEST_TURN)
