"""Each bone's frame, and the chart: a hand laid flat, on which the skin's markings are drawn.

Bone 0 is the forearm, and bone i ends at landmark i. A frame is a 4 x 4 matrix from a bone's own coordinates: x across
it and z towards its pad in millimetres, and y along it from 0 to 1.
"""

import numpy as np

from spore.hand.anatomy import AVERAGE_PERSON, digit_axes, skeleton
from spore.hand.geometry import cross
from spore.hand.poses import POSES
from spore.hand.rendering.flesh import forearm_direction

STARTS = np.array([0, *(0 if end % 4 == 1 else end - 1 for end in range(1, 21))])  # each bone's first landmark
_FOREARM_UNIT = 100.0  # millimetres


def frames_through(landmarks: np.ndarray, forearm: np.ndarray, across: np.ndarray) -> np.ndarray:
    """(n, 21, 4, 4) frames from (n, 21, 3) landmarks, the (n, 3) way to the elbow, and each bone's rough x axis."""
    along = landmarks - landmarks[:, STARTS]
    along[:, 0] = -_FOREARM_UNIT * forearm
    pad = cross(across, along)
    across = cross(along, pad)
    frames = np.zeros((*along.shape[:2], 4, 4))
    frames[..., :3, 0] = across / np.linalg.norm(across, axis=-1, keepdims=True)
    frames[..., :3, 1] = along
    frames[..., :3, 2] = pad / np.linalg.norm(pad, axis=-1, keepdims=True)
    frames[..., :3, 3], frames[..., 3, 3] = landmarks[:, STARTS], 1
    return frames


def bone_frames(landmarks: np.ndarray, joints: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The (n, 21, 4, 4) frames of posed skeletons, in the hand's own axes."""
    across = np.zeros_like(landmarks)
    across[:, 1:] = cross(*digit_axes(joints, people)).repeat(4, axis=1)
    across[:, STARTS == 0] = 1, 0, 0
    return frames_through(landmarks, forearm_direction(joints), across)


CHART = skeleton(POSES["open"][None], AVERAGE_PERSON)[0] * (1, 1, 0)
CHART_FRAMES = frames_through(CHART[None], np.array([[0.0, -1, 0]]), np.broadcast_to([1.0, 0, 0], (1, 21, 3)))[0]
