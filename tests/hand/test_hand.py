"""A hand's derived values, and turning between axes, against known rotations and closed forms."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spore import Grid, Hand
from spore.hand.finding import Silhouette
from spore.hand.geometry import Lens, angles_from_normal, hand_rotation, normal_from_angles, quaternion_of
from spore.hand.recipes.turning import angles_in, rectify, rotate_density, upright_axes
from spore.hand.scenes import Scenes

GRID = Grid(-90, 90, (90, 90))


def hand_with(modes, weights, width=5.0):
    posterior = np.tensordot(np.float32(weights), GRID.gaussian(modes, width), 1)
    azimuth, elevation = modes[0]
    blank = dict.fromkeys(["pose", "pose_probabilities", "thumb", "box", "centre", "mask", "outline"])
    blank |= dict.fromkeys(["handedness", "back", "doubt"])
    return Hand(azimuth=azimuth, elevation=elevation, roll=0, posterior=posterior, grid=GRID, **blank)


@pytest.mark.parametrize(
    ("angles", "axis", "degrees"), [((25, 0, 0), "y", 25), ((0, 25, 0), "x", -25), ((0, 0, 25), "z", 25)]
)
def test_each_angle_is_the_turn_about_its_camera_axis(angles, axis, degrees):
    expected = Rotation.from_euler(axis, degrees, degrees=True).as_matrix()
    np.testing.assert_allclose(hand_rotation(*angles), expected, atol=1e-12)


def test_a_normal_that_faces_away_gives_the_angles_of_its_other_side():
    np.testing.assert_allclose(angles_from_normal(-3 * normal_from_angles([40, -20])), [40, -20])


def test_a_hand_that_faces_the_lens_from_the_right_edge_is_turned_by_half_the_field():
    normal = Lens.of((480, 640), 60).sight(639.5 + 239.5j)[:, 2]
    np.testing.assert_allclose(angles_from_normal(normal), [-30, 0], atol=1e-9)


def test_with_the_fingers_to_the_left_facing_up_is_facing_right():
    np.testing.assert_allclose(angles_in(upright_axes((-1, 0)), np.array([0, 20])), [20, 0], atol=1e-9)


@pytest.mark.parametrize("mirror", [False, True])
def test_a_density_turns_as_samples_from_it_do(mirror):
    axes = Lens.of((480, 640), 70).sight(500 + 100j) @ upright_axes((0.6, -0.8), mirror)
    samples = angles_in(axes.T, np.random.default_rng(0).normal([35, -20], 9, (100_000, 2)))
    turned = rotate_density(axes, GRID.gaussian([[35, -20]], 9)[0], GRID)
    levels = [0.1, 0.5, 0.9]
    np.testing.assert_allclose(
        GRID.quantiles(turned[None], levels)[0], np.quantile(samples, levels, axis=0).T, atol=0.4
    )


def test_a_hand_off_the_axis_is_redrawn_as_a_camera_turned_towards_it_sees_it():
    ahead, lens = Scenes.of("open", (20, -10), 30, fov=90), Lens.of((720, 960), 90)
    sight = lens.sight(760 + 200j)
    aside = ahead.replace(position=-500 * sight[:, 2], rotation=sight @ ahead.rotation)
    points, expected = aside.landmarks((960, 720))[0], ahead.landmarks((960, 720))[0] - (479.5, 359.5)
    axis = (points[9] - points[0]) / np.linalg.norm(points[9] - points[0])
    centre = np.array([760.0, 200])
    seen = rectify(Silhouette(points, points, centre, 40, points[0], axis, 1, False), lens)
    np.testing.assert_allclose(seen.outline, expected, atol=1e-6)
    np.testing.assert_allclose(
        seen.axis, (expected[9] - expected[0]) / np.linalg.norm(expected[9] - expected[0]), atol=0.02
    )


@pytest.mark.parametrize("angles", [(0, 0, 0), (40, -25, 130), (-70, 10, -180)])
def test_the_quaternion_is_scipys(angles):
    rotation = hand_rotation(*angles)
    np.testing.assert_allclose(Rotation.from_quat(quaternion_of(rotation)).as_matrix(), rotation, atol=1e-7)


def test_spread_is_the_mean_absolute_deviation():
    assert hand_with([(11, -6)], [1], width=8).spread == pytest.approx(8 * np.sqrt(2 / np.pi), rel=0.01)


def test_the_alternative_is_the_other_mode_with_its_weight():
    alternative = hand_with([(31, -15), (-31, 15)], [0.7, 0.3]).alternative
    assert (alternative.azimuth, alternative.elevation) == (-31, 15)
    assert alternative.probability == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("second", "weight"), [((-31, 15), 0.005), ((20, -15), 0.4)], ids=["faint", "a shoulder"])
def test_one_mode_has_no_alternative(second, weight):
    assert hand_with([(31, -15), second], [1 - weight, weight]).alternative is None
