"""The articulated hand: its joints, its proportions, and the skeleton that they give.

The hand's own axes are those of a right hand with its palm to the viewer: x towards the thumb, y from the wrist to the
middle knuckle, z out of the palm. They are fixed to the index and middle metacarpals, which do not move.
Lengths are millimetres, for an adult hand 185 mm long and 84 mm broad.
"""

import math
import operator

import cv2
import numpy as np
from numpy.typing import ArrayLike

FINGERS = ("index", "middle", "ring", "little")

# Degrees. Flexion is positive towards the palm; a spread of 0 has the two fingers touching.
_JOINT_LIMITS = {
    "thumb_opposition": (-15, 90),  # about the hand's long axis, from beside the palm to in front of it
    "thumb_abduction": (10, 70),  # of its metacarpal, away from the long axis
    "thumb_mcp": (-20, 70),
    "thumb_ip": (-35, 85),
    **{
        f"{finger}_{joint}": limits
        for finger in FINGERS
        for joint, limits in (("mcp", (-25, 95)), ("pip", (-8, 110)), ("dip", (-10, 85)))
    },
    "index_middle_spread": (-8, 40),
    "middle_ring_spread": (-4, 30),
    "ring_little_spread": (-4, 42),
    "palm_arch": (0, 30),
    "wrist_flexion": (-70, 70),
    "wrist_deviation": (-35, 25),  # positive towards the thumb
}
JOINT_NAMES = tuple(_JOINT_LIMITS)
JOINT_LIMITS = np.array(list(_JOINT_LIMITS.values()), float)
THUMB, FLEXIONS, SPREADS, ARCH, WRIST = slice(0, 4), slice(4, 16), slice(16, 19), 19, slice(20, 22)

LANDMARK_NAMES = (
    "wrist",
    *(f"thumb_{joint}" for joint in ("cmc", "mcp", "ip", "tip")),
    *(f"{finger}_{joint}" for finger in FINGERS for joint in ("mcp", "pip", "dip", "tip")),
)
BONES = (
    *((0, 1), (0, 5), (5, 9), (9, 13), (13, 17), (0, 17)),
    *((root + bone, root + bone + 1) for root in (1, 5, 9, 13, 17) for bone in range(3)),
)
_BONE_ENDS = np.array([np.eye(21)[end] - np.eye(21)[start] for start, end in BONES])
PLANE = [0, 5, 9, 13, 17]  # the wrist and the knuckles
PALM_CENTRE = np.array([-6.0, 48.0, 0.0])

# A person is one factor a trait, 1 for the average hand. These are the factors' standard deviations among adults.
_TRAIT_DEVIATIONS = {
    "palm_length": 0.045,
    "palm_width": 0.05,
    "palm_girth": 0.08,
    "mound_girth": 0.1,
    "knuckle_slope": 0.2,
    "finger_length": 0.045,
    "finger_girth": 0.08,
    "finger_taper": 0.05,
    "index_length": 0.025,
    "little_length": 0.05,
    "thumb_length": 0.05,
    "thumb_girth": 0.08,
    "thumb_height": 0.18,
    "thumb_twist": 0.3,
    "finger_drift": 1.0,
    "web": 0.14,
    "wrist_girth": 0.07,
    "arm_girth": 0.1,
}
TRAITS = {name: column for column, name in enumerate(_TRAIT_DEVIATIONS)}
AVERAGE_PERSON = np.ones((1, len(TRAITS)))

# A row a digit, from the thumb: where it starts, and its three bones, the last one up to the skin of the tip.
_ROOTS = np.array([[21, 17, 6], [23, 85, 0], [0, 87, 0], [-19.5, 81, 0], [-36.5, 71, 0]], float)
_LENGTHS = np.array([[44, 33, 29], [43, 25, 23], [47, 29, 24], [44, 27.5, 24], [35, 20, 22]], float)
# The fingers' directions when they touch, and each spread's share in them: degrees towards the thumb.
_CLOSED = np.array([-3.5, -0.5, 1.0, 2.0])
_SPREAD_SHARES = np.array([[0.7, -0.3, -0.3, -0.3], [0.4, 0.4, -0.6, -0.6], [0.1, 0.1, 0.1, -0.9]])
# A degree of arch lifts the knuckles by these millimetres, which leave the plane through them where it is ...
_ARCH_LIFT = np.array([0.11, -0.12, -0.1, 0.125])
# ... and turns the fingers about their own length by these degrees, so that they close towards each other.
_ARCH_TWIST = np.array([-0.25, 0.0, 0.3, 0.6])
HINGE = 0.75  # `skeleton` explains it
_HINGE_SHARES = np.array([0, 0, 0.5, 1])


def sample_people(n: int, rng: np.random.Generator, variety: float = 1.0) -> np.ndarray:
    """Draw the proportions of `n` people.

    Parameters
    ----------
    n : int
    rng : numpy.random.Generator
    variety : float
        Multiplies the spread among adults. Every trait stays within 2.5 of its deviations, times this.

    Returns
    -------
    (n, len(TRAITS)) array
        Factors on the average hand.
    """
    scores = rng.standard_normal((n, len(TRAITS)))
    girths = [column for name, column in TRAITS.items() if name.endswith("girth")]
    scores[:, girths] = 0.6 * scores[:, girths] + 0.8 * rng.standard_normal((n, 1))  # a stout hand is stout all over
    return people_from_scores(variety * scores.clip(-2.5, 2.5))


def people_from_scores(scores: np.ndarray) -> np.ndarray:
    """Turn (n, len(TRAITS)) standard scores into people."""
    return 1 + scores * np.array(list(_TRAIT_DEVIATIONS.values()))


def skeleton(joints: np.ndarray, people: np.ndarray = AVERAGE_PERSON, hinge: ArrayLike = HINGE) -> np.ndarray:
    """Place the 21 landmarks of each hand.

    Parameters
    ----------
    joints : (n, 22) array
        Degrees, in the order of `JOINT_NAMES`.
    people : (n, len(TRAITS)) or (1, len(TRAITS)) array
        Proportions, as `sample_people` draws them.
    hinge : float or (n,) array
        The share of the palm's arch by which the little finger's metacarpal swings forward. The ring finger's goes
        half as far, so the plane of a closing hand turns towards its thumb.

    Returns
    -------
    landmarks : (n, 21, 3) array
        Millimetres in the hand's own axes, in MediaPipe's order.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.anatomy import LANDMARK_NAMES, skeleton
    >>> round(skeleton(np.zeros((1, 22)))[0, LANDMARK_NAMES.index("middle_tip"), 1])
    187
    """
    n = len(joints)
    roots, lengths = _digits(people)
    along, inwards = digit_axes(joints, people)
    bends = np.zeros((n, 5, 3))
    bends[:, 0, 1:] = joints[:, 2:4]
    bends[:, 1:] = joints[:, FLEXIONS].reshape(n, 4, 3)
    bends = np.radians(bends.cumsum(axis=2))

    digits = np.zeros((n, 5, 4, 3))
    digits[:, :, 1:] = (lengths * np.cos(bends)).cumsum(axis=2)[..., None] * along[:, :, None]
    digits[:, :, 1:] += (lengths * np.sin(bends)).cumsum(axis=2)[..., None] * inwards[:, :, None]
    digits += roots[:, :, None]
    swing = np.radians(joints[:, ARCH] * hinge)[:, None] * _HINGE_SHARES
    digits[:, 1:, :, 2] += (joints[:, [ARCH]] * _ARCH_LIFT + roots[:, 1:, 1] * np.sin(swing))[..., None]
    return np.concatenate([np.zeros((n, 1, 3)), digits.reshape(n, 20, 3)], axis=1)


def digit_axes(joints: np.ndarray, people: np.ndarray = AVERAGE_PERSON) -> tuple[np.ndarray, np.ndarray]:
    """The plane in which each digit bends: (n, 5, 3) unit vectors along the straight digit, and towards its pad."""
    angles = np.radians(joints)
    # A digit is twisted about its own length, swung about z, and then turned about y.
    swing, twist, turn = np.zeros((3, len(joints), 5))
    swing[:, 0] = angles[:, 1]
    swing[:, 1:] = np.radians(_CLOSED + 2.5 * (people[:, [TRAITS["finger_drift"]]] - 1))
    swing[:, 1:] += angles[:, SPREADS] @ _SPREAD_SHARES
    twist[:, 0] = np.radians(90 - 28 * people[:, TRAITS["thumb_twist"]]) - 0.5 * angles[:, 0]
    twist[:, 1:] = -angles[:, [ARCH]] * _ARCH_TWIST
    turn[:, 0] = angles[:, 0]

    x = np.array([np.sin(swing), -np.sin(twist) * np.cos(swing)])
    y = np.array([np.cos(swing), np.sin(twist) * np.sin(swing)])
    z = np.array([np.zeros_like(twist), np.cos(twist)])
    along, inwards = np.stack([x * np.cos(turn) - z * np.sin(turn), y, x * np.sin(turn) + z * np.cos(turn)], axis=-1)
    return along, inwards


def plane_axes(landmarks: np.ndarray) -> np.ndarray:
    """The hand's frame: (..., 3, 3) rotations for (..., 21, 3) landmarks.

    The columns point across the hand towards the thumb, from the wrist to the middle knuckle, and along the normal of
    the plane that fits the wrist and the four knuckles. That normal leaves a right hand's palm and a left hand's back.
    """
    palms = landmarks.take(PLANE, axis=-2).astype(float)
    return np.array([_palm_axes(palm) for palm in palms.reshape(-1, 5, 3)]).reshape(*palms.shape[:-2], 3, 3)


def _palm_axes(palm: np.ndarray) -> list[tuple[float, float, float]]:
    """In plain numbers, which for one hand is five times as quick as arrays."""
    # The normal is the direction of least variance. (u, v, w) runs to the middle knuckle, and (a, b, c) across.
    x, y, z = cv2.PCACompute(palm, np.empty(0))[1][2].tolist()
    wrist, index, middle, _, little = palm.tolist()
    u, v, w = map(operator.sub, middle, wrist)
    height = u * x + v * y + w * z
    u, v, w = u - height * x, v - height * y, w - height * z
    length = math.hypot(u, v, w) or 1
    u, v, w = u / length, v / length, w / length
    a, b, c = v * z - w * y, w * x - u * z, u * y - v * x
    sign = math.copysign(1, a * (index[0] - little[0]) + b * (index[1] - little[1]) + c * (index[2] - little[2]))
    return [(sign * a, u, sign * x), (sign * b, v, sign * y), (sign * c, w, sign * z)]


def bone_length(landmarks: np.ndarray) -> float:
    """The total length of the `BONES` between (21, 3) landmarks: a hand's size in any pose."""
    return float(np.sqrt(np.square(_BONE_ENDS @ landmarks).sum(axis=1)).sum())


def landmark_errors(truth: np.ndarray, estimate: np.ndarray) -> np.ndarray:
    """Each hand's mean distance between (n, 21, 3) landmarks, in the truth's units.

    The estimate is first moved, turned and scaled to fit the truth, but never mirrored.
    """
    # Procrustes analysis, in Umeyama's closed form.
    truth, estimate = (points - points.mean(axis=1, keepdims=True) for points in (truth, estimate))
    left, strengths, right = np.linalg.svd(estimate.swapaxes(1, 2) @ truth)
    sign = np.sign(np.linalg.det(left @ right))
    left[:, :, 2] *= sign[:, None]
    strengths[:, 2] *= sign
    scale = strengths.sum(axis=1) / (estimate**2).sum(axis=(1, 2))
    return np.linalg.norm(estimate @ left @ right * scale[:, None, None] - truth, axis=2).mean(axis=1)


def _digits(people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each person's digits: (n, 5, 3) roots and (n, 5, 3) bone lengths."""
    trait = {name: people[:, column, None] for name, column in TRAITS.items()}
    roots = np.tile(_ROOTS, (len(people), 1, 1))
    roots[:, 1:, 1] = _ROOTS[2, 1] + (_ROOTS[1:, 1] - _ROOTS[2, 1]) * trait["knuckle_slope"]
    roots[:, :1, 1] *= trait["thumb_height"]
    roots[:, :, 0] *= trait["palm_width"]
    roots[:, :, 1] *= trait["palm_length"]
    finger = trait["finger_length"]
    factors = [trait["thumb_length"], finger * trait["index_length"], finger, finger, finger * trait["little_length"]]
    return roots, _LENGTHS * np.stack(factors, axis=1)


AVERAGE_BONE_LENGTH = bone_length(skeleton(np.zeros((1, 22)))[0])
