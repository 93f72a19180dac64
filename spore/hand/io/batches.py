"""Work through many images on all cores, holding only a few at a time."""

import copy
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import length_hint
from pathlib import Path
from typing import TypeVar

import numpy as np
from tqdm import tqdm

from spore.hand.images import ImageLike, read_image
from spore.parallel.streams import map_in_order

T = TypeVar("T")


def map_images(
    function: Callable[[int, np.ndarray], T],
    images: Iterable[ImageLike],
    order: str | None,
    n_jobs: int | None,
    verbose: int,
) -> Iterator[T]:
    """Yield `function(index, image)` for each image in turn, where the image is as `read_image` gives it."""
    check_images(images)
    are_files = isinstance(images, Sequence) and all(isinstance(image, str | os.PathLike) for image in images)
    # A stream, such as a camera's, may fill one buffer again while its earlier images still wait.
    steady = images if isinstance(images, Sequence | np.ndarray) else map(copy.copy, images)
    tasks = list(enumerate(steady)) if are_files else enumerate(steady)
    results = map_in_order(lambda task: function(task[0], read_image(task[1], order)), tasks, n_jobs)
    return (
        iter(tqdm(results, "images", length_hint(images) or None, unit="image", disable=None)) if verbose else results
    )


def check_images(images: Iterable[ImageLike]) -> None:
    """Refuse one image, or a folder, in place of many."""
    if isinstance(images, str | os.PathLike) and Path(images).is_dir():
        raise ValueError(f"{images}: is a folder; pass a list of its files, such as sorted(folder.glob('*.jpg'))")
    if isinstance(images, str | os.PathLike) or (
        isinstance(images, np.ndarray) and (images.ndim == 2 or (images.ndim == 3 and images.shape[2] <= 4))
    ):
        raise ValueError("images must be a sequence of images, but this is a single one: put it in a list")
