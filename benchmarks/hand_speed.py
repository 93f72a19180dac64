"""Time us beside MediaPipe, in turns on one core: SPORE_DATA=... python benchmarks/hand_speed.py --mediapipe PYTHON

Each time runs from a decoded image to its result, joints included. Neither side is timed while it loads its models,
and the first frame of a video, on which both search everywhere, counts.
"""

# ruff: noqa: E402
import argparse
import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

# Libraries size their thread pools when they load, and MediaPipe's process inherits this.
os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import cv2
import numpy as np
from mediapipe_server import FULL, LITE, Answer, MediaPipe, decode

import spore
from spore.hand.io.tables import read_table
from spore.methods.comparison import markdown_table


def time_video(path: Path, frames: int | None, **options: Any) -> list[float]:
    starts = []

    def decoded() -> Iterator[np.ndarray]:
        for image in decode(path, frames):
            starts.append(time.perf_counter())
            yield image

    return [time.perf_counter() - starts[-1] for _ in spore.track(decoded(), order="bgr", **options)]


def time_photos(paths: Iterable[Path], **options: Any) -> list[float]:
    seconds = []
    for path in paths:
        photo = cv2.imread(str(path))
        start = time.perf_counter()
        spore.estimate(photo, order="bgr", **options)
        seconds.append(time.perf_counter() - start)
    return seconds


def jobs(
    data: Path, peer: MediaPipe, limit: int | None
) -> Iterator[tuple[str, Callable[[], list[float]], Callable[[], list[Answer]]]]:
    """Each job's name, and the functions that time our side and MediaPipe's."""
    video = data / "videos" / "one_hand.mp4"
    for name, model in ("lite", LITE), ("full", FULL):
        yield (
            f"tracked 720p frame ({name})",
            partial(time_video, video, limit, joints=True),
            partial(peer.video, video, limit, model),
        )
    for table, step in ("everyday/hands.csv", 4), ("hgr1/photos.csv", 2), ("photos_with_joints/all.csv", 9):
        paths = read_table(data / table).paths("image")[::step][:limit]
        for name, model in ("lite", LITE), ("full", FULL):
            yield (
                f"{Path(table).parent} photo ({name})",
                partial(time_photos, paths, joints=True),
                partial(peer.photos, paths, model),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mediapipe", required=True, metavar="PYTHON", help="an interpreter that has MediaPipe")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes at each job")
    parser.add_argument("--limit", type=int, help="the most frames or photos in a job")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    rows = [["job (MediaPipe's model)", "mean ms", "MediaPipe", "ratio", "median ms", "MediaPipe", "ratio"]]
    with MediaPipe(arguments.mediapipe) as peer:
        for name, ours, theirs in jobs(Path(os.environ["SPORE_DATA"]), peer, arguments.limit):
            ours()  # loads the models
            rounds = [(ours(), [answer.seconds for answer in theirs()]) for _ in range(arguments.rounds)]
            milliseconds = 1000 * np.median(rounds, axis=0)  # (side, image)
            rows.append([name])
            for own, other in milliseconds.mean(axis=1), np.median(milliseconds, axis=1):
                rows[-1] += [f"{own:.2f}", f"{other:.2f}", f"{other / own:.1f}x"]
    print(markdown_table(rows))


if __name__ == "__main__":
    main()
