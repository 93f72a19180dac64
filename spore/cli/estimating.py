"""Run `spore estimate` over its sources: images on all cores, and videos a frame at a time."""

import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from spore.cli import options
from spore.cli.messages import MISTAKE, count, describe, progress, say
from spore.cli.rows import Row, RowFormat
from spore.cli.sources import Source
from spore.hand.batches import map_in_order
from spore.hand.drawing import draw
from spore.hand.estimator import HandEstimator
from spore.hand.images import read_image, write_image
from spore.hand.video import Video, write_video
from spore.hand.window import Window


def estimate_all(sources: Sequence[Source], arguments: Namespace) -> int:
    """Print every source's rows, and return the exit code. A source that fails is named, and the rest are done."""
    reader = _Reader(
        options.hand_model(arguments.model),
        {name: getattr(arguments, name) for name in ("fov", "joints", "box", "face")},
        RowFormat(arguments.json, arguments.joints),
        arguments.show,
    )
    failures = 0
    for source, outcome in zip(sources, reader.outcomes(sources, arguments.jobs), strict=True):
        if isinstance(outcome, Exception):
            cause = describe(outcome)
            say(f"spore: {cause}" if str(source.path) in cause else f"spore: {source.path}: {cause}")
            failures += 1
        elif outcome == 0:
            say(f"{source.path}: no hand found")
    if failures and len(sources) > 1:
        say(f"spore: {failures:,} of {count(len(sources), 'source')} failed")
    return MISTAKE if failures else 0


@dataclass(frozen=True)
class _Reader:
    model: HandEstimator
    keywords: dict[str, Any]  # of `estimate` and `track`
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
            write_image(source.overlay, draw(image, hands))
        if self.show:
            with Window(str(source.path)) as window:
                picture = draw(image, hands)
                while window.show(picture):
                    time.sleep(0.05)
        return self.row_format.rows(str(source.path), 0, None, hands)

    def _read_video(self, source: Source) -> int | Exception:
        try:
            return self._track(source)
        except BrokenPipeError:
            raise
        except (ValueError, OSError) as error:
            return error

    def _track(self, source: Source) -> int:
        video = Video(int(source.path.name) if source.is_camera else source.path)
        frames = self.model.track(video, **self.keywords)
        n_rows = 0
        with ExitStack() as stack:
            write = source.overlay and stack.enter_context(write_video(source.overlay, video.fps))
            window = self.show and stack.enter_context(Window(str(source.path)))
            if source.is_camera:
                stack.enter_context(suppress(KeyboardInterrupt))  # how a recording ends, so its overlay is kept
            # Encoding takes longer than tracking, so each frame is written while the next one is read.
            encoder = stack.enter_context(ThreadPoolExecutor(1))
            written: Future[Any] = encoder.submit(lambda: None)
            stack.callback(lambda: written.result())
            start = time.monotonic()
            for frame in progress(frames, video.length, "frame", rows_follow=True):
                self.row_format.print(self.row_format.rows(str(source.path), frame.index, frame.time, frame.hands))
                n_rows += len(frame.hands)
                if not (write or window):
                    continue
                picture = draw(frame.image, frame.hands)
                if write:
                    written.result()
                    written = encoder.submit(write, picture)
                if window:
                    time.sleep(0 if source.is_camera else max(start + frame.time - time.monotonic(), 0))
                    if not window.show(picture):
                        break
        return n_rows
