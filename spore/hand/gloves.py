"""Read recordings of joint angles, from a data glove or from any other source."""

import os
from dataclasses import dataclass

import numpy as np

from spore.hand.anatomy import ARCH, FLEXIONS, JOINT_LIMITS, JOINT_NAMES, SPREADS, THUMB, WRIST
from spore.hand.io.tables import Table, read_table

_SENSORS = tuple(f"s{number:02d}" for number in range(1, 23))
_POSE_COLUMNS = ("pose", "output")
_LEAST_TRAVEL = 30.0  # degrees, of the median finger joint
# What the ends of each sensor's travel mean, in the order of JOINT_NAMES, without the wrist.
_TRAVEL = np.array(
    [(5, 90), (28, 52), (0, 60), (-15, 75), *[(-8, 88), (-3, 105), (0, 65)] * 4, (-2, 34), (0, 24), (0, 30), (0, 20)]
)


@dataclass(frozen=True, eq=False)
class Recording:
    """The readings of a glove.

    Attributes
    ----------
    joints : (n, 22) array
        Degrees, in the order of `JOINT_NAMES`.
    poses : (n,) str array or None
        Each reading's pose, if the file names it.
    """

    joints: np.ndarray
    poses: np.ndarray | None


def read_glove(path: str | os.PathLike[str]) -> Recording:
    """Read a CSV file of joint angles.

    Columns named as in `JOINT_NAMES` hold degrees, and are taken as they are. Columns `S01` to `S22` hold a
    CyberGlove's radians with flexion negative: four sensors a digit from the thumb, then the palm's arch and the wrist.
    Those are calibrated by their own travel, so the recording must go from an open hand to a fist.

    Parameters
    ----------
    path : path
        The file. It may also have a `pose` or an `output` column.

    Returns
    -------
    recording : Recording
        Its `joints` are within `JOINT_LIMITS`, and can be given to `joint_scenes`.
    """
    table = read_table(path)
    joints = _calibrated(table) if _SENSORS[0] in table.header else _named_angles(table)
    poses = next((np.array(table.text(name)) for name in _POSE_COLUMNS if name in table), None)
    return Recording(joints.clip(*JOINT_LIMITS.T), poses)


def _named_angles(table: Table) -> np.ndarray:
    degrees = table.numbers(JOINT_NAMES)
    if (wild := np.abs(degrees).max(axis=1) > 180).any():
        raise table.error(int(wild.argmax()), "a joint bends past 180 degrees; if this row is a total, remove it")
    if 0 < np.abs(degrees).max() <= np.pi:
        raise ValueError(
            f"{table.path}: no joint bends past {np.pi:.2f}; if these are radians, convert them to degrees"
        )
    return degrees


def _calibrated(table: Table) -> np.ndarray:
    radians = table.numbers(_SENSORS)
    if (wild := np.abs(radians).max(axis=1) > 2 * np.pi).any():
        raise table.error(int(wild.argmax()), "a sensor reads more than a full turn; S01 to S22 must be radians")
    readings = -np.degrees(radians)
    fingers = readings[:, 4:20].reshape(-1, 4, 4)
    raw = np.zeros((len(table), 22))
    raw[:, THUMB] = readings[:, [0, 3, 1, 2]]
    raw[:, FLEXIONS] = fingers[..., :3].reshape(-1, 12)
    raw[:, SPREADS] = -np.diff(fingers[..., 3], axis=1)
    raw[:, ARCH], raw[:, WRIST.start] = readings[:, 20:].T

    digits = raw[:, : WRIST.start]
    low, high = np.quantile(digits, [0.02, 0.98], axis=0)
    if np.median((high - low)[FLEXIONS]) < _LEAST_TRAVEL:
        raise ValueError(f"{table.path}: the fingers hardly move; record an open hand and a fist too, to calibrate")
    if np.median((high + low)[FLEXIONS]) < 0:
        raise ValueError(
            f"{table.path}: its fingers read mostly above 0, but flexion must be negative; negate S01 to S22"
        )
    digits[:] = _TRAVEL[:, 0] + (digits - low) / np.maximum(high - low, 1) * np.ptp(_TRAVEL, axis=1)
    # A bent finger pulls on the sensor beside it, which then reads a spread that is not there.
    knuckles = raw[:, FLEXIONS][:, ::3]
    raw[:, SPREADS] *= 1 - np.maximum(knuckles[:, :-1], knuckles[:, 1:]).clip(0, 70) / 70
    return raw
