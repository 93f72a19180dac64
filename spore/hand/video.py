"""Stream frames from a file, a camera or an iterable, and into a file."""

import itertools
import os
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from queue import Empty, Queue

import cv2
import numpy as np

from spore.atomic import replacing
from spore.hand.images import ImageLike, read_image
from spore.hand.io.pixels import interpret, is_grey

VideoLike = str | os.PathLike | int | Iterable[ImageLike]
TimedImages = Generator[tuple[int, float, np.ndarray], None, None]

VIDEO_SUFFIXES = frozenset({
    ".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts",
    ".webm", ".wmv",
})  # fmt: skip

_CODECS = {".avi": "MJPG", ".mkv": "mp4v", ".mov": "mp4v", ".mp4": "mp4v", ".webm": "VP80"}
_DEFAULT_FPS = 30.0
_DARK = 48
_LONGEST_DAMAGE = 300  # frames in a row that may fail to decode before a file counts as ended


def silence_opencv() -> None:
    """Keep OpenCV's and FFmpeg's own logs off stderr, in workers too. Call it before the first video is opened."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    # The function moved between OpenCV 4 and 5.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)


class Video:
    """One pass over the frames of a file, a camera or an iterable, in constant memory.

    Iterating gives each frame's index, its time in seconds, and its image as `read_image` returns it. A camera
    gives its newest frame, so its indices skip those that the reader was too slow for.

    Parameters
    ----------
    source : path, camera index, or iterable of images
    order : {"bgr", "rgb"}, optional
        The order of the channels, for an iterable of colour arrays.

    Attributes
    ----------
    fps : float
        Frames a second; 30 where the source does not say.
    length : int or None
        The number of frames that the source declares, which a file may get wrong.
    """

    def __init__(self, source: VideoLike, order: str | None = None) -> None:
        self.fps = _DEFAULT_FPS
        self.length: int | None = None
        if isinstance(source, str | os.PathLike):
            Path(source).open("rb").close()  # the system's error says why; OpenCV's does not
            # An absolute path cannot be taken for one of FFmpeg's protocols.
            capture = cv2.VideoCapture(str(Path(source).absolute()), cv2.CAP_FFMPEG)
            self._prepare(capture, ValueError(f"{os.fspath(source)}: not a video, or a damaged one"))
            self._frames = _interpreted(self._read_file(capture, os.fspath(source)), os.fspath(source))
        elif isinstance(source, int | np.integer):
            capture = cv2.VideoCapture(int(source))
            self._prepare(capture, OSError(f"camera {source}: not found, in use, or not permitted"))
            self._frames = _interpreted(_read_camera(capture, f"camera {source}"), f"camera {source}")
        elif isinstance(source, np.ndarray) and source.ndim < 4 and (source.ndim < 3 or source.shape[2] <= 4):
            raise ValueError(f"an array of shape {source.shape} is one image, not a sequence of frames")
        else:
            self._frames = ((index, index / self.fps, read_image(image, order)) for index, image in enumerate(source))

    def __iter__(self) -> TimedImages:
        with closing(self._frames):  # a loop that is left early frees its camera at once
            yield from self._frames

    def _prepare(self, capture: cv2.VideoCapture, failure: Exception) -> None:
        if not capture.isOpened():
            raise failure
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps, length = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        self.fps = fps if 0 < fps < np.inf else _DEFAULT_FPS
        self.length = int(length) if 0 < length < 2**31 else None

    def _read_file(self, capture: cv2.VideoCapture, name: str) -> TimedImages:
        count, failures, seconds = 0, 0, -1 / self.fps
        try:
            while failures < _LONGEST_DAMAGE:
                decoded, image = capture.read()
                failures = 0 if decoded else failures + 1
                if decoded:
                    stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                    seconds = stamp if stamp > seconds else seconds + 1 / self.fps
                    yield count, seconds, image
                    count += 1
        finally:
            capture.release()
        if count == 0:
            raise ValueError(f"{name}: no frame of this video can be decoded")
        # Some containers give only a duration, from which the declared length is rounded.
        if self.length is not None and count < self.length - 2:
            warnings.warn(f"{name}: ends early, after {count} of the {self.length} frames it declares", stacklevel=1)


def _interpreted(frames: TimedImages, name: str) -> TimedImages:
    """Decoders give masks as BGR too. But a fade, or a grey moment in a colour video, is not one."""
    has_colour = False
    with closing(frames):
        for index, seconds, image in frames:
            has_colour = has_colour or not is_grey(image)
            yield index, seconds, image if has_colour or image.max() < _DARK else interpret(image, "bgr", name)


def _read_camera(capture: cv2.VideoCapture, name: str) -> TimedImages:
    newest: Queue[tuple[int, float, np.ndarray] | None] = Queue()
    stop = threading.Event()

    def drain() -> None:
        start = time.monotonic()
        try:
            for index in itertools.count():
                delivered, image = capture.read()
                if stop.is_set() or not delivered:
                    return
                with suppress(Empty):
                    newest.get_nowait()
                newest.put((index, time.monotonic() - start, image))
        finally:
            capture.release()
            newest.put(None)

    thread = threading.Thread(target=drain, name=name, daemon=True)
    thread.start()
    try:
        while (frame := newest.get()) is not None:
            yield frame
        raise OSError(f"{name}: stopped delivering frames")
    finally:
        stop.set()
        thread.join(timeout=1)


@contextmanager
def write_video(path: str | os.PathLike, fps: float = _DEFAULT_FPS) -> Iterator[Callable[[np.ndarray], None]]:
    """Give a function that appends a uint8 BGR picture to a video, which replaces `path` once it is whole.

    The suffix picks the codec: MPEG-4 for .mp4, .mov and .mkv, VP8 for .webm (which browsers play), and
    Motion JPEG for .avi. Odd widths and heights are padded by a pixel.
    """
    name, suffix = os.fspath(path), Path(path).suffix.lower()
    if suffix not in _CODECS:
        raise ValueError(f"{name}: a video's name must end in one of {', '.join(_CODECS)}")
    writer, count, shape = cv2.VideoWriter(), 0, None

    def write(picture: np.ndarray) -> None:
        nonlocal count, shape
        height, width = picture.shape[:2]
        if shape is None:
            shape, size = picture.shape, (width + width % 2, height + height % 2)
            if not writer.open(str(temporary.absolute()), cv2.VideoWriter.fourcc(*_CODECS[suffix]), fps, size):
                raise OSError(f"{name}: cannot be opened for writing as a {width} x {height} video")
        if picture.shape != (*shape[:2], 3) or picture.dtype != np.uint8:
            raise ValueError(f"{name}: frame {count} is {picture.dtype} {picture.shape}, not uint8 {(*shape[:2], 3)}")
        writer.write(cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE))
        count += 1

    with replacing(path) as temporary:
        try:
            yield write
        finally:
            writer.release()
        if count == 0:
            raise ValueError(f"{name}: there are no frames to write")
        # OpenCV reports no failed write, so count the file's packets, without decoding them.
        written = cv2.VideoCapture(str(temporary.absolute()), cv2.CAP_FFMPEG, [cv2.CAP_PROP_FORMAT, -1])
        packets = sum(iter(written.grab, False))
        written.release()
        if packets < count:
            raise OSError(f"{name}: could not be written in full; is the disk full?")
