"""MediaPipe Hands as a peer. It needs an interpreter of its own, so it answers pickles on a pipe.

Import `MediaPipe` to ask; this file, run as a script, is the side that answers.
"""

from __future__ import annotations

import pickle
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

LITE, FULL = 0, 1


class Answer(NamedTuple):
    """One image's time in seconds, and its hands. Both kinds of landmarks are (hands, 21, 3), y down and z away."""

    seconds: float
    pixels: np.ndarray
    world: np.ndarray
    left: list[bool]

    @property
    def boxes(self) -> np.ndarray:
        """(hands, 4): round the landmarks, widened on each side by 8% of the longer side."""
        low, high = self.pixels[..., :2].min(axis=1), self.pixels[..., :2].max(axis=1)
        margin = 0.08 * (high - low).max(axis=1, keepdims=True)
        return np.hstack([low - margin, high - low + 2 * margin])


class MediaPipe:
    """A MediaPipe process under the interpreter `python`. It inherits this process's cores."""

    def __init__(self, python: str) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([python, __file__], **pipes)

    def __enter__(self) -> MediaPipe:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def photos(self, images: Iterable[Path | np.ndarray], complexity: int = FULL, hands: int = 2) -> list[Answer]:
        """Its answer to each file or BGR array. Two hands are its default."""
        sent = [image if isinstance(image, Path) else (image.shape, image.tobytes()) for image in images]
        return self._ask(photos=sent, complexity=complexity, hands=hands)

    def video(self, path: Path, frames: int | None = None, complexity: int = FULL, hands: int = 1) -> list[Answer]:
        """Its answer to each of the first `frames` frames of a video, while tracking."""
        return self._ask(video=path, frames=frames, complexity=complexity, hands=hands)

    def _ask(self, **request: Any) -> list[Answer]:
        try:
            pickle.dump(request, self.process.stdin)
            self.process.stdin.flush()
            rows = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError):
            raise OSError(f"{self.process.args[0]} could not run MediaPipe: install mediapipe==0.10.21 there") from None
        return [Answer(seconds, *np.reshape(points, (2, -1, 21, 3)), left) for seconds, points, left in rows]


def answer(
    complexity: int, hands: int, photos: list[Any] | None = None, video: Path | None = None, frames: int | None = None
) -> Iterator[tuple[float, list[Any], list[bool]]]:
    from mediapipe.python.solutions.hands import Hands

    with Hands(static_image_mode=video is None, max_num_hands=hands, model_complexity=complexity) as model:
        for image in map(_unpacked, photos) if video is None else decode(video, frames):
            rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)  # not timed: a user could decode straight to RGB
            start = time.perf_counter()
            found = model.process(rgb)
            seconds = time.perf_counter() - start
            height, width = image.shape[:2]
            pixels = [(p.x * width, p.y * height, p.z * width) for p in _points(found.multi_hand_landmarks)]
            world = [(p.x, p.y, p.z) for p in _points(found.multi_hand_world_landmarks)]
            # It takes every picture for a selfie, which is mirrored.
            yield (
                seconds,
                [pixels, world],
                [own.classification[0].label == "Right" for own in found.multi_handedness or []],
            )


def _points(hands: Any) -> Iterator[Any]:
    return (point for hand in hands or [] for point in hand.landmark)


def _unpacked(photo: Path | tuple[tuple[int, ...], bytes]) -> np.ndarray:
    return cv2.imread(str(photo)) if isinstance(photo, Path) else np.frombuffer(photo[1], np.uint8).reshape(photo[0])


def decode(path: Path, frames: int | None = None) -> Iterator[np.ndarray]:
    """Yield a video's first `frames` frames, or all."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    for _ in range(frames or sys.maxsize):
        decoded, image = capture.read()
        if not decoded:
            return
        yield image


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):
        pickle.dump(list(answer(**pickle.load(sys.stdin.buffer))), sys.stdout.buffer)
        sys.stdout.flush()
