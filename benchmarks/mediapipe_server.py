"""MediaPipe Hands as a peer. It needs an interpreter of its own, so it answers lines of JSON on a pipe.

Import `MediaPipe` to ask; this file, run as a script, is the side that answers.
"""

from __future__ import annotations

import json
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np


class MediaPipe:
    """A MediaPipe process under the interpreter `python`. It inherits this process's cores."""

    def __init__(self, python: str) -> None:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen([python, __file__], text=True, **pipes)

    def __enter__(self) -> MediaPipe:
        return self

    def __exit__(self, *exception: object) -> None:
        self.process.communicate()

    def photos(self, paths: Iterable[Path], complexity: int = 1, hands: int = 1) -> list[tuple[float, np.ndarray]]:
        """For each photo, the seconds taken and the (hands, 21, 2) landmarks in pixels."""
        return self._ask(paths=[str(path) for path in paths], complexity=complexity, hands=hands)

    def skeletons(self, paths: Iterable[Path]) -> list[np.ndarray]:
        """For each photo, the (hands, 21, 3) world landmarks in metres, by the full model."""
        answers = self._ask(3, paths=[str(path) for path in paths], complexity=1, hands=1, world=True)
        return [landmarks for _, landmarks in answers]

    def video(
        self, path: Path, frames: int | None = None, complexity: int = 1, hands: int = 1
    ) -> list[tuple[float, np.ndarray]]:
        """The same for each of the first `frames` frames of a video, while tracking."""
        return self._ask(video=str(path), frames=frames, complexity=complexity, hands=hands)

    def _ask(self, axes: int = 2, **request: Any) -> list[tuple[float, np.ndarray]]:
        print(json.dumps(request), file=self.process.stdin, flush=True)
        if not (line := self.process.stdout.readline()):
            raise OSError(f"{self.process.args[0]} could not run MediaPipe: install mediapipe==0.10.21 there")
        return [(seconds, np.reshape(landmarks, (-1, 21, axes))) for seconds, landmarks in json.loads(line)]


def answer(
    complexity: int,
    hands: int,
    paths: list[str] | None = None,
    video: str | None = None,
    frames: int | None = None,
    world: bool = False,
) -> Iterator[tuple[float, list[list[tuple[float, ...]]]]]:
    from mediapipe.python.solutions.hands import Hands

    images = (cv2.imread(path) for path in paths) if video is None else decode(Path(video), frames)
    with Hands(static_image_mode=video is None, max_num_hands=hands, model_complexity=complexity) as model:
        for image in images:
            rgb = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)  # not timed: a user could decode straight to RGB
            start = time.perf_counter()
            result = model.process(rgb)
            seconds = time.perf_counter() - start
            height, width = image.shape[:2]
            if world:
                found = [[(p.x, p.y, p.z) for p in hand.landmark] for hand in result.multi_hand_world_landmarks or []]
            else:
                found = [
                    [(p.x * width, p.y * height) for p in hand.landmark] for hand in result.multi_hand_landmarks or []
                ]
            yield seconds, found


def decode(path: Path, frames: int | None = None) -> Iterator[np.ndarray]:
    """Yield a video's first `frames` frames, or all."""
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    for _ in range(frames or sys.maxsize):
        decoded, image = capture.read()
        if not decoded:
            return
        yield image


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(list(answer(**json.loads(line)))), flush=True)
