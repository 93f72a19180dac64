"""Teaching one's own signs and angles from photos."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import spore
from spore import HandEstimator, metrics
from spore.hand import reader
from spore.hand.datasets import training_scenes
from spore.hand.finding import photos as search
from spore.hand.geometry import hand_rotation
from spore.hand.rendering import render_masks
from spore.hand.shading import render_photos
from spore.methods.ridge import Ridge

SIGNS = ["v", "fist", "call"]


def upright(n, seed, poses):
    scenes = training_scenes(n, seed, poses=poses, max_angle=30)
    return scenes.replace(left=False, back=False, rotation=hand_rotation(*scenes.angles.T, 0))


@pytest.fixture(scope="module")
def new():
    scenes = upright(30, 2, SIGNS)
    return scenes, render_photos(scenes)


@pytest.fixture(scope="module")
def model():
    """Right hands' signs. Every other photo has a larger hand at rest beside it, and the last has no hand."""
    scenes = upright(31, 1, SIGNS)
    resting = render_photos(upright(31, 3, ["cup"]), (200, 200))
    resting[1::2] = resting[1::2, :1, :1]
    photos = np.concatenate([np.pad(render_photos(scenes), ((0, 0), (0, 40), (0, 0), (0, 0)), "edge"), resting], axis=2)
    photos[-1] = (90, 120, 160)
    return HandEstimator().fit(photos, poses=scenes.poses, order="bgr")


def test_it_learns_from_the_hand_that_signs_and_leaves_out_what_is_no_hand(model):
    assert 30 in model.missed_ and len(model.missed_) <= 2
    assert (model.boxes_[:30, 0] + model.boxes_[:30, 2] <= 160).all()
    assert model.training_["images"] == sum(model.training_["poses"]) == 31 - len(model.missed_)


@pytest.mark.parametrize("step", [1, -1], ids=["the same hand", "the other hand"])
def test_ten_photos_teach_a_sign(model, new, step):
    hands = list(model.predict_hands(new[1][:, :, ::step], order="bgr"))
    assert np.mean([hand.pose for hand in hands] == new[0].poses) > 0.9
    assert np.mean([hand.reliable for hand in hands]) >= 0.7


def test_signs_that_it_never_saw_are_none_of_its_own(model):
    hands = model.predict_hands(render_photos(upright(20, 4, ["open", "ok", "four", "love"])), order="bgr")
    assert np.mean([hand.doubt == "unlike the hands that the model learned" for hand in hands]) >= 0.85


def test_a_model_of_poses_keeps_the_shipped_angles_and_joints(model, new):
    (own,), (shipped,) = (source.estimate(new[1][0], order="bgr", joints=True) for source in (model, spore))
    assert (own.azimuth, own.elevation, own.joints) == (shipped.azimuth, shipped.elevation, shipped.joints)


def test_it_reads_masks_too(model, new):
    assert np.mean([hand and hand.pose for hand in model.predict_hands(render_masks(new[0]))] == new[0].poses) > 0.7


def test_it_learns_a_rigs_own_angles_and_survives_saving(new, tmp_path):
    scenes, offset = upright(60, 5, SIGNS), (15, -10)
    model = HandEstimator().fit(render_photos(scenes), scenes.angles + offset, order="bgr")
    answers = model.predict(new[1], order="bgr")
    assert metrics.cmae(new[0].angles + offset, answers) < 0.7 * metrics.constant_cmae(new[0].angles)
    model.save(tmp_path / "rig.spore")
    for again in spore.load(tmp_path / "rig.spore"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(again.predict(new[1][:3], order="bgr"), answers[:3])


def test_two_photos_are_enough_to_train_on(new):
    model = HandEstimator().fit(new[1][:2], new[0].angles[:2], ["a", "b"], order="bgr")
    assert [hand.pose for hand in model.predict_hands(new[1][:2], order="bgr")] == ["a", "b"]


def test_the_projection_recovers_a_curve_and_does_not_fit_noise_across_folds():
    rng = np.random.default_rng(0)
    X, noise, folds = rng.uniform(-2, 2, (300, 2)).astype(np.float32), rng.normal(size=(300, 1)), np.arange(300) % 5
    curve = 7 + np.sin(X[:, :1]) * X[:, 1:]
    ridge, held_out = Ridge.cross_fitted(X, [curve, noise], folds)
    np.testing.assert_allclose(ridge(X)[:, :1], curve, atol=0.1)
    np.testing.assert_allclose(held_out[:, :1], curve, atol=0.15)
    assert np.corrcoef(held_out[:, 1], noise[:, 0])[0, 1] < 0.15


@pytest.fixture
def doubting_networks(monkeypatch):
    """Networks that think little of any hand, as they do of a sign unlike all that they learned."""
    read, propose = reader.read_picture, search.propose

    def read_in_doubt(*arguments):
        sighting = read(*arguments)
        return replace(sighting, present=min(sighting.present, -4.0))

    monkeypatch.setattr(reader, "read_picture", read_in_doubt)
    monkeypatch.setattr(search, "propose", lambda *arguments: ((0.0, crop) for _, crop in propose(*arguments)))


def test_a_sign_that_the_networks_doubt_is_tracked_as_it_is_found_in_a_photo(model, new, doubting_networks):
    photo, wall = np.pad(new[1][0], ((40, 40), (40, 40), (0, 0)), "edge"), np.full((240, 240, 3), new[1][0][0, 0])
    assert spore.estimate(photo, order="bgr") == []
    assert [hand.pose for hand in model.estimate(photo, order="bgr")] == [new[0].poses[0]]
    wall = (wall + np.random.default_rng(0).normal(0, 8, wall.shape)).clip(0, 255).astype(np.uint8)
    frames = model.track([photo] * 30 + [wall] * 3, order="bgr")
    assert [[(hand.id, hand.pose) for hand in frame.hands] for frame in frames] == [[(0, new[0].poses[0])]] * 30 + [
        []
    ] * 3
