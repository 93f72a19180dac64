"""Work through many images on all cores, holding only a few at a time."""

import math
import os
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from operator import length_hint
from typing import Any, TypeVar

import numpy as np
from tqdm import tqdm

from spore.forest.threads import count_threads, run_each
from spore.hand.images import ImageLike, read_image

T = TypeVar("T")

_BATCH = 16  # images for each thread
_TRIALS = 3  # batches; the first also pays for loading the models


def map_images(
    function: Callable[[int, np.ndarray], T],
    images: Iterable[ImageLike],
    order: str | None,
    n_jobs: int | None,
    verbose: int,
) -> Iterator[T]:
    """Yield `function(index, image)` for each image in turn, where the image is as `read_image` gives it."""
    if isinstance(images, str | os.PathLike) or (
        isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4))
    ):
        raise ValueError("images must be a sequence of images, but this is a single one: put it in a list")
    results = _in_batches(lambda index, image: function(index, read_image(image, order)), images, n_jobs)
    return (
        iter(tqdm(results, "images", length_hint(images) or None, unit="image", disable=None)) if verbose else results
    )


def _in_batches(function: Callable[[int, Any], T], items: Iterable[Any], n_jobs: int | None) -> Iterator[T]:
    """Threads speed up large images, but on small masks they only fight over the GIL. So both ways are tried."""
    waiting, choices = enumerate(items), (count_threads(n_jobs), 1)
    done: dict[int, T] = {}
    pace = dict.fromkeys(choices, math.inf)  # the fewest seconds that a batch took, by its number of threads

    def work(task: tuple[int, Any]) -> None:
        done[task[0]] = function(*task)

    for number, batch in enumerate(iter(lambda: list(islice(waiting, _BATCH * choices[0])), [])):
        n_threads = choices[number % 2] if number < _TRIALS else min(pace, key=pace.__getitem__)
        start = time.perf_counter()
        run_each(work, batch, n_threads)
        pace[n_threads] = min(pace[n_threads], time.perf_counter() - start)
        yield from (done.pop(index) for index, _ in batch)
