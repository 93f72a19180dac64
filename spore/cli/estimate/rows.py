"""Print one row a hand, as CSV or as JSON Lines."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from spore.hand.anatomy import JOINT_NAMES, LANDMARK_NAMES
from spore.hand.hand import Hand
from spore.hand.io.tables import write_rows

Row = dict[str, Any]

FIELDS = (
    *("source", "frame", "hand", "azimuth", "elevation", "roll", "pose"),
    *("pose_probability", "spread", "reliable", "thumb", "time"),
)
BOX_COLUMNS = ("x", "y", "width", "height")
SIDE_FIELDS = ("handedness", "back")
JOINT_COLUMNS = (
    "joint_reliability",
    *JOINT_NAMES,
    *(f"{name}_{axis}" for name in LANDMARK_NAMES for axis in "xy"),
    *(f"{name}_3d_{axis}" for name in LANDMARK_NAMES for axis in "xyz"),
)


class RowFormat:
    """What a row holds: `FIELDS`, the box, the side, any joints and the doubt; in JSON, also what is nested."""

    def __init__(self, as_json: bool, joints: bool) -> None:
        self.as_json = as_json
        self.joints = joints
        # It waits for the first source that can be read, so that a plain mistake prints only its message.
        self.unprinted_header = [(*FIELDS, *BOX_COLUMNS, *SIDE_FIELDS, *(JOINT_COLUMNS if joints else ()), "doubt")]

    def rows(self, source: str, frame: int, time: float | None, hands: Iterable[Hand]) -> list[Row]:
        """Return a frame's hands as plain values."""
        return [self._row(source, frame, time, place, hand) for place, hand in enumerate(hands)]

    def print(self, rows: Iterable[Row]) -> None:
        """Print rows, and flush them, so that a program at the other end of a pipe has each frame at once."""
        if self.as_json:
            sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
        else:
            write_rows(sys.stdout, [*self.unprinted_header, *map(self._cells, rows)])
            self.unprinted_header = []
        sys.stdout.flush()

    def _row(self, source: str, frame: int, time: float | None, place: int, hand: Hand) -> Row:
        row: Row = {
            "source": source,
            "frame": frame,
            "hand": place if hand.id is None else hand.id,
            "azimuth": _rounded(hand.azimuth),
            "elevation": _rounded(hand.elevation),
            "roll": _rounded(hand.roll),
            "pose": hand.pose,
            "pose_probability": _rounded(max(hand.pose_probabilities.values(), default=None), 3),
            "spread": _rounded(hand.spread),
            "reliable": bool(hand.reliable),
            "thumb": hand.thumb,
            "time": _rounded(time, 3),
            "box": [int(value) for value in hand.box],
            "handedness": hand.handedness,
            "back": hand.back,
            "doubt": hand.doubt,
        }
        if self.as_json:
            row["centre"] = _rounded(hand.centre)
            row["normal"] = _rounded(hand.normal, 4)
            row["quaternion"] = _rounded(hand.quaternion, 4)
            row["alternative"] = hand.alternative and _rounded(asdict(hand.alternative))
            row["pose_probabilities"] = _rounded(hand.pose_probabilities, 3)
        if self.joints:
            for name in ("joint_reliability", "joints", "landmarks", "landmarks_3d"):
                row[name] = _rounded(getattr(hand, name))
        return row

    def _cells(self, row: Row) -> list[Any]:
        cells = [row[name] for name in FIELDS] + row["box"] + [row[name] for name in SIDE_FIELDS]
        if self.joints:
            cells += [row["joint_reliability"]] + [row["joints"][name] for name in JOINT_NAMES]
            cells += [value for point in row["landmarks"] + row["landmarks_3d"] for value in point]
        return [str(cell).lower() if isinstance(cell, bool) else cell for cell in (*cells, row["doubt"])]


def _rounded(value: Any, digits: int = 2) -> Any:
    """Round a number, or those in a dict or an array, to what JSON can hold."""
    if isinstance(value, dict):
        return {name: _rounded(item, digits) for name, item in value.items()}
    if isinstance(value, Iterable):
        return [_rounded(item, digits) for item in value]
    return None if value is None else round(float(value), digits) + 0.0  # not -0.0
