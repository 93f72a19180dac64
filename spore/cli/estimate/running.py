"""Run `spore estimate` over its sources: images on all cores, and videos a frame at a time."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from spore.cli import options
from spore.cli.estimate.rows import Row, RowFormat
from spore.cli.estimate.sources import OVERLAY_COMMENT, Source
from spore.cli.messages import USAGE_ERROR, count, describe, printable, progress, say
from spore.hand.drawing import draw
from spore.hand.estimator import HandEstimator
from spore.hand.images import read_image, write_image
from spore.hand.tracking.filters import SMOOTHING
from spore.hand.video import Video, write_video
from spore.hand.window import Window
from spore.parallel.streams import map_in_order


def estimate_all(sources: Sequence[Source], arguments: Namespace) -> int:
    """Print every source's rows, and return the exit code. A source that fails is named, and the rest are done."""
    runner = _Runner(
        options.hand_model(arguments.model),
        {name: getattr(arguments, name) for name in ("fov", "joints", "hand", "mirrored", "box", "face")},
        SMOOTHING if arguments.smoothing is None else arguments.smoothing,
        RowFormat(arguments.json, arguments.joints),
        arguments.show,
    )
    failures = 0
    for source, outcome in zip(sources, runner.outcomes(sources, arguments.jobs), strict=True):
        if isinstance(outcome, Exception):
            cause = describe(outcome)
            say(f"spore: {cause}" if source.name in cause else f"spore: {source.name}: {cause}")
            failures += 1
        elif outcome == 0:
            say(f"{source.name}: no hand found")
    if failures and len(sources) > 1:
        say(f"spore: {failures:,} of {count(len(sources), 'source')} failed")
    return USAGE_ERROR if failures else 0


@dataclass(frozen=True)
class _Runner:
    """Reads sources with one model, and prints and draws what it finds."""

    model: HandEstimator
    keywords: dict[str, Any]  # of `estimate` and `track`
    smoothing: float
    row_format: RowFormat
    show: bool

    def outcomes(self, sources: Sequence[Source], n_jobs: int) -> Iterator[int | Exception]:
        """Print each source's rows, and yield their number or its error."""
        for is_video, group in groupby(sources, lambda source: source.is_video):
            batch = list(group)
            if is_video:
                yield from map(self._read_video, batch)
                continue
            results = map_in_order(self._read_image, batch, 1 if self.show else n_jobs)
            for rows in progress(results, len(batch), "image", rows_follow=True):
                if not isinstance(rows, Exception):
                    self.row_format.print(rows)
                yield rows if isinstance(rows, Exception) else len(rows)

    def _read_image(self, source: Source) -> list[Row] | Exception:
        try:
            image = read_image(source.path)
            hands = self.model.estimate(image, order="bgr", **self.keywords)
        except (ValueError, OSError) as error:
            return error
        if source.overlay:
            write_image(source.overlay, draw(image, hands), comment=OVERLAY_COMMENT)
        if self.show:
            with Window(printable(source.name)) as window:
                picture = draw(image, hands)
                while window.show(picture):
                    time.sleep(0.05)
        return self.row_format.rows(source.name, 0, None, hands)

    def _read_video(self, source: Source) -> int | Exception:
        try:
            return self._track(source)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            return error

    def _track(self, source: Source) -> int:
        video = Video(source.address)
        frames = self.model.track(video, smoothing=self.smoothing, **self.keywords)
        is_camera = isinstance(source.address, int)
        n_rows = 0
        with ExitStack() as stack:
            if source.is_live:
                stack.enter_context(suppress(KeyboardInterrupt))  # the usual way to end it
            record = source.overlay and stack.enter_context(_overlay(source.overlay, video.fps, source.is_live))
            window = self.show and stack.enter_context(Window(printable(source.name)))
            start = time.monotonic()
            for frame in progress(frames, video.length, "frame", rows_follow=True):
                self.row_format.print(self.row_format.rows(source.name, frame.index, frame.time, frame.hands))
                n_rows += len(frame.hands)
                if record:
                    record(draw(frame.image, frame.hands), frame.time)
                if window:
                    picture = draw(frame.image, frame.hands, mirror=is_camera and not self.keywords["mirrored"])
                    time.sleep(0 if is_camera else max(start + frame.time - time.monotonic(), 0))
                    if not window.show(picture):
                        break
        return n_rows


@contextmanager
def _overlay(path: Path, fps: float, is_live: bool) -> Iterator[Callable[[np.ndarray, float], None]]:
    """Give a function that writes a frame while the next is read. A live recording is kept, whatever ends it."""
    pending: list[Future[None]] = []
    ending = None

    def record(picture: np.ndarray, seconds: float) -> None:
        if pending:
            pending[0].result()
        pending[:] = [encoder.submit(write, picture, seconds)]

    with write_video(path, fps, comment=OVERLAY_COMMENT) as write, ThreadPoolExecutor(1) as encoder:
        try:
            yield record
        except BaseException as error:
            if not (is_live and pending):
                raise
            ending = error
        if pending:
            pending[0].result()
    if ending:
        raise ending
