"""Encode pictures with PyAV into a video that keeps each one's time and that browsers play."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

# Encoder, pixel format and options. They favour speed, since encoding takes longer than tracking.
_H264 = ("libx264", "yuv420p", {"preset": "ultrafast", "crf": "23"})
_VP8 = ("libvpx", "yuv420p", {"deadline": "realtime", "cpu-used": "8", "crf": "10", "b": "20M"})
_MJPEG = ("mjpeg", "yuvj420p", {"qmin": "3", "qmax": "3"})
CODECS = {".avi": _MJPEG, ".mkv": _H264, ".mov": _H264, ".mp4": _H264, ".webm": _VP8}

_TICK = Fraction(1, 90_000)  # seconds


class VideoWriter:
    """A video that is written to `path` in a `with` block. Messages call it `name`."""

    def __init__(self, path: Path, name: str, fps: float, comment: str) -> None:
        self._name, self._suffix, self._comment = name, path.suffix.lower(), comment
        if self._suffix not in CODECS:
            raise ValueError(f"{name}: a video's name must end in one of {', '.join(CODECS)}")
        if not 0 < fps < math.inf:
            raise ValueError(f"{name}: fps must be above 0, not {fps}")
        self._rate = Fraction(float(fps)).limit_denominator(1001)
        self._tick = 1 / self._rate if self._suffix == ".avi" else _TICK  # AVI has one slot for each frame
        self._count, self._time, self._ticks = 0, -1 / float(fps), -1
        self._period = 1 / float(fps)
        self._reformatter = VideoReformatter()
        # With its index first, a browser starts to play before it has the whole file.
        options = {"movflags": "faststart"} if self._suffix in (".mov", ".mp4") else {}
        self._container = av.open(f"file:{path}", "w", container_options=options)

    def write(self, picture: np.ndarray, time: float | None = None) -> None:
        height, width = picture.shape[:2]
        if self._count == 0:
            self._shape = (height, width, 3)
            self._stream = self._add_stream(width + width % 2, height + height % 2)
        if picture.shape != self._shape or picture.dtype != np.uint8:
            found = f"{picture.dtype} {picture.shape}"
            raise ValueError(f"{self._name}: frame {self._count} is {found}, not uint8 {self._shape}")
        time = self._time + self._period if time is None else float(time)
        if not (0 <= time < math.inf and (self._count == 0 or time >= self._time)):
            raise ValueError(f"{self._name}: frame {self._count} is at {time:g} s; times must increase from 0")
        self._time, self._ticks = time, max(round(time / self._tick), self._ticks + 1)
        if height % 2 or width % 2:
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        with self._naming_errors():
            frame = self._reformatter.reformat(
                av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(picture), "bgr24"),
                format=self._stream.codec_context.pix_fmt,
                dst_colorspace=Colorspace.ITU601,
                dst_color_range=self._stream.codec_context.color_range,
                threads=1,
            )
            frame.pts, frame.time_base = self._ticks, self._tick
            self._encode(frame)
        self._count += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        try:
            if failure is None:
                if self._count == 0:
                    raise ValueError(f"{self._name}: there are no frames to write")
                with self._naming_errors():
                    self._encode(None)
                    self._container.close()
        finally:
            with suppress(av.FFmpegError):
                self._container.close()

    def _add_stream(self, width: int, height: int) -> Any:
        encoder, pixel_format, options = CODECS[self._suffix]
        stream: Any = self._container.add_stream(encoder, self._rate, dict(options), time_base=self._tick)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt, codec.thread_type = width, height, pixel_format, "AUTO"
        # Untagged, a player would guess the colours from the picture's size.
        codec.colorspace = Colorspace.ITU601
        codec.color_range = ColorRange.JPEG if encoder == "mjpeg" else ColorRange.MPEG
        if self._comment:
            stream.metadata["handler_name"] = self._comment
        return stream

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = max(1, round(self._period / self._tick))  # it matters only for the last frame
            self._container.mux(packet)

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(f"{self._name}: could not be written in full ({error.strerror})") from error
