"""Score tracking on real and rendered video: SPORE_DATA=... python benchmarks/tracking.py [PART ...]"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
from hand_tables import MATCH, data, print_tables, share
from mediapipe_server import MediaPipe, decode

import spore
from spore.hand.datasets import turning_scenes
from spore.hand.evaluation import box_iou
from spore.hand.io.tables import read_table
from spore.hand.poses import sample_joints
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.video import Video

VIDEOS = ("one_hand.mp4", "studio.mp4", "face_and_two_hands.mkv", "face_and_hand.mp4")
SIZE = (400, 300)
TURN = 3.0  # seconds in which the rendered hand goes once round


def videos(_: MediaPipe | None) -> Iterator[list[str]]:
    """The reference boxes are model-labelled by MediaPipe. A lone one touches no other."""
    yield ["video", "lone boxes", "matched", "ids", "changes of handedness", "median change, degrees"]
    for name in VIDEOS:
        video, boxes, matched, tracks = data("videos", name), defaultdict(list), [], defaultdict(list)
        for frame, *box in read_table(video.with_suffix(".boxes.csv")).numbers(["frame", "x", "y", "width", "height"]):
            boxes[int(frame)].append(box)
        for frame in spore.track(video):
            lone = [
                box for box in boxes[frame.index] if sum(box_iou(box, other) > 0 for other in boxes[frame.index]) == 1
            ]
            matched += [any(box_iou(hand.box, box) >= MATCH for hand in frame.hands) for box in lone]
            for hand in frame.hands:
                tracks[hand.id].append((hand.handedness == "left", hand.azimuth, hand.elevation))
        changes = np.abs(np.concatenate([np.diff(track, axis=0) for track in tracks.values()]))
        figures = (
            len(matched),
            share(matched),
            len(tracks),
            int(changes[:, 0].sum()),
            f"{np.median(changes[:, 1:]):.2f}",
        )
        yield [name, *map(str, figures)]


def stillness(_: MediaPipe | None) -> Iterator[list[str]]:
    """Frames of one_hand.mp4, each held for a second under sensor noise with a deviation of 3 levels."""
    yield ["a still hand in 720p", "landmarks' move a frame, pixels", "the worst frame's hand"]
    stills = list(itertools.islice(decode(data("videos", "one_hand.mp4")), 50, None, 100))
    noise = np.random.default_rng(0).normal(0, 3, (30, *stills[0].shape)).round().astype(np.int16)
    for name, options in ("smoothed", {}), ("smoothing=0", {"smoothing": 0}):
        moves = []
        for still in stills:
            frames = spore.track((still + noise).clip(0, 255).astype(np.uint8), order="bgr", joints=True, **options)
            landmarks = [frame.hands[0].landmarks for frame in frames][5:]
            moves.append(np.linalg.norm(np.diff(landmarks, axis=0), axis=2).mean())
        yield [name, f"{np.mean(moves):.2f}", f"{max(moves):.2f}"]


def tracked_angles(photos: Iterable[np.ndarray], rate: float, **options: float) -> np.ndarray:
    video = Video(photos, "bgr", times=itertools.count(0, 1 / rate))
    hands = (next(iter(frame.hands), None) for frame in spore.track(video, fov=60, **options))
    return np.array([(hand.azimuth, hand.elevation) if hand else (0, 0) for hand in hands])


def frame_rates(_: MediaPipe | None) -> Iterator[list[str]]:
    """The lag is the delay of the frame-by-frame answers that brings them nearest to the smoothed ones."""
    yield ["a rendered turn, frames a second", "CMAE", "frame by frame", "lag, ms"]
    scenes = turning_scenes(round(240 * TURN), period=240 * TURN)
    photos = render_photos(scenes, SIZE)
    for rate in 2, 5, 15, 30, 60, 240:
        some, truth = photos[:: 240 // rate], scenes.angles[:: 240 // rate]
        smoothed, raw = tracked_angles(some, rate), tracked_angles(some, rate, smoothing=0)
        times, delays = np.arange(len(truth)) / rate, np.arange(0, 0.3, 0.002)
        delayed = np.array([[np.interp(times - delay, times, angle) for angle in raw.T] for delay in delays])
        lag = delays[np.square(delayed - smoothed.T).sum(axis=(1, 2)).argmin()]
        yield [str(rate), *(f"{np.abs(own - truth).mean():.2f}" for own in (smoothed, raw)), f"{1000 * lag:.0f}"]


def fingers(_: MediaPipe | None) -> Iterator[list[str]]:
    """A rendered hand holds its plane while its fingers go through these poses, in each of six views."""
    yield ["only the fingers move", "the angles' mean distance from their median, degrees", "95th percentile"]
    poses = sample_joints(["open", "v", "point", "fist", "ok", "open"], np.random.default_rng(0), looseness=0)
    joints = np.concatenate([np.linspace(*pair, 12) for pair in itertools.pairwise(poses)])
    for name, back in ("palm", False), ("back", True):
        distances = []
        for seed, view in enumerate([(0, 0), (30, 10), (-25, -20)]):
            scenes = Scenes.of(["other"] * len(joints), view, joints=joints, back=back, fov=60, seed=seed, forearm=60)
            angles = tracked_angles(render_photos(scenes, SIZE), 30)
            distances += np.abs(angles - np.median(angles, axis=0)).mean(axis=1).tolist()
        yield [name, f"{np.mean(distances):.1f}", f"{np.quantile(distances, 0.95):.1f}"]


if __name__ == "__main__":
    print_tables(__doc__, videos, stillness, frame_rates, fingers)
