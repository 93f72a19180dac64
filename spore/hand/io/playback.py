"""Decode a video file or a stream with PyAV, as a player shows it: upright, in square pixels, and on time."""

import itertools
import warnings
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from spore.hand.io.pixels import check_pixel_count

_TIMEOUT = 10.0  # seconds for which a server may be silent
_SLACK = 0.5  # seconds by which a whole file may fall short of the duration that it declares


class VideoReader:
    """An open file or stream. Messages call it `name`.

    Attributes
    ----------
    fps, length : float and int, or None
        As declared. Neither is used for a frame that has a time of its own.
    is_camera : bool
        Whether this is a network camera's Motion JPEG, which has no times.
    """

    def __init__(self, source: str | Path, name: str) -> None:
        self._name = name
        self._ends_early = False
        self._is_stream = isinstance(source, str)
        try:
            self._container = av.open(
                source if self._is_stream else f"file:{source}",  # a file's name may look like a protocol
                container_options={"fpsprobesize": "0"} if self._is_stream else {},
                timeout=_TIMEOUT if self._is_stream else None,
            )
        except av.FFmpegError as error:
            if isinstance(error, av.ExitError):
                raise TimeoutError(f"{name}: no answer in {_TIMEOUT:g} seconds") from None
            if isinstance(error, OSError) or (self._is_stream and not isinstance(error, av.InvalidDataError)):
                raise OSError(error.errno, error.strerror, name) from None  # without the URL's password
            raise ValueError(f"{name}: not a video, or a damaged one") from None
        stream: Any = self._container.streams.best("video")
        if stream is None or stream.codec_context is None or self._container.format.name == "tty":  # tty is any text
            self._container.close()
            raise ValueError(f"{name}: not a video, or a damaged one")
        self._stream = stream
        self.is_camera = self._is_stream and self._container.format.name == "mpjpeg"
        stream.codec_context.thread_type = "SLICE" if self._is_stream else "AUTO"  # frame threads delay a live one
        # A bare stream, such as a .h264 file, tells only its decoder its rate, and some give their clock's instead.
        is_bare = av.format.Flags.no_timestamps in av.format.Flags(self._container.format.flags)
        rate = float((stream.codec_context.framerate if is_bare else stream.average_rate) or stream.guessed_rate or 0)
        self.fps = None if rate == 0 or (is_bare and rate >= 1000) else rate
        self._duration = (self._container.duration or 0) / av.time_base
        self.length = stream.frames or round(self._duration * (self.fps or 0)) or None

    def frames(self, period: float) -> Generator[tuple[int, float, np.ndarray], None, None]:
        """Yield each frame's index, seconds since the first, and BGR picture. One with no time comes `period` later."""
        display, seconds, origin = None, -period, None
        with self._container:
            for index, frame in enumerate(self._decode()):
                display = display or _Display(frame, float(self._stream.sample_aspect_ratio or 1), self._name)
                ticks = frame.best_effort_timestamp
                stamp = None if ticks is None else float(ticks * self._stream.time_base)
                if stamp is not None and origin is not None and stamp - origin > seconds:
                    seconds = stamp - origin
                else:  # the first frame, one with no time, or a clock that starts again, as in joined recordings
                    seconds += period
                    origin = origin if stamp is None else stamp - seconds
                yield index, seconds, display(frame)

    def _decode(self) -> Iterator[av.VideoFrame]:
        """Every frame that decodes, and then a warning if some did not."""
        count, n_damaged = 0, 0
        for packet in itertools.chain(self._packets(), [None]):  # None asks for the frames that the decoder holds
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                frames, n_damaged = [], n_damaged + 1
            count += len(frames)
            yield from frames
        if count == 0:
            raise ValueError(f"{self._name}: no frame of this video can be decoded")
        if self._ends_early:
            extent = (
                f"{count} of the {self.length} frames it declares" if count < (self.length or 0) else f"{count} frames"
            )
            warnings.warn(f"{self._name}: ends early, after {extent}", stacklevel=1)
        elif n_damaged:
            warnings.warn(f"{self._name}: is damaged, and {n_damaged} of its frames are left out", stacklevel=1)

    def _packets(self) -> Iterator[av.Packet]:
        """The video's packets. Those of all streams say whether it is whole, as the sound may outlast the pictures."""
        end, is_cut = 0.0, False
        try:
            for packet in filter(lambda packet: packet.size, self._container.demux()):
                is_cut = packet.is_corrupt
                if packet.pts is not None and packet.time_base is not None:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream_index == self._stream.index:
                    yield packet
        except av.FFmpegError:
            is_cut = True
        self._ends_early = is_cut or 0 < end < self._duration - _SLACK


class _Display:
    """Converts frames to BGR at the first one's size, with square pixels, turned and mirrored as its matrix says."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float, name: str) -> None:
        self._size = max(1, round(first.width * pixel_aspect)), first.height
        check_pixel_count(self._size[::-1], name)
        self._reformatter = VideoReformatter()
        matrix: Any = first.side_data.get("DISPLAYMATRIX")
        # The matrix takes a stored (x, y) to (a x + c y, b x + d y).
        a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(matrix, np.int32)[:5].tolist()
        self._transposes = abs(b) > abs(a)
        across, down = (c, b) if self._transposes else (a, d)
        self._flip = {(True, False): 1, (False, True): 0, (True, True): -1}.get((across < 0, down < 0))

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        picture: np.ndarray = self._reformatter.reformat(frame, *self._size, "bgr24", threads=1).to_ndarray()
        if self._transposes:
            picture = cv2.transpose(picture)
        return np.ascontiguousarray(picture) if self._flip is None else cv2.flip(picture, self._flip)
