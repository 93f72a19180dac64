"""A Bayes filter over the grid of orientations, so that jitter and mirror flips die out."""

import math

import cv2
import numpy as np

from spore.forest import Grid

TUNE = dict(drift=0.5, gain=30.0, temper=0.5, jump=1e-3, ema=0.4, floor=0.02)


class OrientationFilter:
    """Combines one hand's posteriors from frame to frame."""

    def __init__(self, grid: Grid) -> None:
        self._step = grid.step.tolist()
        self._belief: np.ndarray | None = None

    def update(self, posterior: np.ndarray, turn: float) -> np.ndarray:
        """The belief after a frame with this posterior, in which the hand may have turned by about `turn` degrees."""
        evidence = np.sqrt(posterior) + TUNE["floor"] / math.sqrt(posterior.size)
        if self._belief is None:
            self._belief = posterior
            return posterior
        belief = cv2.GaussianBlur(self._belief, (0, 0), sigmaX=turn / self._step[1], sigmaY=turn / self._step[0])
        belief += TUNE["jump"] / belief.size
        belief *= evidence
        belief /= belief.sum()
        self._belief = belief
        return belief
