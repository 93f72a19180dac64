"""Named hand poses, and a generator of plausible ones with joint limits and coupled joints.

A model of your own needs no entry here: `HandEstimator.fit` learns any sign from about ten photos of it.

A new row at the end of `_POSES` makes a pose that `Scenes.of` and `spore render --poses` can draw. It also joins the
default draw of `training_scenes`, which changes every seeded set. The shipped model names it only once its networks and
forests are rebuilt, as training/README.md describes.
"""

from collections.abc import Sequence

import numpy as np

from spore.hand.anatomy import ARCH, FLEXIONS, JOINT_LIMITS, SPREADS, THUMB, WRIST

# A finger's flexions in degrees: at the knuckle (MCP), the middle joint (PIP) and the last (DIP).
_UP = (2, 3, 2)
_DOWN = (84, 100, 55)  # into the palm
_HELD = (68, 96, 45)  # down, but less far, as beside a raised finger
_TO_THUMB = (48, 60, 36)
_CURVED = (22, 42, 25)
_HOOKED = (0, 75, 55)

# The thumb's opposition, abduction and two flexions, in degrees. `anatomy` has their meanings and limits.
_OUT = (12, 46, 10, -4)
_WIDE = (8, 54, 2, -14)
_BESIDE = (28, 24, 22, -2)  # along the index finger
_ACROSS = (70, 42, 45, 42)  # a fist
_OVER = (78, 38, 38, 25)  # holding the folded fingers down
_PINCHING = (68, 42, 12, 28)

# The thumb; the index, middle, ring and little fingers; the three spreads between those; and the palm's arch.
_POSES = {
    "open": (_OUT, _UP, _UP, _UP, _UP, (15, 12, 19), 3),
    "flat": (_BESIDE, _UP, _UP, _UP, _UP, (0, 0, 0), 4),
    "flat_thumb_out": (_WIDE, _UP, _UP, _UP, _UP, (0, 0, 0), 3),
    "v": (_OVER, _UP, _UP, _HELD, _HELD, (26, 2, 0), 16),
    "point": (_OVER, _UP, _HELD, _DOWN, _DOWN, (5, 0, 0), 14),
    "thumb_up": (_WIDE, _DOWN, _DOWN, _DOWN, _DOWN, (0, 0, 0), 12),
    "fist": (_ACROSS, _DOWN, _DOWN, _DOWN, _DOWN, (0, 0, 0), 15),
    "three": (_OVER, _UP, _UP, _UP, _HELD, (18, 15, 0), 18),
    "four": ((82, 24, 50, 45), _UP, _UP, _UP, _UP, (13, 11, 17), 8),
    "l": (_WIDE, _UP, _HELD, _DOWN, _DOWN, (5, 0, 0), 10),
    "thumb_and_v": (_WIDE, _UP, _UP, _HELD, _HELD, (22, 2, 0), 10),
    "ok": (_PINCHING, _TO_THUMB, (14, 12, 6), _UP, _UP, (8, 13, 18), 6),
    "little": (_ACROSS, _DOWN, _DOWN, _HELD, _UP, (0, 0, 14), 8),
    "call": (_WIDE, _DOWN, _DOWN, _HELD, _UP, (0, 2, 28), 6),
    "horns": (_OVER, _UP, _HELD, _HELD, _UP, (8, 0, 14), 10),
    "love": (_WIDE, _UP, _HELD, _HELD, _UP, (8, 0, 16), 6),
    "cup": ((68, 50, 8, 16), _CURVED, _CURVED, _CURVED, _CURVED, (2, 1, 2), 14),
    "claw": ((35, 50, 20, 45), _HOOKED, _HOOKED, _HOOKED, _HOOKED, (12, 9, 13), 8),
}
POSES = {name: np.hstack([*parts, 0, 0]).astype(float) for name, parts in _POSES.items()}  # with a straight wrist
PLANAR_POSES = ("open", "flat", "flat_thumb_out", "v")  # the four of the SPORE paper
FREE_POSE = "other"


def sample_joints(poses: Sequence[str] | np.ndarray, rng: np.random.Generator, looseness: float = 1.0) -> np.ndarray:
    """Draw joint angles for each named pose, as different people would hold it.

    Parameters
    ----------
    poses : n names
        Keys of `POSES`, or "other" for any plausible hand.
    rng : numpy.random.Generator
        The source of the variation.
    looseness : float
        Multiplies how far a hand strays from its pose, and how far its wrist bends.

    Returns
    -------
    joints : (n, 22) array
        Degrees, within `JOINT_LIMITS`.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.poses import sample_joints
    >>> sample_joints(["fist", "other"], np.random.default_rng(0)).shape
    (2, 22)
    """
    names, rows = np.unique(poses, return_inverse=True)
    if unknown := set(names.tolist()) - {*POSES, FREE_POSE}:
        raise ValueError(f"unknown pose {min(unknown)!r}: choose from {', '.join([*POSES, FREE_POSE])}")
    joints = np.array([POSES.get(name, POSES["open"]) for name in names])[rows]
    free = names[rows] == FREE_POSE
    joints[free] = _free_joints(int(free.sum()), rng)
    return (joints + looseness * _deviations(joints, rng)).clip(*JOINT_LIMITS.T)


def _free_joints(n: int, rng: np.random.Generator) -> np.ndarray:
    """Hands with some fingers up and the rest down, hands that close as a whole, and all that lies between."""
    counting = (rng.random((n, 4)) < 0.5) * rng.uniform(0.65, 1, (n, 1))
    closing = rng.random((n, 1)) ** 1.5 + rng.normal(0, 0.08, (n, 1)) * np.arange(-1.5, 2)
    share = rng.beta(0.35, 0.35, (n, 1))
    curl = (share * counting + (1 - share) * closing).clip(0, 1)
    # The knuckle may lead, as in a pinch, or lag, as in a claw.
    lead = (rng.normal(0, 0.5, (n, 1)) + rng.normal(0, 0.2, (n, 4))) * np.sqrt(curl) * (1.25 - curl)
    mcp, pip = 80 * (curl + lead).clip(-0.1, 1.1), 102 * (curl - 0.6 * lead).clip(0, 1.05)
    # Tendons tie the ring finger's knuckle to its neighbours', and each last joint to the one before it.
    mcp[:, 2] += 0.2 * (mcp[:, [1, 3]].mean(axis=1) - mcp[:, 2])
    dip = pip * rng.uniform(0.4, 0.7, (n, 1))

    joints = np.zeros((n, 22))
    joints[:, FLEXIONS] = np.stack([mcp, pip, dip], axis=2).reshape(n, 12)
    slack = 1 - np.minimum(mcp[:, :-1], mcp[:, 1:]).clip(0, 70) / 70  # two bent knuckles cannot spread
    joints[:, SPREADS] = slack * rng.random((n, 1)) * rng.uniform(0.5, 1.2, (n, 3)) * [28, 20, 30]
    thumbs = np.array([_OUT, _WIDE, _BESIDE, _ACROSS, _OVER, _PINCHING])[rng.integers(6, size=(2, n))]
    joints[:, THUMB] = thumbs[0] + rng.uniform(0, 0.5, (n, 1)) * (thumbs[1] - thumbs[0])
    joints[:, ARCH] = 2 + 7 * curl[:, 2:].mean(axis=1) + 0.11 * joints[:, 0]
    return joints


def _deviations(joints: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """How each hand strays from its pose: mostly all fingers together, and a little each by itself."""
    n = len(joints)
    stray = np.empty((n, 22))
    stray[:, THUMB] = rng.normal(0, [11, 6.5, 10, 14], (n, 4))
    relaxed = rng.normal(0, 1, (n, 1, 1)) * [4, 5, 3] + rng.normal(0, [5, 2, 2], (n, 1, 3))
    bent = 1 + joints[:, FLEXIONS] / 80
    stray[:, FLEXIONS] = (relaxed + rng.normal(0, [3.5, 2.5, 2], (n, 4, 3))).reshape(n, 12) * bent
    apart = joints[:, SPREADS]
    stray[:, SPREADS] = apart * rng.normal(0, 0.22, (n, 1)) + (1.2 + 0.1 * apart) * rng.normal(0, 1, (n, 3))
    stray[:, ARCH] = rng.normal(0, 3, n)
    stray[:, WRIST] = rng.normal([-12, -2], [20, 10], (n, 2))
    return stray
