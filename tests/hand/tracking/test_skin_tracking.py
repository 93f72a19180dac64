"""The adaptive skin histogram and its Markov model."""

import cv2
import numpy as np
import pytest

from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.skin.guessing import skin_models
from spore.hand.tracking.skin import MarkovModel, SkinTracker

SCENE = Scenes.of("open", forearm=np.inf, fov=45)
PHOTO = render_photos(SCENE, (320, 240), np.full((240, 320, 3), 150))[0]
MASK = render_masks(SCENE, (320, 240))[0]
BOX = cv2.boundingRect(np.uint8(MASK))


def overlap(model, photo):
    found = model.segment(photo).mask
    return np.sum(found & MASK) / np.sum(found | MASK)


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
    first = next(skin_models(PHOTO))
    tracker, overlaps = SkinTracker(first), []
    still = tracker.model
    for light in np.linspace((1, 1, 1), last_light, 45):
        photo = (PHOTO * light).astype(np.uint8)
        overlaps.append(overlap(tracker.model, photo))
        tracker.update(photo, [BOX])
    assert min(overlaps) > 0.85
    assert overlap(still, photo) < 0.7


def test_a_still_scene_does_not_drift_and_frames_without_skin_change_nothing():
    tracker = SkinTracker(next(skin_models(PHOTO)))
    for _ in range(200):
        tracker.update(PHOTO, [BOX])
    model = tracker.model
    assert overlap(model, PHOTO) > 0.93
    for boxes in [[], [BOX]] * 20:
        tracker.update(np.full_like(PHOTO, 150), boxes)
    assert tracker.model is model
