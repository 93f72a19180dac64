"""The shipped model against rendered photos, whose truth is exact."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import spore
from spore import HandEstimator, metrics
from spore.hand.anatomy import landmark_errors, plane_axes
from spore.hand.datasets import training_scenes
from spore.hand.geometry import Lens
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

SIZE = (200, 200)
SCENE = Scenes.of("l", (25, -20), 30, forearm=50, seed=1)
PHOTO = render_photos(SCENE, SIZE)[0]


def estimate(photo, **options):
    return spore.estimate(photo, order="bgr", **options)


def angles_of(hands):
    return np.array([(hand.azimuth, hand.elevation) for hand in hands])


@pytest.fixture(scope="module")
def varied():
    """Either hand, palm or back, in any pose, at any roll, up to 75 degrees; and the hands that were found of them."""
    scenes = training_scenes(120, seed=902, max_angle=75)
    found = [estimate(photo, joints=True) for photo in render_photos(scenes, SIZE)]
    rows = np.flatnonzero([len(hands) == 1 for hands in found])
    assert len(rows) > 0.95 * len(scenes)
    return scenes[rows], [found[row][0] for row in rows]


def test_angles_sides_and_joints_of_new_people(varied):
    scenes, hands = varied
    assert metrics.cmae(scenes.angles, angles_of(hands)) < 10.5 < metrics.constant_cmae(scenes.angles) / 2.5
    assert np.mean([hand.handedness == "left" for hand in hands] == scenes.left) > 0.92
    assert np.mean([hand.back for hand in hands] == scenes.back) > 0.92
    assert np.median(np.abs(([hand.roll for hand in hands] - scenes.roll + 180) % 360 - 180)) < 5
    assert landmark_errors(scenes.landmarks_3d(), np.array([hand.landmarks_3d for hand in hands])).mean() < 14.5


def test_the_normal_the_rotation_the_quaternion_and_the_landmarks_are_one_frame(varied):
    for hand in varied[1]:
        np.testing.assert_allclose(Rotation.from_quat(hand.quaternion).as_matrix(), hand.rotation, atol=1e-6)
        np.testing.assert_allclose(hand.rotation[:, 2], hand.normal)
        _, along, normal = plane_axes(hand.landmarks_3d).T
        towards_the_camera = (hand.handedness == "right") != hand.back
        np.testing.assert_allclose(normal if towards_the_camera else -normal, hand.normal, atol=1e-3)
        np.testing.assert_allclose(along, hand.rotation[:, 1], atol=1e-3)


def test_the_spread_foretells_the_error(varied):
    scenes, hands = varied
    errors = np.abs(angles_of(hands) - scenes.angles).mean(axis=1)
    surer, less_sure = np.array_split(errors[np.argsort([hand.spread for hand in hands])], 2)
    assert surer.mean() < 0.85 * less_sure.mean()


@pytest.mark.parametrize(
    "change",
    [
        lambda photo: cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY),
        lambda photo: np.ascontiguousarray(photo[..., ::-1]),
        lambda photo: photo // 4,
        lambda photo: cv2.resize(photo, None, fx=15, fy=15),
        lambda photo: np.pad(
            cv2.resize(photo, (60, 60), interpolation=cv2.INTER_AREA), ((90, 570), (900, 320), (0, 0)), "edge"
        ),
    ],
    ids=["grey", "a blue glove", "dim", "3,000 pixels", "40 pixels in 720p"],
)
def test_a_hand_reads_alike_in_other_pictures(change):
    (hand,) = estimate(change(PHOTO))
    assert (hand.pose, hand.handedness, hand.back) == ("l", "right", False)
    assert np.abs(angles_of([hand]) - angles_of(estimate(PHOTO))).mean() < 8


def test_there_is_no_cap_on_the_number_of_hands():
    assert len(estimate(np.tile(PHOTO, (3, 5, 1)))) == 15


def test_a_mirror_image_is_the_other_hand_unless_it_is_declared():
    (plain,), (flipped,), (declared,) = (
        estimate(PHOTO),
        estimate(PHOTO[:, ::-1]),
        estimate(PHOTO[:, ::-1], mirrored=True),
    )
    assert [hand.handedness for hand in (plain, flipped, declared)] == ["right", "left", "right"]
    assert declared.azimuth == flipped.azimuth == pytest.approx(-plain.azimuth, abs=6)


def test_a_given_hand_overrules_the_reader():
    (plain,), (told,) = estimate(PHOTO), estimate(PHOTO, hand="left")
    assert (told.handedness, told.back) == ("left", True)
    np.testing.assert_allclose(angles_of([told]), -angles_of([plain]), atol=8)


def test_boxes_give_one_hand_each_in_their_order():
    photo = np.hstack([PHOTO, np.rot90(render_photos(Scenes.of("v", seed=1), SIZE)[0], 2), np.full_like(PHOTO, 99)])
    hands = estimate(photo, boxes=[(430, 30, 140, 140), (230, 30, 140, 140), (30, 30, 140, 140)])
    assert [hand.pose if hand.reliable else hand.doubt for hand in hands] == ["may be no hand", "v", "l"]
    assert estimate(photo, boxes=[]) == []


def test_a_mask_beside_a_photo_gives_the_outline_and_the_pixels_give_the_side():
    scene = SCENE.replace(back=True)
    photo, mask = render_photos(scene, SIZE)[0], render_masks(scene, SIZE)[0]
    (hand,) = estimate(photo, mask=mask)
    assert hand.back and hand.box == spore.estimate(mask)[0].box


def test_a_photo_reads_the_same_in_either_channel_order():
    assert estimate(PHOTO)[0].azimuth == spore.estimate(PHOTO[..., ::-1], order="rgb")[0].azimuth


def test_a_hand_that_the_border_cuts_says_so():
    assert [hand.reliable for hand in estimate(render_photos(Scenes.of("open", seed=1), SIZE)[0][60:])] in ([], [False])


def test_fov_gives_angles_against_the_cameras_axis():
    sight = Lens.of((480, 640), 90).sight(480 + 140j)
    ahead = Scenes.of("open", roll=[0, 30, 60, 120, 180], fov=90, seed=1)
    aside = ahead.replace(position=-500 * sight[:, 2], rotation=sight @ ahead.rotation)
    photos, model = render_photos(aside, (640, 480)), HandEstimator.pretrained()
    corrected, plain = (metrics.cmae(aside.angles, model.predict(photos, order="bgr", fov=fov)) for fov in (90, None))
    assert corrected < 0.5 * plain
