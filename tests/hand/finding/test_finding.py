"""Finding hands in masks and photos, against the renderer's landmarks and against invariances."""

import cv2
import numpy as np
import pytest

from spore.hand.datasets import training_scenes
from spore.hand.finding import find_hands
from spore.hand.finding.masks import SURE
from spore.hand.images import read_image
from spore.hand.io.tables import read_table
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

SIZE = (320, 320)


def scene(pose="open", roll=0, **changes):
    return Scenes.of(pose, (15, -10), roll, **{"fov": 55, "forearm": np.inf} | changes)


def only_hand(image):
    (hand,) = find_hands(image)
    return hand


def turn_between(first, second):
    return abs((first - second + 180) % 360 - 180)


@pytest.fixture(scope="module")
def mask():
    return render_masks(scene(roll=20), SIZE)[0]


@pytest.mark.parametrize("pose", ["open", "flat", "v", "point", "thumb_up", "fist"])
@pytest.mark.parametrize("forearm", [30, 120, np.inf])
def test_the_forearm_is_cut_at_the_wrist(pose, forearm):
    hand_scene = scene(pose, 130, forearm=forearm)
    hand, landmarks = only_hand(render_masks(hand_scene, SIZE)[0]), hand_scene.landmarks(SIZE)[0]
    assert np.linalg.norm(hand.wrist - landmarks[0]) < 0.25 * np.linalg.norm(landmarks[9] - landmarks[0])
    assert turn_between(hand.roll, 130) < 15
    assert ((hand.outline - hand.wrist) @ hand.axis).min() > -1e-6
    assert all(cv2.pointPolygonTest(np.float32(hand.outline), point, True) > -1 for point in landmarks[2:].tolist())


def test_varied_hands_are_found_at_any_roll():
    scenes = training_scenes(200, seed=77).replace(hinge=0)
    found = [find_hands(mask) for mask in render_masks(scenes)]
    assert all(found)
    errors = turn_between(np.array([hands[0].roll for hands in found]), scenes.roll)
    assert np.median(errors) < 4
    assert np.mean(errors < 30) > 0.93


def test_the_answer_turns_and_mirrors_with_the_mask(mask):
    hand = only_hand(mask)
    for angle in 37, 90, 180, 251:
        matrix = cv2.getRotationMatrix2D((159.5, 159.5), angle, 1)
        turned = only_hand(cv2.warpAffine(mask * np.uint8(255), matrix, SIZE) > 127)
        assert turn_between(turned.roll, hand.roll + angle) < 1.5
        assert turned.wrist == pytest.approx(matrix @ [*hand.wrist, 1], abs=1.5)
    mirrored = only_hand(mask[:, ::-1])
    assert turn_between(mirrored.roll, -hand.roll) < 0.5
    assert mirrored.area == pytest.approx(hand.area, rel=0.01)


def test_the_answer_is_the_same_at_100_pixels_and_at_4000():
    small, large = (only_hand(render_masks(scene(roll=20, fov=35), (side, side))[0]) for side in (100, 4000))
    assert turn_between(small.roll, large.roll) < 2
    assert small.wrist + 0.5 == pytest.approx((large.wrist + 0.5) / 40, abs=1)
    assert small.area == pytest.approx(large.area / 40**2, rel=0.04)


def test_specks_and_holes_change_little(mask):
    spoiled = mask ^ (np.random.default_rng(0).random(mask.shape) < 0.02)
    spoiled[150:162, 152:165], spoiled[10:22, 10:22] = False, True
    clean, hand = only_hand(mask), only_hand(spoiled)
    assert turn_between(hand.roll, clean.roll) < 2
    assert hand.box == pytest.approx(clean.box, abs=2)


def test_a_hand_may_touch_the_border_but_not_cross_it(mask):
    whole = only_hand(mask)
    x, y, width, height = whole.box
    touching = only_hand(mask[y:, x : x + width])
    assert not touching.cut_off
    assert turn_between(touching.roll, whole.roll) < 2
    assert find_hands(mask[y + height // 4 :], expected=True)[0].cut_off


def test_the_box_and_its_mask_hold_the_hands_own_pixels(mask):
    hand = only_hand(mask)
    x, y, width, height = hand.box
    original = mask[y : y + height, x : x + width]
    assert hand.mask.shape == original.shape
    assert (hand.mask & ~original).sum() < 0.01 * hand.area
    assert hand.mask.sum() == pytest.approx(hand.area, rel=0.02)


def test_two_hands_come_largest_first(mask):
    smaller = render_masks(scene("v", fov=80), SIZE)[0]
    first, second = find_hands(np.hstack([smaller, mask]))
    assert first.centre[0] > SIZE[0] > second.centre[0]


def drawn(draw, *arguments):
    return draw(np.zeros((200, 200), np.uint8), *arguments) > 0


NO_HANDS = {
    "empty": np.zeros((50, 50), bool),
    "full": np.ones((50, 70), bool),
    "one pixel": np.ones((1, 1), bool),
    "a few pixels": drawn(cv2.circle, (9, 9), 2, 1, -1),
    "a hairline": drawn(cv2.line, (10, 20), (190, 150), 1, 1),
    "a thin line": drawn(cv2.line, (10, 20), (190, 150), 1, 4),
    "a disc": drawn(cv2.circle, (100, 100), 60, 1, -1),
    "a ring": drawn(cv2.circle, (100, 100), 60, 1, 5),
    "an ellipse": drawn(cv2.ellipse, ((100, 100), (150, 80), 30), 1, -1),
    "a square": drawn(cv2.rectangle, (50, 50), (150, 150), 1, -1),
    "a box": drawn(cv2.rectangle, (70, 20), (130, 180), 1, -1),
    "a triangle": drawn(cv2.fillConvexPoly, np.array([(20, 180), (100, 20), (170, 170)]), 1),
    "noise": np.random.default_rng(0).random((200, 200)) < 0.5,
    "sparse noise": np.random.default_rng(0).random((200, 200)) < 0.3,
}


@pytest.mark.parametrize("name", NO_HANDS)
def test_a_plain_shape_is_no_hand(name):
    assert find_hands(NO_HANDS[name]) == []


@pytest.mark.parametrize("name", ["empty", "full", "one pixel", "a few pixels", "a hairline", "a thin line"])
def test_an_expected_hand_is_still_not_made_up(name):
    assert find_hands(NO_HANDS[name], expected=True) == []


@pytest.mark.parametrize("seed", range(4))
def test_a_photo_gives_the_hand_that_its_mask_does(seed):
    hand_scene = scene(roll=70 * seed, seed=seed)
    hand, truth = only_hand(render_photos(hand_scene, SIZE)[0]), only_hand(render_masks(hand_scene, SIZE)[0])
    assert hand.score > SURE
    assert hand.box == pytest.approx(truth.box, abs=0.1 * max(truth.box[2:]))


def test_a_view_of_a_photo_reads_as_its_copy_does():
    view = render_photos(Scenes.of("open"), SIZE)[0][:, ::-1]
    np.testing.assert_array_equal(find_hands(view)[0].outline, find_hands(view.copy())[0].outline)


def test_a_photo_without_a_hand_gives_none():
    rng = np.random.default_rng(0)
    wall = cv2.resize(rng.normal((120, 150, 200), 6, (8, 8, 3)), SIZE, interpolation=cv2.INTER_CUBIC).astype(np.uint8)
    ball = cv2.circle(np.full((*SIZE, 3), 70, np.uint8), (160, 160), 70, (120, 150, 200), -1)
    for photo in wall, ball, np.zeros((*SIZE, 3), np.uint8), wall[:1, :1], wall[:2], rng.integers(256, size=wall.shape):
        assert find_hands(photo.astype(np.uint8)) == []


def test_every_real_training_mask_yields_a_hand(real_data):
    paths = read_table(real_data / "fingerspelling" / "train.csv").paths("image")[::20]
    assert all(find_hands(read_image(path), expected=True) for path in paths)


def test_a_given_face_in_a_mask_is_no_hand():
    lump = render_masks(scene("fist", forearm=0), SIZE)[0]
    (found,) = find_hands(lump)
    assert find_hands(lump, face=found.box) == []
