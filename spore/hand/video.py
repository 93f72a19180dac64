"""Stream frames from a file, a URL, a camera or an iterable, and into a file."""

import itertools
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from spore.atomic import replacing
from spore.hand.images import ImageLike, read_image
from spore.hand.io.cameras import TimedImages, newest_frames, read_camera
from spore.hand.io.pixels import interpret

VideoLike = str | os.PathLike | int | Iterable[ImageLike]

VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3g2", ".3gp", ".asf", ".avi", ".divx", ".dv", ".f4v", ".flv", ".gif", ".h264", ".h265", ".hevc",
    ".ivf", ".m1v", ".m2t", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".mxf", ".ogv", ".qt", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})  # fmt: skip

_DEFAULT_FPS = 30.0
_DARK = 48  # a frame with no brighter level is a fade


def silence_opencv() -> None:
    """Keep OpenCV's own log off stderr, in workers too."""
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # The function moved between OpenCV 4 and 5.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)


def is_url(source: object) -> bool:
    """Whether this is a stream's address, such as "rtsp://camera/live". A Path never is."""
    return isinstance(source, str) and re.match(r"[a-z][a-z0-9+]+://", source) is not None


def without_password(url: str) -> str:
    """A URL as it may be printed."""
    return re.sub(r"(?<=://)[^/]*@", "", url, count=1)


class Video:
    """One pass over the frames of a file, a stream, a camera or an iterable, in constant memory.

    Iterating gives each frame's index, its time, and its image as `read_image` returns it. Times are seconds since
    the first frame, and always increase: a file's or a stream's own, and for a camera the clock's. A camera gives
    its newest frame, so its indices skip those that the reader was too slow for.

    Parameters
    ----------
    source : path, URL, int or iterable of images
        A number is a camera's index.
    order : {"bgr", "rgb"}, optional
        The order of the channels, for an iterable of colour arrays.
    times : iterable of float, optional
        Each frame's time in seconds, for an iterable of images. By default there are 30 to a second.

    Attributes
    ----------
    fps : float
        The frames a second that the source declares, or 30. Frames may come at any other pace.
    length : int or None
        The number of frames that the source declares, which a file may get wrong.

    Examples
    --------
    >>> import numpy as np
    >>> from spore.hand.video import Video
    >>> [(index, time) for index, time, _ in Video(np.zeros((2, 48, 64), bool), times=[10, 10.5])]
    [(0, 0.0), (1, 0.5)]
    """

    def __init__(self, source: VideoLike, order: str | None = None, *, times: Iterable[float] | None = None) -> None:
        self.fps = _DEFAULT_FPS
        self.length: int | None = None
        if times is not None and isinstance(source, str | os.PathLike | int | np.integer):
            raise ValueError("times is for an iterable of images; a video or a camera has its own")
        if isinstance(source, str | os.PathLike):
            self._frames = self._open_video(source)
        elif isinstance(source, int | np.integer):
            self._frames = self._open_camera(int(source))
        elif isinstance(source, np.ndarray) and source.ndim < 4 and (source.ndim < 3 or source.shape[2] <= 4):
            raise ValueError(f"an array of shape {source.shape} is one image, not a sequence of frames")
        else:
            steady = (index / _DEFAULT_FPS for index in itertools.count())
            self._frames = _timed(source, order, iter(steady if times is None else times))

    def __iter__(self) -> TimedImages:
        with closing(self._frames):  # a loop that is left early frees its camera at once
            yield from self._frames

    def _open_video(self, source: str | os.PathLike) -> TimedImages:
        from spore.hand.io.playback import VideoReader  # PyAV is slow to import, and photos do without it

        name = without_password(str(source)) if is_url(source) else os.fspath(source)
        playback = VideoReader(str(source) if is_url(source) else Path(source), name)
        self.fps, self.length = playback.fps or _DEFAULT_FPS, playback.length
        frames = playback.frames(1 / self.fps)
        if playback.is_camera:
            frames = newest_frames((image for _, _, image in frames), name)
        return _interpreted(frames, name)

    def _open_camera(self, index: int) -> TimedImages:
        capture, name = cv2.VideoCapture(index), f"camera {index}"
        if not capture.isOpened():
            raise OSError(f"{name}: not found, in use, or not permitted")
        if 0 < (fps := capture.get(cv2.CAP_PROP_FPS)) < math.inf:
            self.fps = fps
        return _interpreted(newest_frames(read_camera(capture, name), name), name)


def _timed(images: Iterable[ImageLike], order: str | None, times: Iterator[float]) -> TimedImages:
    start, last = None, -math.inf
    for index, image in enumerate(images):
        time = float(next(times, math.nan))
        if not last < time < math.inf:
            raise ValueError(f"times must increase, and hold one for each image; see that of frame {index}")
        start, last = time if start is None else start, time
        yield index, time - start, read_image(image, order)


def _interpreted(frames: TimedImages, name: str) -> TimedImages:
    """Decoders give masks as BGR too. But a fade is not one, nor is a flat moment in what was mostly photos."""
    photos_lead = 0  # by how many the frames that were photos outnumber the masks
    with closing(frames):
        for index, seconds, image in frames:
            if photos_lead <= 0 and image.max() >= _DARK:
                image = interpret(image, "bgr", name)
                photos_lead += 1 if image.ndim == 3 else -1
            yield index, seconds, image


@contextmanager
def write_video(
    path: str | os.PathLike, fps: float = _DEFAULT_FPS, *, comment: str = ""
) -> Iterator[Callable[..., None]]:
    """Write a video in a `with` block. It replaces `path` only once it is whole.

    Parameters
    ----------
    path : path
        Its suffix picks the codec: H.264 for .mp4, .mov and .mkv, VP8 for .webm, and Motion JPEG for .avi.
    fps : float
        Frames a second.
    comment : str
        Text that an .mp4 or a .mov keeps in its header, as the name of its track.

    Yields
    ------
    write : callable
        `write(picture, time=None)` appends a (height, width, 3) uint8 BGR picture. `time` is in seconds; without it,
        a picture comes 1 / `fps` after the last. Odd widths and heights are padded by a pixel.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from spore.hand.video import Video, write_video
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with write_video(f"{folder}/clip.mp4", fps=10) as write:
    ...         for _ in range(3):
    ...             write(np.zeros((48, 64, 3), np.uint8))
    ...     [round(time, 3) for _, time, _ in Video(f"{folder}/clip.mp4")]
    [0.0, 0.1, 0.2]
    """
    from spore.hand.io.recording import VideoWriter

    with replacing(path) as temporary, VideoWriter(temporary, os.fspath(path), fps, comment) as recording:
        yield recording.write
