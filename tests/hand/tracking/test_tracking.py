"""Following hands through rendered clips, and steadying their answers."""

import itertools
import subprocess
import sys
import tracemalloc
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

import spore
from spore.hand.datasets import turning_scenes
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.video import Video, write_video
from spore.methods.projection import Projection

SHAPE, SPRITE = (240, 480), (140, 140)
WALL = np.full((*SHAPE, 3), (120, 95, 70), np.uint8)


@cache
def sprite(pose, left):
    scene = Scenes.of(pose, left=left, forearm=25, seed=1)
    return render_masks(scene, SPRITE)[0].view(np.uint8), render_photos(scene, SPRITE, WALL[:140, :140])[0]


def hand_at(x, y=140, pose="open", left=False):
    """The mask and the photo of a sleeved hand whose palm's centre is at (x, y)."""
    move = np.array([[1.0, 0, x - 70], [0, 1, y - 70]])
    return [cv2.warpAffine(image, move, SHAPE[::-1], borderMode=cv2.BORDER_REPLICATE) for image in sprite(pose, left)]


def mask_of(*hands):
    return np.any([np.zeros(SHAPE), *(mask for mask, _ in hands)], axis=0)


def photo_of(*hands):
    photo = WALL.copy()
    for mask, own in hands:
        photo[mask > 0] = own[mask > 0]
    return photo


def places(images, **options):
    frames = spore.track(images, order="bgr", **options)
    return [{hand.id: hand.centre[0] for hand in frame.hands} for frame in frames]


either_kind = pytest.mark.parametrize("show", [mask_of, photo_of])


@either_kind
def test_a_moving_hand_keeps_its_id_as_it_closes(show):
    poses = ["open"] * 8 + ["point"] * 4 + ["fist"] * 12
    found = places(show(hand_at(60 + 14 * step, pose=pose)) for step, pose in enumerate(poses))
    assert found == [{0: pytest.approx(60 + 14 * step, abs=10)} for step in range(len(poses))]


@either_kind
def test_a_hand_that_jumps_is_found_at_once(show):
    assert list(places(show(hand_at(x)) for x in (70, 72, 400))[-1].values()) == [pytest.approx(400, abs=6)]


@either_kind
def test_a_hand_that_leaves_comes_back_under_its_id(show):
    staying, leaving = hand_at(100), hand_at(380, pose="v")
    found = places([show(staying, leaving)] * 3 + [show(staying)] * 10 + [show(staying, leaving)] * 8)
    assert len(found[0]) == 2
    assert all(len(hands) == 1 for hands in found[3:13])
    assert found[-1] == pytest.approx(found[0], abs=2)


@either_kind
def test_any_number_of_hands_is_noticed(show):
    hands = [hand_at(x, left=x > 200) for x in (60, 180, 300, 420)]
    assert len(places([show(hands[0])] * 30 + [show(*hands)] * 16)[-1]) == 4


@pytest.mark.parametrize("nearest", [20, 0])
def test_masks_that_touch_and_part_keep_their_ids(nearest):
    gaps = [*range(90, nearest, -6), *[nearest] * 5, *range(nearest, 96, 6), 90, 90, 90]
    found = places(mask_of(hand_at(240 - gap), hand_at(240 + gap, 150, left=True)) for gap in gaps)
    assert len(found[0]) == 2
    assert found[-1] == pytest.approx(found[0], abs=5)


@pytest.mark.parametrize("left", [False, True], ids=["two right hands", "a right and a left"])
def test_hands_that_cross_keep_their_ids(left):
    found = places(photo_of(hand_at(240 - gap), hand_at(240 + gap, 170, "v", left)) for gap in range(120, -121, -8))
    assert len(found[0]) == 2
    assert {id: 480 - x for id, x in found[-1].items()} == pytest.approx(found[0], abs=10)


def test_a_track_keeps_its_handedness_and_the_other_hand_gets_another_id():
    frames = spore.track([photo_of(hand_at(200))] * 20 + [photo_of(hand_at(200, left=True))] * 30, order="bgr")
    assert {(hand.id, hand.handedness) for frame in frames for hand in frame.hands} == {(0, "right"), (1, "left")}


def test_frames_may_change_in_size_and_kind():
    photo, mask = photo_of(hand_at(100)), mask_of(hand_at(100))
    found = places([photo, mask, mask[:, :300], np.zeros((1, 1, 3), np.uint8), photo])
    assert [len(hands) for hands in found] == [1, 1, 1, 0, 1]


def test_smoothing_steadies_a_still_hand():
    noise = np.random.default_rng(0).normal(0, 6, (25, *WALL.shape))
    photos, moves = (photo_of(hand_at(200)) + noise).clip(0, 255).astype(np.uint8), []
    for options in {}, {"smoothing": 0}:
        hands = [frame.hands[0] for frame in spore.track(photos, order="bgr", joints=True, **options)]
        answers = [(hand.azimuth, hand.joints["index_pip"], *hand.landmarks[8]) for hand in hands[5:]]
        moves.append(np.abs(np.diff(answers, axis=0)).mean(axis=0))
    assert (moves[0] < 0.6 * moves[1]).all()


@pytest.mark.parametrize("rate", [2, 30, 240])
def test_smoothing_keeps_up_at_any_frame_rate(rate):
    scenes = turning_scenes(max(rate // 2, 8), period=3 * rate)
    masks, answers = render_masks(scenes, (320, 240)), []
    for options in {}, {"smoothing": 0}:
        frames = list(spore.track(Video(masks, times=np.arange(len(masks)) / rate), fov=60, **options))
        assert frames[2].time == pytest.approx(2 / rate)
        answers.append([(frame.hands[0].azimuth, frame.hands[0].elevation) for frame in frames])
    in_70_ms = 0.07 * rate * np.abs(np.diff(scenes.angles, axis=0)).mean()
    assert np.abs(np.subtract(*answers)).mean() < in_70_ms


def test_the_tilt_controller_steers_and_clicks_once(tmp_path):
    scenes = Scenes.of(["open"] * 8 + ["ok"] * 8 + ["open"] * 8, [(30, 0)] * 12 + [(-30, 0)] * 12, forearm=50, seed=1)
    with write_video(tmp_path / "clip.mp4", 15) as write:
        for photo in render_photos(scenes, (240, 240)):
            write(photo)
    example = Path(__file__).parents[3] / "examples" / "tilt_controller.py"
    lines = subprocess.check_output([sys.executable, example, tmp_path / "clip.mp4"], text=True).splitlines()
    assert [8 / 15 <= round(float(line.split()[0]), 1) + 0.05 < 16 / 15 for line in lines if "click" in line] == [True]
    assert float(lines[3].split()[2]) < -0.4 and float(lines[-1].split()[2]) > 0.4


def test_an_endless_source_streams_in_constant_memory():
    frames = spore.track(itertools.cycle([mask_of(hand_at(100)), mask_of(hand_at(104)), mask_of()]))
    used = []
    next(frames)
    tracemalloc.start()
    for _ in range(2):
        assert sum(len(frame.hands) for frame in itertools.islice(frames, 150)) > 30
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert used[1] - used[0] < 100_000


def test_a_missing_video_is_refused_before_the_first_frame(tmp_path):
    with pytest.raises(OSError, match="absent"):
        spore.track(tmp_path / "absent.mp4")


def test_a_negative_smoothing_is_refused():
    with pytest.raises(ValueError, match="smoothing"):
        spore.track([], smoothing=-1)


def test_a_real_hand_is_followed_without_its_forearm_and_stays_a_right_one(real_data):
    video = real_data / "videos" / "one_hand.mp4"
    reference = {int(row[0]): row[1:] for row in np.loadtxt(video.with_suffix(".boxes.csv"), delimiter=",", skiprows=1)}
    for frame in spore.track(video):
        (hand,) = frame.hands
        assert (hand.id, hand.handedness) == (0, "right")
        if frame.index < 60:
            assert hand.box == pytest.approx(reference[frame.index], abs=0.25 * reference[frame.index][2:].max())


def test_a_box_does_not_lose_the_hand_when_the_light_changes():
    photos = [photo_of(hand_at(200))] * 3 + [(photo_of(hand_at(200)) * (0.6, 0.9, 1.2)).clip(0, 255).astype("u1")] * 3
    assert places(photos, box=(192, 132, 16, 16)) == places(photos) != [{}] * 6


def test_a_real_signers_hands_are_followed(real_data):
    *_, frame = itertools.islice(spore.track(real_data / "videos" / "studio.mp4"), 70)
    reference = np.loadtxt(real_data / "videos" / "studio.boxes.csv", delimiter=",", skiprows=1)
    boxes = sorted(reference[reference[:, 0] == frame.index, 1:].tolist())
    np.testing.assert_allclose(sorted(hand.box for hand in frame.hands), boxes, atol=40)


def test_a_tracked_mask_is_projected_once_a_frame(monkeypatch):
    calls, outputs = [], Projection._outputs
    next(spore.track([mask_of(hand_at(100))]))  # loading a model tries it out
    monkeypatch.setattr(Projection, "_outputs", lambda *arguments: calls.append(1) or outputs(*arguments))
    assert len(places([mask_of(hand_at(100))] * 5)) == len(calls)
