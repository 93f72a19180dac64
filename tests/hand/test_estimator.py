"""Training a hand model of one's own, and using it."""

import copy
import pickle

import cv2
import numpy as np
import pytest

import spore
from spore import HandEstimator, metrics
from spore.hand.datasets import paper_four_poses
from spore.hand.images import write_image
from spore.hand.labels import read_labels
from spore.hand.recipes.targets import HandTargets
from spore.hand.rendering import render_masks

BLANK = np.zeros((160, 160), bool)
LINE = cv2.line(BLANK.astype(np.uint8), (5, 10), (150, 140), 1, 2)


@pytest.fixture(scope="module")
def data():
    scenes = paper_four_poses()[np.random.default_rng(0).permutation(8675)[:400]]
    return render_masks(scenes), scenes


@pytest.fixture(scope="module")
def model(data):
    """Trained on 300 rows, the second of which shows no hand."""
    masks, scenes = data[0][:300].copy(), data[1][:300]
    masks[1] = False
    return HandEstimator().fit(masks, scenes.angles, scenes.poses, scenes.subjects)


def test_300_images_teach_the_default_recipe_far_more_than_the_papers(model, data):
    masks, scenes = data
    paper = HandEstimator("paper").fit(masks[:300], scenes.angles[:300], scenes.poses[:300])
    errors = [metrics.cmae(scenes.angles[300:], each.predict(masks[300:])) for each in (model, paper)]
    assert errors[0] < 0.7 * errors[1] < 0.7 * metrics.constant_cmae(scenes.angles[300:])
    assert np.mean([hand.pose for hand in model.predict_hands(masks[300:])] == scenes.poses[300:]) > 0.9


def test_an_image_with_no_hand_is_reported_and_the_other_rows_stay_in_place(model, data):
    assert model.missed_.tolist() == [1]
    assert np.isnan(model.oob_prediction_[1]).all()
    assert model.oob_poses_[1] == ""
    truth = data[1][2:300]
    assert metrics.cmae(truth.angles, model.oob_prediction_[2:]) < 0.7 * metrics.constant_cmae(truth.angles)
    assert np.mean(model.oob_poses_[2:] == truth.poses) > 0.85


def test_near_copies_in_one_group_do_not_flatter_the_out_of_bag_error(data):
    noise = np.random.default_rng(0).uniform(-40, 40, (20, 2)).repeat(4, axis=0)
    fitted = HandEstimator().fit(data[0][:20].repeat(4, axis=0), noise, groups=np.arange(80) // 4)
    assert metrics.cmae(noise, fitted.oob_prediction_) > 0.9 * metrics.constant_cmae(noise)


def test_the_papers_recipe_draws_rows_whatever_the_groups(data):
    masks, angles = data[0][:30], data[1].angles[:30]
    alone, grouped = (HandEstimator("paper").fit(masks, angles, groups=groups) for groups in (None, np.arange(30) % 3))
    np.testing.assert_array_equal(alone.oob_prediction_, grouped.oob_prediction_)


def test_without_groups_every_pose_is_cut_into_runs_of_its_own():
    poses = np.repeat(["a", "b", "c", "d"], 80)
    groups = HandTargets.checked(None, poses, None).of_rows(np.ones(320, bool)).groups
    np.testing.assert_array_equal(groups, np.arange(320) // 10)


def test_every_way_to_ask_gives_the_same_angles(model, data, tmp_path):
    masks = data[0][300:340]
    expected = model.predict(masks)
    write_image(tmp_path / "mask.png", masks[0])
    np.testing.assert_allclose([(hand.azimuth, hand.elevation) for hand in model.predict_hands(iter(masks))], expected)
    assert model.estimate(tmp_path / "mask.png")[0].azimuth == pytest.approx(expected[0, 0])
    model.save(tmp_path / "mine.spore")
    for again in spore.load(tmp_path / "mine.spore"), pickle.loads(pickle.dumps(model)).set_params(n_jobs=3):
        np.testing.assert_array_equal(again.predict(masks), expected)


def test_no_hand_gives_nan_and_no_guess(model):
    wall = np.full((120, 160, 3), (200, 120, 40), np.uint8)
    assert np.isnan(model.predict([BLANK, ~BLANK, LINE, wall], order="bgr")).all()
    assert np.isnan(model.transform([BLANK])).all()
    assert model.predict([]).shape == (0, 2)


def test_a_shape_unlike_the_training_hands_is_not_reliable(model, data):
    corner = cv2.polylines(BLANK.astype(np.uint8), [np.array([(30, 30), (30, 120), (120, 120)])], False, 1, 30)
    assert [hand.reliable for hand in model.estimate(corner)] == [False]
    assert np.mean([hand.reliable for hand in model.predict_hands(data[0][300:])]) > 0.85


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_poses_can_be_learned_without_angles(recipe, data, tmp_path):
    masks, scenes = data
    HandEstimator(recipe).fit(masks[:150], poses=scenes.poses[:150]).save(tmp_path / "poses.spore")
    fitted = spore.load(tmp_path / "poses.spore")
    hands = list(fitted.predict_hands(masks[300:]))
    assert np.mean([hand.pose for hand in hands] == scenes.poses[300:]) > 0.7
    np.testing.assert_allclose(fitted.predict(masks[:5]), HandEstimator.pretrained().predict(masks[:5]))


def test_a_seed_fixes_the_model_whatever_the_threads(data):
    masks, angles = data[0][:6], data[1].angles[:6]
    one, three = (HandEstimator(n_jobs=n_jobs).fit(masks, angles).predict(data[0][300:305]) for n_jobs in (1, 3))
    np.testing.assert_array_equal(one, three)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({}, "angles, poses or both"),
        ({"angles": [1, 2, 3]}, r"shape \(images, 2\)"),
        ({"angles": [[0, 0], [0, np.nan], [0, 0]]}, "index 1"),
        ({"angles": [[0, 0], [0, 0], [120, 0]]}, "-90 to 90"),
        ({"angles": np.zeros((2, 2))}, "3 images, but labels for 2"),
        ({"angles": np.zeros((3, 2)), "poses": ["a"]}, "poses"),
        ({"poses": ["a", None, "b"]}, "missing"),
        ({"poses": ["a", "b", "c"], "groups": [1, 2]}, "groups"),
        ({"poses": ["a", "b", "c"]}, "found in 0 of 3"),
    ],
)
def test_bad_training_input_is_refused_with_its_cause(labels, message):
    with pytest.raises(ValueError, match=message):
        HandEstimator().fit([BLANK] * 3, **labels)


def test_mistakes_in_use_get_clear_answers(model):
    with pytest.raises(spore.NotFittedError):
        HandEstimator().predict([BLANK])
    with pytest.raises(ValueError, match="recipe"):
        HandEstimator("best").fit([BLANK], [[0, 0]])
    with pytest.raises(ValueError, match="single one"):
        model.predict(BLANK)
    with pytest.raises(ValueError, match="mask's shape"):
        model.estimate(BLANK, mask=BLANK[1:])
    with pytest.raises(ValueError, match="fov"):
        model.estimate(BLANK, fov=0)
    with pytest.raises(OSError, match="absent"):
        model.predict(["absent.png"])


def test_the_papers_recipe_on_real_fingerspelling(real_data):
    train, test = (read_labels(real_data / "fingerspelling" / name) for name in ("train.csv", "test.csv"))
    fitted = HandEstimator("paper").fit(train.images, train.angles, train.poses)
    X = fitted.transform(test.images)
    assert metrics.cmae(test.angles, fitted.forest_.predict(X)) <= 7
    assert np.mean(fitted.forest_.predict_label(X) == test.poses) >= 0.93


def test_a_stream_may_fill_one_buffer_again_and_again(model, data):
    def stream(buffer):
        for mask in data[0][300:310]:
            buffer[:] = mask
            yield buffer

    found = copy.copy(model).set_params(n_jobs=2).predict(stream(BLANK.copy()))
    np.testing.assert_array_equal(found, model.predict(data[0][300:310]))


def test_predict_and_estimate_agree_that_a_disc_is_no_hand(data):
    paper = HandEstimator("paper").fit(data[0][:20], data[1].angles[:20])
    disc = cv2.circle(BLANK.astype(np.uint8), (80, 80), 40, 1, -1)
    assert np.isnan(paper.predict([disc])).all() and paper.estimate(disc) == []
