"""Joints from silhouettes: the fit, the shipped model, and the paper's recipe."""

from pathlib import Path

import numpy as np
import pytest

import spore
from spore.hand.anatomy import JOINT_NAMES, landmark_errors, skeleton
from spore.hand.datasets import training_scenes
from spore.hand.finding import find_hands
from spore.hand.geometry import Lens
from spore.hand.joint_examples import joint_scenes
from spore.hand.joints import JointEstimator
from spore.hand.joints.fitting import (
    JOINTS,
    SHIFT,
    STATE_SIZE,
    Target,
    View,
    discs_of,
    landmarks_of,
    project,
    true_states,
)
from spore.hand.paper_joints import (
    PaperJointEstimator,
    from_opposite_side,
    scenes_from_angles,
    sphere_scenes,
    viewpoints,
)
from spore.hand.papers.moments import hu_moments
from spore.hand.poses import sample_joints
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

SIZE = (200, 200)


def silhouettes(scenes, size=SIZE):
    return [find_hands(mask, expected=True)[0] for mask in render_masks(scenes, size)]


def target_and_state(scene):
    (hand,) = silhouettes(scene)
    view = View.of(hand.outline, hand.axis, not scene.thumb_right[0])
    return Target(hand.outline, hand.wrist, view), true_states(scene, [view], SIZE)[0], view


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("back", [False, True])
def test_a_state_in_its_view_is_the_scene(left, back):
    scene = Scenes.of("l", (20, -30), 110, left=left, back=back, hinge=0)
    target, state, view = target_and_state(scene)
    points, _ = project(state[None], landmarks_of(state[None]))
    np.testing.assert_allclose(view.to_pixels(points[0]), scene.landmarks(SIZE)[0], atol=1e-6)
    assert np.median(np.abs(target.residuals(discs_of(state[None])[0])[0])) < 0.5


def test_the_slopes_of_the_gaps_are_their_finite_differences():
    target, state, _ = target_and_state(Scenes.of("v"))
    rng = np.random.default_rng(0)
    discs = discs_of(state[None])[0]
    discs += rng.normal(0, 1, discs.shape)
    nudge = rng.normal(0, 1e-6, discs.shape)
    residuals, jacobian = target.residuals(discs)
    change = target.residuals(discs + nudge)[0] - residuals
    # A cone's taper makes the jacobian a little off, since they hold the nearest point on its axis still.
    assert np.linalg.norm(change - jacobian @ nudge.ravel()) < 0.1 * np.linalg.norm(change)


def test_a_hands_mismatch_grows_as_it_slides_off_its_own_outline():
    target, state, _ = target_and_state(Scenes.of("v"))
    hands = np.concatenate([discs_of(state[None]) + np.array([shift, 0, 0]) for shift in (0, 2, 5, 20)])
    costs = target.costs(hands)
    assert costs[0] < 0.2 and (np.diff(costs) > 0).all()


def test_fitting_brings_a_stray_finger_back():
    target, truth, _ = target_and_state(Scenes.of("open"))
    spread, guess, deviations = JOINT_NAMES.index("ring_little_spread"), truth.copy(), np.full(STATE_SIZE, 1e-3)
    guess[spread] += 8
    guess[SHIFT] += 2
    deviations[JOINTS], deviations[SHIFT] = 6, 4
    fitted = target.fit(guess, np.diag(deviations), steps=5)
    assert abs(fitted[spread] - truth[spread]) < 2
    assert np.abs(fitted - truth)[SHIFT].max() < 0.5


def test_fitting_pulls_in_a_finger_that_the_outline_lacks():
    target, truth, _ = target_and_state(Scenes.of("fist"))
    guess, deviations = truth.copy(), np.full(STATE_SIZE, 1e-3)
    guess[[JOINT_NAMES.index(f"index_{joint}") for joint in ("mcp", "pip", "dip")]] = 25, 35, 20
    deviations[JOINTS] = 8
    states = np.array([guess, target.fit(guess, np.diag(deviations), steps=3)])
    before, after = (target.residuals(discs)[0][len(target.points) :].max() for discs in discs_of(states))
    assert after < before / 3


def test_the_shipped_model_is_accurate_and_knows_when():
    scenes, model = training_scenes(120, seed=31).replace(hinge=0), JointEstimator.pretrained()
    hands = np.where(scenes.left, "left", "right")
    found = [model.read(shape, hand=hand) for shape, hand in zip(silhouettes(scenes), hands, strict=True)]
    errors = landmark_errors(scenes.landmarks_3d(), np.array([joints.landmarks_3d for joints in found]))
    sure, unsure = np.split(errors[np.argsort([-joints.reliability for joints in found])], 2)
    assert errors.mean() < 11
    assert unsure.mean() > 1.5 * sure.mean()
    assert [joints.hand for joints in found] == hands.tolist()


@pytest.mark.parametrize("left", [False, True])
@pytest.mark.parametrize("back", [False, True])
def test_a_photo_tells_which_hand_and_which_side(left, back):
    scene = Scenes.of("l", (10, 5), 40, left=left, back=back, forearm=50)
    joints = JointEstimator.pretrained().read(silhouettes(scene)[0], photo=render_photos(scene, SIZE)[0])
    assert (joints.hand, joints.back) == ("left" if left else "right", back)
    assert np.linalg.norm(joints.landmarks - scene.landmarks(SIZE)[0], axis=1).mean() < 5
    truth = scene.landmarks_3d()[0]
    assert np.linalg.norm(joints.landmarks_3d - (truth - truth[0]), axis=1).mean() < 25
    assert joints.angles["index_pip"] < 25 < 65 < joints.angles["ring_pip"]


def test_a_mirrored_mask_gives_the_other_hand_in_the_same_pose():
    mask = render_masks(Scenes.of("call", (15, 10), 20, forearm=60), SIZE)[0]
    first, second = (JointEstimator.pretrained().read(find_hands(m)[0]) for m in (mask, mask[:, ::-1]))
    assert first.hand != second.hand
    assert np.linalg.norm(first.landmarks_3d * (-1, 1, 1) - second.landmarks_3d, axis=1).mean() < 4


def test_the_line_of_sight_turns_the_landmarks_into_camera_axes():
    scene = Scenes.of("l", (-25, 0), position=(230, 0, -500), fov=80, forearm=50)
    (hand,), truth = silhouettes(scene, (640, 480)), scene.landmarks_3d()[0]
    errors = [
        np.abs(JointEstimator.pretrained().read(hand, sight, hand="right").landmarks_3d - truth + truth[0]).mean()
        for sight in (Lens.of((480, 640), 80).sight(complex(*hand.centre)), None)
    ]
    assert errors[0] < 0.8 * errors[1]


def test_a_model_learns_a_recordings_poses_and_survives_saving(tmp_path):
    poses = sample_joints(["open", "fist"], np.random.default_rng(0), looseness=0)
    JointEstimator(2, hidden=(32,), epochs=60).fit(joint_scenes(1500, joints=poses)).save(tmp_path / "mine.spore")
    model = spore.load(tmp_path / "mine.spore")
    opened, closed = (model.read(shape).angles for shape in silhouettes(Scenes.of(["open", "fist"], forearm=60)))
    assert opened["middle_pip"] < 30 < 70 < closed["middle_pip"]


def test_mistakes_are_named():
    (shape,) = silhouettes(Scenes.of())
    with pytest.raises(ValueError, match="not fitted"):
        JointEstimator().read(shape)
    with pytest.raises(ValueError, match="hand must be"):
        JointEstimator.pretrained().read(shape, hand="both")
    with pytest.raises(ValueError, match="at least 500"):
        JointEstimator().fit(joint_scenes(10))


def test_the_86_viewpoints_cover_the_sphere():
    directions = Scenes.of(["open"] * 86).viewed_from(viewpoints()).axes[:, 2]
    neighbours = np.degrees(np.arccos(np.sort(directions @ directions.T)[:, -2]))
    assert 18 < neighbours.min() <= neighbours.max() < 26


def test_hu_moments_of_an_ellipse_and_of_nothing():
    y, x = np.mgrid[-120:121, -120:121]
    ellipse, nothing = hu_moments([np.hypot(x, 2 * y) < 100, np.zeros((9, 9))])
    np.testing.assert_allclose(ellipse, [np.log(5 / (8 * np.pi) - 0.155), 3 / 5, 0, 0, 0, 0, 0], atol=5e-3)
    assert np.isfinite(nothing).all()


def test_opposite_views_differ_in_the_last_moments_sign():
    angles = np.append(Scenes.of("l").joints[0], (-25, 20))[None]
    opposite = from_opposite_side(angles, np.array([True]))
    assert opposite[0, 22:].tolist() == [155, -20]
    far = scenes_from_angles(np.vstack([angles, opposite])).replace(position=(0, 0, -50_000), fov=0.35)
    front, back = hu_moments(render_masks(far, (400, 400)))
    assert abs(front[6]) > 0.1
    np.testing.assert_allclose(back, front * [1, 1, 1, 1, 1, 1, -1], atol=0.03)


def test_the_papers_feedback_beats_the_prior_and_the_mean_pose():
    rng = np.random.default_rng(0)
    (scenes, angles), (unseen, _) = (
        sphere_scenes(sample_joints(rng.choice(["open", "point", "fist"], n), rng, 0.5), seed=n) for n in (1200, 60)
    )
    model, masks = PaperJointEstimator(10).fit(render_masks(scenes), angles), render_masks(unseen)
    guesses = (
        model.select(masks).prediction,
        model.predict(masks, feedback=False),
        np.tile(angles.mean(axis=0), (60, 1)),
    )
    feedback, *others = (
        landmark_errors(unseen.landmarks_3d(), skeleton(guess[:, :22], hinge=0)).mean() for guess in guesses
    )
    assert feedback < 0.75 * min(others)


def test_estimate_and_track_take_a_joint_model_of_ones_own():
    own, mask = spore.load(Path(__file__).parents[1] / "models/joints/default.spore"), render_masks(Scenes.of())[0]
    expected = own.read(find_hands(mask)[0]).angles
    assert (
        spore.estimate(mask, joints=own)[0].joints
        == pytest.approx(expected, abs=1e-3)
        != spore.estimate(mask, joints=True)[0].joints
    )
    assert next(spore.track([mask], joints=own)).hands[0].joints == pytest.approx(
        own.read(find_hands(mask)[0], hand="right").angles
    )
