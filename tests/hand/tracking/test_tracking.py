"""Following hands through rendered clips, and filtering their orientation."""

import itertools
import tracemalloc

import cv2
import numpy as np
import pytest

import spore
from spore.forests import Grid
from spore.hand.datasets import turning_scenes
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.tracking.filtering import OrientationFilter
from spore.hand.tracking.following import HandFollower
from spore.hand.tracking.heads import guess_faces

SHAPE = (240, 480)
FACE = (210, 30, 60, 70)
GRID = Grid(-90, 90, (56, 56))


def hand_at(x, y=140, pose="open", left=False):
    """A mask of a sleeved hand whose palm's centre is at (x, y)."""
    sprite = render_masks(Scenes.of(pose, left=left, forearm=25), (140, 140))[0]
    return cv2.warpAffine(sprite.view(np.uint8), np.array([[1.0, 0, x - 70], [0, 1, y - 70]]), SHAPE[::-1]) > 0


def photo_of(mask, face=False):
    photo = np.full((*SHAPE, 3), (120, 95, 70), np.uint8)
    if face:
        cv2.rectangle(photo, (225, 90), (255, 115), (115, 145, 200), -1)
        cv2.ellipse(photo, ((240, 62), (58, 78), 0), (120, 150, 205), -1)
        for centre in (228, 55), (252, 55), (240, 82):
            cv2.ellipse(photo, (centre, (14, 6), 0), (50, 50, 80), -1)
    photo[mask] = (120, 150, 205)
    return photo


def places(images, **options):
    follower = HandFollower(**options)
    return [{id: hand.centre[0] for id, hand in follower(image).items()} for image in images]


@pytest.mark.parametrize("show", [np.asarray, photo_of])
def test_a_moving_hand_keeps_its_id_as_it_closes(show):
    poses = ["open"] * 8 + ["point"] * 4 + ["fist"] * 12
    found = places(show(hand_at(60 + 14 * step, pose=pose)) for step, pose in enumerate(poses))
    assert found == [{0: pytest.approx(60 + 14 * step, abs=10)} for step in range(len(poses))]


def test_a_hand_that_jumps_is_found_at_once():
    assert places([hand_at(70), hand_at(72), hand_at(400)])[-1] == {0: pytest.approx(400, abs=6)}


def test_a_hand_that_leaves_comes_back_under_its_id():
    staying, leaving = hand_at(100), hand_at(380, pose="v")
    found = places(map(photo_of, [staying | leaving] * 3 + [staying] * 10 + [staying | leaving] * 5))
    assert len(found[0]) == 2
    assert all(len(hands) == 1 for hands in found[3:13])
    assert found[-1] == pytest.approx(found[0], abs=2)


def test_a_second_hand_is_noticed():
    assert len(places([hand_at(100)] + [hand_at(100) | hand_at(380, left=True)] * 25)[-1]) == 2


@pytest.mark.parametrize("nearest", [20, 0])
def test_hands_that_touch_and_part_keep_their_ids(nearest):
    gaps = [*range(90, nearest, -6), *[nearest] * 5, *range(nearest, 96, 6), 90, 90, 90]
    found = places(hand_at(240 - gap) | hand_at(240 + gap, 150, left=True) for gap in gaps)
    assert len(found[0]) == 2
    assert found[-1] == pytest.approx(found[0], abs=5)


def test_a_hand_is_found_again_after_crossing_the_face_which_is_never_one():
    path = range(70, 420, 8)
    found = places((photo_of(hand_at(x, 90), face=True) for x in path), face=FACE)
    for x, hands in zip(path, found, strict=True):
        assert all(abs(place - x) < 30 for place in hands.values())
        assert abs(x - 240) < 90 or list(hands) == [0]


def test_a_face_alone_is_no_hand():
    assert places([photo_of(np.zeros(SHAPE, bool), face=True)] * 8, face=FACE) == [{}] * 8


def test_frames_may_change_in_size_and_kind():
    mask = hand_at(100)
    found = places([photo_of(mask), mask, mask[:, :300], np.zeros((1, 1, 3), np.uint8), photo_of(mask)])
    assert [len(hands) for hands in found] == [1, 1, 1, 0, 1]


def filtered(posteriors):
    def median(density):
        return tuple(GRID.median(density[None])[0])

    orientation = OrientationFilter(GRID, median)
    return np.array([orientation.update(posterior, median(posterior))[1] for posterior in posteriors])


def test_the_filter_damps_jitter():
    noisy = np.random.default_rng(0).normal((20, -10), 2, (100, 2))
    angles = filtered(GRID.gaussian(noisy, 8))
    assert np.abs(np.diff(angles, axis=0)).mean() < np.abs(np.diff(noisy, axis=0)).mean() / 5
    assert angles[20:].mean(axis=0) == pytest.approx((20, -10), abs=1)


def test_the_filter_rides_out_a_mirror_flip_but_accepts_a_lasting_one():
    share = np.array([0.7] * 20 + [0.3] * 2 + [0.7] * 10 + [0.1] * 15, np.float32)[:, None, None]
    azimuths = filtered(share * GRID.gaussian([25, 10], 6) + (1 - share) * GRID.gaussian([-25, -10], 6))[:, 0]
    assert azimuths[5:32].min() > 20
    assert azimuths[-1] < -20


def test_a_rendered_turn_lags_by_at_most_three_frames():
    scenes = turning_scenes()
    frames = list(spore.track(render_masks(scenes, (480, 360)), fov=60))
    assert [frame.index for frame in frames] == list(range(len(scenes)))
    assert frames[30].time == pytest.approx(1)
    assert {hand.id for frame in frames for hand in frame.hands} == {0}
    angles = np.array([(frame.hands[0].azimuth, frame.hands[0].elevation) for frame in frames])
    errors = [np.square(angles - np.roll(scenes.angles, lag, axis=0))[10:].mean() for lag in range(10)]
    assert np.argmin(errors) <= 3
    assert np.abs(angles - scenes.angles).mean() < 8


def test_an_endless_source_streams_in_constant_memory():
    frames = spore.track(itertools.cycle([hand_at(100), hand_at(104), np.zeros(SHAPE, bool)]))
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


def test_a_real_hand_is_followed_without_its_forearm(real_data):
    video = real_data / "videos" / "one_hand.mp4"
    reference = np.loadtxt(video.with_suffix(".boxes.csv"), delimiter=",", skiprows=1, max_rows=60)
    for frame, (_, *box) in zip(spore.track(video), reference, strict=False):
        (hand,) = frame.hands
        assert hand.box == pytest.approx(box, abs=0.25 * max(box[2:]))


def test_clutter_that_fools_the_face_detector_does_not_hide_a_hand(real_data):
    paths = sorted((real_data / "photos_with_joints").glob("???.jpg"))[::21]
    assert all(places([cv2.imread(str(path))] * 2)[-1] for path in paths)


def test_with_no_detector_a_head_is_known_by_the_hand_beside_it(monkeypatch):
    monkeypatch.setattr("spore.hand.finding.faces._cascade", lambda: None)
    small = cv2.resize(hand_at(240, 140, "fist").view(np.uint8), None, fx=0.7, fy=0.7) > 0
    photo = photo_of(np.pad(small, ((72, 0), (0, 144))), face=True)
    follower = HandFollower()
    (hand,) = follower(photo).values()
    assert hand.centre[0] == pytest.approx(168, abs=8)
    assert follower.face == pytest.approx(FACE, abs=12)


def test_neither_of_two_fists_is_guessed_to_be_a_head():
    assert guess_faces(photo_of(hand_at(150, 100, "fist") | hand_at(300, 150, "fist", left=True))) == []


def test_a_real_signers_hands_are_followed_with_no_detector(real_data, monkeypatch):
    monkeypatch.setattr("spore.hand.finding.faces._cascade", lambda: None)
    *_, frame = itertools.islice(spore.track(real_data / "videos" / "studio.mp4"), 70)
    reference = np.loadtxt(real_data / "videos" / "studio.boxes.csv", delimiter=",", skiprows=1)
    boxes = sorted(reference[reference[:, 0] == frame.index, 1:].tolist())
    np.testing.assert_allclose(sorted(hand.box for hand in frame.hands), boxes, atol=40)
