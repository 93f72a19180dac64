"""The flesh on the skeleton: spheres, and the round cones that join them in pairs."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from spore.hand.anatomy import FINGERS, LANDMARK_NAMES, TRAITS, WRIST


class _Sphere(NamedTuple):
    """A sphere that sits `share` of the way from one landmark to another, moved by `offset` in the hand's axes."""

    start: str
    end: str
    share: float
    radius: float
    girth: str
    offset: tuple[float, float, float] = (0, 0, 0)


def _at(landmark: str, radius: float, girth: str, offset: tuple[float, float, float] = (0, 0, 0)) -> _Sphere:
    return _Sphere(landmark, landmark, 0, radius, girth, offset)


_FINGER_RADII = {  # at the knuckle, the two joints and the tip
    "index": (12.0, 9.8, 8.4, 7.2),
    "middle": (12.0, 9.9, 8.5, 7.4),
    "ring": (11.5, 9.3, 8.0, 7.0),
    "little": (10.8, 8.3, 7.3, 6.3),
}
_SPHERES = {
    # The wrist is oval: three spheres side by side. `flesh` moves their copies up the forearm.
    **{
        f"{level}_{side}": _at("wrist", radius + extra, girth, (x * reach - 2, 0, 0))
        for level, radius, reach, girth in (
            ("wrist", 18.5, 10.5, "wrist_girth"),
            ("cuff", 18.5, 9.5, "wrist_girth"),
            ("belly", 33, 8, "arm_girth"),
            ("elbow", 35, 5, "arm_girth"),
        )
        for side, x, extra in (("radial", 1, 0), ("centre", 0, 1), ("ulnar", -1, 0))
    },
    "heel": _Sphere("wrist", "little_mcp", 0.3, 17, "mound_girth", (-11, 0, 4)),
    "hypothenar": _Sphere("wrist", "little_mcp", 0.62, 14.5, "mound_girth", (-10, 0, 3)),
    "carpus": _Sphere("wrist", "middle_mcp", 0.2, 17, "palm_girth", (-2, 0, 0)),
    "thenar": _Sphere("thumb_cmc", "thumb_mcp", 0.35, 18, "mound_girth", (-2.5, 0, 4)),
    "thumb_cmc": _at("thumb_cmc", 16, "mound_girth", (-2, 0, -1)),
    "thumb_mcp": _at("thumb_mcp", 13.5, "thumb_girth"),
    "thumb_shaft": _Sphere("thumb_mcp", "thumb_ip", 0.55, 10.5, "thumb_girth"),
    "thumb_ip": _at("thumb_ip", 10.6, "thumb_girth"),
    "thumb_tip": _Sphere("thumb_ip", "thumb_tip", 0.7, 8.7, "thumb_girth"),
    "thumb_web": _Sphere("thumb_mcp", "thumb_ip", 0.35, 7, "thumb_girth"),
    "index_web": _Sphere("wrist", "index_mcp", 0.9, 10, "palm_girth", (1, 0, 2)),
    "first_web": _Sphere("thumb_mcp", "index_mcp", 0.5, 8, "palm_girth"),
    "hollow": _Sphere("thumb_cmc", "index_mcp", 0.45, 13.5, "palm_girth"),
}
for _finger, (_knuckle, _pip, _dip, _tip) in _FINGER_RADII.items():
    _SPHERES |= {
        f"{_finger}_mcp": _at(f"{_finger}_mcp", _knuckle, "palm_girth", (0, 0, 1)),
        f"{_finger}_root": _Sphere(f"{_finger}_mcp", f"{_finger}_pip", 0.45, _pip + 0.1, "finger_girth"),
        f"{_finger}_pip": _at(f"{_finger}_pip", _pip, "finger_girth"),
        f"{_finger}_dip": _at(f"{_finger}_dip", _dip, "finger_girth"),
        f"{_finger}_tip": _Sphere(f"{_finger}_dip", f"{_finger}_tip", 0.69, _tip, "finger_girth"),
        f"{_finger}_fold": _Sphere(f"{_finger}_mcp", f"{_finger}_pip", 0.3, 6, "finger_girth", (0, 0, 3)),
    }

_ARM = [[f"{level}_{side}" for level in ("wrist", "cuff", "belly", "elbow")] for side in ("radial", "centre", "ulnar")]
_PALM = [
    ["wrist_ulnar", "heel", "hypothenar", "little_mcp"],
    ["wrist_radial", "thumb_cmc", "thumb_mcp", "thumb_shaft"],
    ["wrist_centre", "carpus", "thenar", "thumb_mcp", "hollow"],
    ["thumb_cmc", "hollow", "index_mcp", "carpus", "middle_mcp"],
    ["heel", "ring_mcp", "carpus"],
    ["thumb_web", "first_web", "index_web"],
    ["thenar", "first_web"],
    [f"{finger}_mcp" for finger in FINGERS],
    [f"{finger}_fold" for finger in FINGERS],
    *([f"{finger}_mcp", f"{finger}_root"] for finger in FINGERS),
]
_DIGITS = [
    ["thumb_shaft", "thumb_ip", "thumb_tip"],
    *([f"{finger}_{part}" for part in ("root", "pip", "dip", "tip")] for finger in FINGERS),
]

SPHERE_NAMES = tuple(_SPHERES)
CONES = np.array(
    [[SPHERE_NAMES.index(name) for name in pair] for chain in _ARM + _PALM + _DIGITS for pair in pairwise(chain)],
    np.intc,
)
ARM_CONES = sum(len(chain) - 1 for chain in _ARM)  # the first ones: a sleeve hides them
PALM_CONES = sum(len(chain) - 1 for chain in _ARM + _PALM)  # up to here they melt into one body
ARM_LENGTH = 250.0
_UP_THE_ARM = np.repeat([0, 28, 170, ARM_LENGTH], 3)
ARM_SPHERES = len(_UP_THE_ARM)

_ONE_HOT = dict(zip(LANDMARK_NAMES, np.eye(21), strict=True))
_BLEND = np.array(
    [(1 - share) * _ONE_HOT[start] + share * _ONE_HOT[end] for start, end, share, *_ in _SPHERES.values()]
)
_OFFSETS = np.array([sphere.offset for sphere in _SPHERES.values()], float)
_RADII = np.array([sphere.radius for sphere in _SPHERES.values()], float)
_GIRTHS = np.array([TRAITS[sphere.girth] for sphere in _SPHERES.values()])
_TAPERED = np.array([name.endswith("_tip") + 0.5 * name.endswith("_dip") for name in _SPHERES])
_FOLDS = [SPHERE_NAMES.index(f"{finger}_fold") for finger in FINGERS]
_FIRST_WEB, _HOLLOW = SPHERE_NAMES.index("first_web"), SPHERE_NAMES.index("hollow")


def flesh(landmarks: np.ndarray, joints: np.ndarray, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Put flesh on skeletons.

    Parameters
    ----------
    landmarks : (n, 21, 3) array
        From `skeleton`.
    joints : (n, 22) array
        Degrees; the wrist's two angles place the forearm.
    people : (n, len(TRAITS)) or (1, len(TRAITS)) array

    Returns
    -------
    centres : (n, spheres, 3) array
        Millimetres in the hand's own axes. `CONES` joins them.
    radii : (len(people), spheres) array
    """
    girths = people[:, _GIRTHS]
    centres = _BLEND @ landmarks + _OFFSETS * girths[..., None]
    centres[:, :ARM_SPHERES] += _UP_THE_ARM[:, None] * forearm_direction(joints)[:, None]
    web = people[:, TRAITS["web"], None] - 1
    centres[:, _FOLDS] += 0.5 * web[..., None] * (landmarks[:, 6::4] - landmarks[:, 5::4])
    centres[:, _FIRST_WEB] += (0.2 - 1.8 * web) * (centres[:, _HOLLOW] - centres[:, _FIRST_WEB])
    return centres, _RADII * girths * people[:, [TRAITS["finger_taper"]]] ** _TAPERED


def forearm_direction(joints: np.ndarray) -> np.ndarray:
    """The (n, 3) unit vectors from the wrist to the elbow, in the hand's own axes."""
    flexion, deviation = np.radians(joints[:, WRIST]).T
    return np.stack([np.sin(deviation) * np.cos(flexion), -np.cos(deviation) * np.cos(flexion), np.sin(flexion)], 1)
