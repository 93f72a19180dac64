"""The skeleton, the poses and the landmark error."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spore.hand.anatomy import JOINT_LIMITS, JOINT_NAMES, LANDMARK_NAMES, landmark_errors, sample_people, skeleton
from spore.hand.poses import POSES, sample_joints


def posed(**angles):
    landmarks = skeleton(np.array([[angles.get(name, 0.0) for name in JOINT_NAMES]]))[0]
    return dict(zip(LANDMARK_NAMES, landmarks, strict=True))


def degrees_between(first, second):
    return np.degrees(np.arccos(first @ second / np.linalg.norm(first) / np.linalg.norm(second)))


def test_landmarks_are_in_mediapipes_order():
    assert len(JOINT_NAMES) == 22
    expected = {0: "wrist", 4: "thumb_tip", 5: "index_mcp", 10: "middle_pip", 15: "ring_dip", 20: "little_tip"}
    assert {index: LANDMARK_NAMES[index] for index in expected} == expected


@pytest.mark.parametrize("joint", ["thumb_mcp", "thumb_ip", "index_pip", "middle_dip", "ring_pip", "little_dip"])
def test_a_flexion_is_the_angle_between_its_two_bones(joint):
    points = list(posed(**{joint: 37}, palm_arch=10, thumb_opposition=40, thumb_abduction=30).values())
    before, at, after = points[LANDMARK_NAMES.index(joint) - 1 :][:3]
    assert degrees_between(at - before, after - at) == pytest.approx(37)


def test_a_knuckle_bends_towards_the_palm():
    hand = posed(middle_mcp=90)
    assert degrees_between(hand["middle_tip"] - hand["middle_mcp"], np.array([0, 0, 1])) < 1e-3


@pytest.mark.parametrize(("first", "second"), [("index", "middle"), ("middle", "ring"), ("ring", "little")])
def test_a_spread_opens_its_two_fingers_by_that_angle(first, second):
    def gap(hand):
        (x1, y1, _), (x2, y2, _) = (hand[f"{finger}_tip"] - hand[f"{finger}_mcp"] for finger in (first, second))
        return np.degrees(np.arctan2(x1, y1) - np.arctan2(x2, y2))

    assert gap(posed(**{f"{first}_{second}_spread": 20})) - gap(posed()) == pytest.approx(20)


def test_bones_keep_their_lengths_in_every_pose():
    rng = np.random.default_rng(0)
    digits = skeleton(sample_joints(["other"] * 50, rng), sample_people(1, rng))[:, 1:].reshape(50, 5, 4, 3)
    assert np.ptp(np.linalg.norm(np.diff(digits, axis=2), axis=3), axis=0).max() < 1e-9


def test_generated_hands_keep_to_the_limits_and_couple_their_joints():
    joints = sample_joints(["other"] * 2000, np.random.default_rng(0))
    assert ((JOINT_LIMITS[:, 0] <= joints) & (joints <= JOINT_LIMITS[:, 1])).all()
    angle = dict(zip(JOINT_NAMES, joints.T, strict=True))
    assert np.corrcoef(angle["index_pip"], angle["index_dip"])[0, 1] > 0.85
    assert np.corrcoef(angle["middle_mcp"], angle["ring_mcp"])[0, 1] > 0.5
    assert np.corrcoef(angle["ring_mcp"], angle["ring_little_spread"])[0, 1] < -0.3


@pytest.mark.parametrize(
    ("pose", "raised"),
    [("open", "1111"), ("v", "1100"), ("point", "1000"), ("fist", "0000"), ("thumb_up", "0000"), ("horns", "1001")],
)
def test_named_poses_raise_their_fingers(pose, raised):
    hand = skeleton(POSES[pose][None])[0]
    assert "".join(str(int(up)) for up in hand[8::4, 1] > hand[6::4, 1]) == raised


def test_an_unknown_pose_is_named():
    with pytest.raises(ValueError, match="unknown pose 'wave'"):
        sample_joints(["open", "wave"], np.random.default_rng(0))


def test_landmark_error_forgives_a_similarity_but_not_a_mirror():
    hand = skeleton(POSES["cup"][None])
    moved = 0.3 * Rotation.from_rotvec([1, -2, 0.5]).apply(hand[0])[None] + 40
    assert landmark_errors(hand, moved)[0] < 1e-9
    assert landmark_errors(hand, -hand)[0] > 15
