"""What the networks predict of a hand's tilt, and the forest that makes a posterior of it."""

from __future__ import annotations

from typing import Any

import numpy as np

from spore.forests import DensityForest, Grid

ANGLE_UNIT = 25.0  # degrees: what the networks see as 1
TILT_TARGETS = 5

_CELLS = 56  # along each axis of the grid


def tilt_targets(angles: np.ndarray) -> np.ndarray:
    """What the networks predict, (n, TILT_TARGETS): the angles, then the tilt's size and line.

    A tilt and its opposite cast nearly the same silhouette. Where they cannot be told apart, the predicted angles
    shrink towards 0, but the size and the line, which both share, still say where the two modes are.
    """
    tilt = angles @ [1, 1j] / ANGLE_UNIT
    line = tilt**2 / (2 * abs(tilt) + 1e-9)
    return np.column_stack([tilt.real, tilt.imag, abs(tilt), line.real, line.imag])


def tilt_cues(projected: np.ndarray) -> np.ndarray:
    """What the forest splits on: the predicted `tilt_targets`, and by how much the angles have shrunk."""
    cues = np.empty((len(projected), TILT_TARGETS + 1), np.float32)
    cues[:, :-1] = projected[:, :TILT_TARGETS]
    cues[:, -1] = projected[:, 2] - np.hypot(projected[:, 0], projected[:, 1])
    return cues


def tilt_forest(angles: np.ndarray, **parameters: Any) -> DensityForest:
    """An unfitted forest whose grid holds these angles at any roll, with room for a line of sight off the axis."""
    reach = min(float(np.hypot(*angles.T).max()) + 20, 90)
    forest = DensityForest(
        50,
        criterion="variance",
        min_samples_leaf=max(2, round(len(angles) ** 0.5 / 4)),
        max_features=0.5,
        max_bins=255,
        grid=Grid(-reach, reach, (_CELLS, _CELLS)),
        bandwidth=2 * reach / _CELLS,
        snap=True,
    )
    return forest.set_params(**parameters)
