"""Score finding and tracking on real photos and videos: SPORE_DATA=... python benchmarks/finding.py --mediapipe PYTHON

The reference boxes are model-labelled: they span MediaPipe's landmarks. A box matches one at an IoU of 0.4.
"""

import argparse
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from mediapipe_server import MediaPipe, decode

import spore
from spore.hand.datasets import turning_clip
from spore.hand.finding.faces import find_faces
from spore.hand.io.tables import read_table
from spore.hand.tracking.frames import Frame
from spore.methods.comparison import markdown_table

MATCH = 0.4
PHOTOS = {
    "hgr1": ["photos.csv"],
    "sign_digits": ["train.csv", "test.csv"],
    "photos_with_joints": ["all.csv"],
}
# Each video's number of hands, and the frames between those from which hand-free crops are cut.
VIDEOS = {
    "one_hand.mp4": (1, 20),
    "studio.mp4": (2, 5),
    "face_and_two_hands.mkv": (2, 1),
    "face_and_hand.mp4": (1, 1),
}
HAND_FREE_FRAMES = {"face_and_hand.mp4": {*range(9), *range(48, 58)}}
CROPS_A_FRAME = 3


def overlap(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray) -> float:
    """The area that two boxes share."""
    sides = np.minimum(np.add(first[:2], first[2:]), np.add(second[:2], second[2:])) - np.maximum(first[:2], second[:2])
    return sides.clip(0).prod()


def matches(first: Sequence[float] | np.ndarray, second: Sequence[float] | np.ndarray) -> bool:
    shared = overlap(first, second)
    return shared >= MATCH * (first[2] * first[3] + second[2] * second[3] - shared)


def reference_boxes(video: Path) -> defaultdict[int, list[np.ndarray]]:
    boxes = defaultdict(list)
    for frame, *box in read_table(video.with_suffix(".boxes.csv")).numbers(["frame", "x", "y", "width", "height"]):
        boxes[int(frame)].append(np.array(box))
    return boxes


def score_photos(data: Path, peer: MediaPipe) -> Iterator[tuple[str, ...]]:
    yield "photos", "number", "a hand found", "MediaPipe", "box matches, where MediaPipe has one", "reliable"
    for name, tables in PHOTOS.items():
        paths = [path for table in tables for path in read_table(data / name / table).paths("image")]
        ours = [spore.estimate(path) for path in paths]
        theirs = [landmarks for _, landmarks in peer.photos(paths)]
        matched = [
            bool(hands) and matches(hands[0].box, cv2.boundingRect(landmarks[0].astype(np.float32)))
            for hands, landmarks in zip(ours, theirs, strict=True)
            if len(landmarks)
        ]
        found, reference = ([len(hands) > 0 for hands in side] for side in (ours, theirs))
        reliable = [bool(hands) and hands[0].reliable for hands in ours]
        yield name, str(len(paths)), *(f"{np.mean(part):.1%}" for part in (found, reference, matched, reliable))


def hand_free_images(video: Path, rng: np.random.Generator) -> Iterator[tuple[str, np.ndarray]]:
    """The frames without a hand, faces, and random squares well clear of the hands in frames where all are known."""
    (n_hands, step), boxes = VIDEOS[video.name], reference_boxes(video)
    for index, image in enumerate(decode(video)):
        if index in HAND_FREE_FRAMES.get(video.name, ()):
            yield "whole frames", image
        elif index % step or len(boxes[index]) < n_hands:
            continue
        hands = [(x - w / 3, y - h / 3, w * 5 / 3, h * 5 / 3) for x, y, w, h in boxes[index]]
        heads = [(max(x - w // 2, 0), max(y - h // 2, 0), 2 * w, 2 * h) for x, y, w, h in find_faces(image)[:1]]
        sides = (min(image.shape[:2]) * rng.uniform(0.25, 0.7, 60)).astype(int)
        squares = [(*rng.integers(np.subtract(image.shape[1::-1], side)), side, side) for side in sides]
        for kind, crops in ("faces", heads), ("random crops", squares):
            for x, y, w, h in [crop for crop in crops if not any(overlap(crop, box) for box in hands)][:CROPS_A_FRAME]:
                yield kind, image[y : y + h, x : x + w]


def score_hand_free(data: Path) -> Iterator[tuple[str, ...]]:
    yield "hand-free images", "number", "any hand", "a reliable hand"
    rng, results = np.random.default_rng(1), defaultdict(list)
    for name in VIDEOS:
        for kind, image in hand_free_images(data / "videos" / name, rng):
            hands = spore.estimate(image, order="bgr")
            results[kind].append((bool(hands), any(hand.reliable for hand in hands)))
    results["all"] = [row for rows in results.values() for row in rows]
    for kind, rows in results.items():
        yield kind, str(len(rows)), *(f"{share:.1%}" for share in np.mean(rows, axis=0))


def track(video: Path, detector: bool) -> Iterator[Frame]:
    """`spore.track`. The detector is hidden only from the tracker, since the scoring needs it."""
    frames = spore.track(video)
    while True:
        with nullcontext() if detector else mock.patch("spore.hand.finding.faces._cascade", lambda: None):
            frame = next(frames, None)
        if frame is None:
            return
        yield frame


def score_videos(data: Path, detector: bool = True) -> Iterator[tuple[str, ...]]:
    title = "with the face extra" if detector else "without it"
    yield title, "lone boxes", "matched", "ids", "frames with the face as a hand", "median change, degrees"
    for name in VIDEOS:
        video = data / "videos" / name
        boxes, matched, on_face, angles = reference_boxes(video), [], 0, defaultdict(dict)
        for frame in track(video, detector):
            known = boxes[frame.index]
            lone = [box for box in known if sum(overlap(box, other) > 0 for other in known) == 1]
            matched += [any(matches(hand.box, box) for hand in frame.hands) for box in lone]
            strays = [hand.box for hand in frame.hands if not any(matches(hand.box, box) for box in known)]
            on_face += bool(strays) and any(matches(box, face) for face in find_faces(frame.image) for box in strays)
            for hand in frame.hands:
                angles[hand.id][frame.index] = np.array([hand.azimuth, hand.elevation])
        changes = [
            track[index] - track[index - 1] for track in angles.values() for index in track if index - 1 in track
        ]
        change = " / ".join(f"{value:.2f}" for value in np.median(np.abs(changes), axis=0))
        yield name, str(len(matched)), f"{np.mean(matched):.1%}", str(len(angles)), str(on_face), change


def score_turn() -> Iterator[tuple[str, ...]]:
    """The lag is the delay of the true angles that brings them nearest to the answers."""
    yield "rendered turn", "lag, frames", "CMAE"
    images, truth = map(np.array, zip(*turning_clip(), strict=True))
    answers = {
        "filtered": [frame.hands[0] for frame in spore.track(images, order="bgr", fov=60)],
        "frame by frame": [spore.estimate(image, order="bgr", fov=60)[0] for image in images],
    }
    frames, delays = np.arange(len(truth)), np.arange(-3, 8, 0.1)
    delayed = np.array([[np.interp(frames - delay, frames, angle) for angle in truth.T] for delay in delays])
    for name, hands in answers.items():
        angles = np.array([(hand.azimuth, hand.elevation) for hand in hands])
        lag = delays[np.square(delayed - angles.T)[..., 10:].sum(axis=(1, 2)).argmin()]
        yield name, f"{lag:.1f}", f"{np.abs(angles - truth).mean():.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mediapipe", metavar="PYTHON", help="an interpreter that has MediaPipe, for the photos' boxes"
    )
    arguments, data = parser.parse_args(), Path(os.environ["SPORE_DATA"])
    if arguments.mediapipe:
        with MediaPipe(arguments.mediapipe) as peer:
            print(markdown_table(score_photos(data, peer)), end="\n\n", flush=True)
    for rows in score_hand_free(data), score_videos(data), score_videos(data, detector=False), score_turn():
        print(markdown_table(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
