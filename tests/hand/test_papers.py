"""The papers' own ways to the hand: the face, the adaptive skin histogram, and its Markov model."""

import sys

import cv2
import numpy as np
import pytest

from spore.hand.evaluation import mask_iou
from spore.hand.papers import faces, follow_skin
from spore.hand.papers.adaptive_skin import MarkovModel, SkinTracker
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.skin import calibrate
from spore.hand.video import Video

SCENE = Scenes.of("open", forearm=np.inf, fov=45)
PHOTO = render_photos(SCENE, (320, 240), np.full((240, 320, 3), 150))[0]
MASK = render_masks(SCENE, (320, 240))[0]
PALM = (150, 115, 20, 20)
PHOTO[MASK] = PHOTO[MASK] * (0.84, 0.93, 0.97)  # a medium tone
BOX = cv2.boundingRect(np.uint8(MASK))


def overlap(model, photo):
    return mask_iou(model.segment(photo).mask, MASK)


def test_the_markov_model_learns_a_steady_drift():
    model = MarkovModel()
    predictions = [model.predict(np.array([3.0 * step, 7])) for step in range(10)]
    np.testing.assert_allclose(predictions[0], [0, 7])
    np.testing.assert_allclose(predictions[-1], [30, 7])


def test_the_markov_model_does_not_chase_noise():
    model, noise = MarkovModel(), np.random.default_rng(0).normal(size=(300, 4))
    predictions = np.array([model.predict(state) for state in noise])
    assert np.mean((predictions[:-1] - noise[1:]) ** 2) < 0.9 * np.mean(np.diff(noise, axis=0) ** 2)


@pytest.mark.parametrize("last_light", [(0.55, 0.8, 1), (1, 0.8, 0.55)], ids=["warm", "cold"])
def test_the_tracker_follows_a_change_of_light_that_defeats_its_first_model(last_light):
    first = calibrate(PHOTO, PALM)
    tracker, overlaps = SkinTracker(first), []
    still = tracker.model
    for light in np.linspace((1, 1, 1), last_light, 45):
        photo = (PHOTO * light).astype(np.uint8)
        overlaps.append(overlap(tracker.model, photo))
        tracker.update(photo, [BOX])
    assert min(overlaps) > 0.85
    assert overlap(still, photo) < 0.7


def test_a_still_scene_does_not_drift_and_frames_without_skin_change_nothing():
    tracker = SkinTracker(calibrate(PHOTO, PALM))
    for _ in range(200):
        tracker.update(PHOTO, [BOX])
    model = tracker.model
    assert overlap(model, PHOTO) > 0.93
    for boxes in [[], [BOX]] * 20:
        tracker.update(np.full_like(PHOTO, 150), boxes)
    assert tracker.model is model


def test_a_face_gives_the_hands_colour_and_not_a_brown_sweater(real_data):
    pytest.importorskip("skimage")
    photo = next(iter(Video(real_data / "videos" / "studio.mp4")))[2]
    x, y, width, height = face = faces.find_faces(photo)[0]
    assert x < 530 < x + width < 700 and y < 280 < y + height < 450
    skin = faces.face_skin(photo, face).segment(photo, size=1080).mask
    assert skin[720:760, 490:560].mean() > 0.8
    assert skin[480:640, 440:620].mean() < 0.02


def test_without_the_face_extra_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "skimage.data", None)
    monkeypatch.setattr(faces, "_cascade", faces._cascade.__wrapped__)
    with pytest.raises(ImportError, match="`face` extra"):
        faces.find_faces(PHOTO)


def test_the_face_seeds_the_skin_and_is_then_left_out():
    photo = np.hstack([PHOTO, np.full((240, 120, 3), 150, np.uint8)])
    cv2.ellipse(photo, ((380, 70), (60, 80), 0), np.median(PHOTO[MASK], axis=0).tolist(), -1)
    *_, mask = follow_skin([photo] * 6, "bgr", face=(350, 30, 60, 80))
    assert not mask[:, 320:].any()
    assert mask_iou(mask[:, :320], MASK) > 0.8
