"""Run `spore estimate` over its sources: images on all cores, and videos a frame at a time."""

import time
import warnings
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import lru_cache
from itertools import groupby
from typing import Any

from spore.cli import options
from spore.cli.messages import MISTAKE, count, describe, plain_warnings, progress, say
from spore.cli.rows import Row, RowFormat
from spore.cli.sources import Source
from spore.hand.drawing import draw
from spore.hand.images import read_image, write_image
from spore.hand.video import Video, write_video
from spore.hand.window import Window

IMAGES_WORTH_PROCESSES = 200  # for fewer, threads finish before worker processes have loaded the model

cached_model = lru_cache(maxsize=1)(options.hand_model)


def estimate_all(sources: Sequence[Source], arguments: Namespace) -> int:
    """Print every source's rows, and return the exit code. A source that fails is named, and the rest are done."""
    cached_model.cache_clear()
    cached_model(arguments.model)
    row_format = RowFormat(arguments.json, arguments.joints)
    failures = 0
    for source, outcome in _outcomes(sources, arguments, row_format):
        if isinstance(outcome, Exception):
            cause = describe(outcome)
            say(f"spore: {cause}" if str(source.path) in cause else f"spore: {source.path}: {cause}")
            failures += 1
        elif outcome == 0:
            say(f"{source.path}: no hand found")
    if failures and len(sources) > 1:
        say(f"spore: {failures:,} of {count(len(sources), 'source')} failed")
    return MISTAKE if failures else 0


def _outcomes(
    sources: Sequence[Source], arguments: Namespace, row_format: RowFormat
) -> Iterator[tuple[Source, int | Exception]]:
    """Yield each source with the number of rows that were printed for it, or with its error."""
    for is_video, group in groupby(sources, lambda source: source.is_video):
        batch = list(group)
        if is_video:
            yield from ((source, _follow(source, arguments, row_format)) for source in batch)
            continue
        for source, rows in zip(batch, _read_images(batch, arguments, row_format), strict=True):
            if not isinstance(rows, Exception):
                row_format.print(rows)
            yield source, rows if isinstance(rows, Exception) else len(rows)


def _read_images(
    sources: Sequence[Source], arguments: Namespace, row_format: RowFormat
) -> Iterable[list[Row] | Exception]:
    if len(sources) == 1 or arguments.jobs == 1 or arguments.show:
        results = (_read_image(source, arguments, row_format) for source in sources)
    else:
        from joblib import Parallel, delayed

        warnings.filterwarnings("ignore", ".*adjusting the input task iterator")  # joblib's, after `| head` or Ctrl-C
        backend = "loky" if len(sources) >= IMAGES_WORTH_PROCESSES else "threading"
        parallel = Parallel(arguments.jobs, backend, return_as="generator")
        settings = Namespace(**vars(arguments) | {"sources": None})  # which would be sent with every batch
        results = parallel(delayed(_read_image)(source, settings, row_format) for source in sources)
    return progress(results, len(sources), "image", rows_follow=True)


def _read_image(source: Source, arguments: Namespace, row_format: RowFormat) -> list[Row] | Exception:
    plain_warnings()  # this may be a worker process
    try:
        image = read_image(source.path)
        hands = cached_model(arguments.model).estimate(image, order="bgr", **_model_options(arguments))
    except (ValueError, OSError) as error:
        return error
    if source.overlay:
        write_image(source.overlay, draw(image, hands))
    if arguments.show:
        with Window(str(source.path)) as window:
            picture = draw(image, hands)
            while window.show(picture):
                time.sleep(0.05)
    return row_format.rows(str(source.path), 0, None, hands)


def _follow(source: Source, arguments: Namespace, row_format: RowFormat) -> int | Exception:
    try:
        return _track(source, arguments, row_format)
    except BrokenPipeError:
        raise
    except (ValueError, OSError) as error:
        return error


def _track(source: Source, arguments: Namespace, row_format: RowFormat) -> int:
    video = Video(int(source.path.name) if source.is_camera else source.path)
    frames = cached_model(arguments.model).track(video, **_model_options(arguments))
    n_rows = 0
    with ExitStack() as stack:
        write = source.overlay and stack.enter_context(write_video(source.overlay, video.fps))
        window = arguments.show and stack.enter_context(Window(str(source.path)))
        if source.is_camera:
            stack.enter_context(suppress(KeyboardInterrupt))  # how a recording ends, so its overlay is kept
        # Encoding takes longer than tracking, so each frame is written while the next one is read.
        encoder = stack.enter_context(ThreadPoolExecutor(1))
        written: Future[Any] = encoder.submit(lambda: None)
        stack.callback(lambda: written.result())
        start = time.monotonic()
        for frame in progress(frames, video.length, "frame", rows_follow=True):
            row_format.print(row_format.rows(str(source.path), frame.index, frame.time, frame.hands))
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


def _model_options(arguments: Namespace) -> dict[str, Any]:
    return {name: getattr(arguments, name) for name in ("fov", "joints", "box", "face")}
