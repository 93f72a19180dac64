"""Read a camera on a thread of its own, so that each frame has its true time and none goes stale."""

import threading
import time
import warnings
from collections.abc import Generator
from contextlib import closing, suppress
from queue import Empty, Queue

import cv2
import numpy as np

TimedImages = Generator[tuple[int, float, np.ndarray], None, None]
Images = Generator[np.ndarray, None, None]

_RETRIES = 20  # failed reads in a row, after which a camera counts as gone
_RETRY_SECONDS = 0.1


def read_camera(capture: cv2.VideoCapture, name: str) -> Images:
    """Yield a camera's pictures. One that goes away ends with a warning, not an error, so that a recording is kept."""
    count, failures = 0, 0
    try:
        while failures < _RETRIES:
            delivered, image = capture.read()
            if delivered:
                count, failures = count + 1, 0
                yield image
            else:
                failures += 1
                time.sleep(_RETRY_SECONDS)
    finally:
        capture.release()
    if count == 0:
        raise OSError(f"{name}: delivers no frames")
    warnings.warn(f"{name}: stopped delivering frames", stacklevel=1)


def newest_frames(images: Images, name: str) -> TimedImages:
    """Yield the newest of `images` each time, with its index, and the seconds from the first one's arrival to its."""
    newest: Queue[tuple[int, float, np.ndarray] | Exception | None] = Queue()
    stop = threading.Event()

    def keep_up() -> None:
        try:
            with closing(images):
                for index, image in enumerate(images):
                    now = time.perf_counter()
                    if index == 0:
                        start = now
                    if stop.is_set():
                        return
                    with suppress(Empty):
                        newest.get_nowait()
                    newest.put((index, now - start, image))
            newest.put(None)
        except Exception as error:
            newest.put(error)

    thread = threading.Thread(target=keep_up, name=name, daemon=True)
    thread.start()
    try:
        while (frame := newest.get()) is not None:
            if isinstance(frame, Exception):
                raise frame
            yield frame
    finally:
        stop.set()
        thread.join(timeout=1)
