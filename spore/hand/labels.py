"""Read and write labels files, which list images with their angles, poses and subjects."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from spore.hand.io.tables import Table, read_table, write_table

ANGLES = ("azimuth", "elevation")


@dataclass(frozen=True, eq=False)
class Labels:
    """A labelled set of images.

    Attributes
    ----------
    images : list of n Path
        The files.
    angles : (n, 2) array or None
        Azimuth and elevation in degrees.
    poses, subjects : (n,) str array or None
        The name of each image's pose, and of its person.
    """

    images: list[Path]
    angles: np.ndarray | None = None
    poses: np.ndarray | None = None
    subjects: np.ndarray | None = None


def read_labels(path: str | os.PathLike[str]) -> Labels:
    """Read a labels file.

    Parameters
    ----------
    path : path
        A CSV with the column `image` (relative to the file), and `azimuth` and `elevation`, or `pose`, or all three.
        A `subject` column is optional, and other columns are ignored.

    Returns
    -------
    labels : Labels
        With None for the columns that the file lacks.

    Raises
    ------
    ValueError
        Naming the row, if a cell is empty or out of range, or an image is missing.

    Examples
    --------
    >>> import tempfile
    >>> from spore.hand.datasets import training_scenes, write_dataset
    >>> from spore.hand.labels import read_labels
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     labels = read_labels(write_dataset(folder, training_scenes(3, poses=["v"])))
    >>> labels.images[0].name, labels.angles.shape, labels.poses.tolist()
    ('000000.png', (3, 2), ['v', 'v', 'v'])
    """
    table = read_table(path, required=["image"])
    for wanted, heading in product((*ANGLES, "pose", "subject"), table.header):
        if wanted in heading and wanted not in table.header:
            warnings.warn(f"{path}: the column {heading!r} is ignored; to use it, name it {wanted!r}", stacklevel=1)
    angles = table.numbers(ANGLES) if any(name in table for name in ANGLES) else None
    poses, subjects = (_names(table, name) if name in table else None for name in ("pose", "subject"))
    if angles is None and poses is None:
        raise ValueError(f"{path}: needs azimuth and elevation, or pose; it has {', '.join(table.header)}")
    if angles is not None and np.abs(angles).max() > 90:
        row, column = np.argwhere(np.abs(angles) > 90)[0]
        raise table.error(row, f"{ANGLES[column]} is {angles[row, column]:g}, not between -90 and 90 degrees")
    return Labels(table.paths("image"), angles, poses, subjects)


def _names(table: Table, column: str) -> np.ndarray:
    """A name is one name in any letter case, and whichever way a system spells its accents."""
    typed = [normalize("NFC", name) for name in table.text(column)]
    names = respell(typed, [name for name, _ in Counter(typed).most_common()])
    if change := next(((old, new) for old, new in zip(typed, names.tolist(), strict=True) if old != new), None):
        warnings.warn(f"{table.path}: the {column} {change[0]!r} is taken to be {change[1]!r}", stacklevel=1)
    return names


def respell(names: Iterable[str], spellings: Sequence[str]) -> np.ndarray:
    """Replace each name by the first of `spellings` that differs from it at most in letter case, if there is one."""
    by_letters = {spelling.casefold(): spelling for spelling in reversed(spellings)}
    return np.array([by_letters.get(name.casefold(), name) for name in names])


def write_labels(path: str | os.PathLike[str], labels: Labels, *, relative_to: Path | None = None) -> None:
    """Write a labels file, with its images named relative to it and its angles to a hundredth of a degree.

    Parameters
    ----------
    path : path
        The CSV file. An old one survives a failure.
    labels : Labels
        Columns that are None are left out.
    relative_to : Path, optional
        The folder that the file will be moved to, if it will be.
    """
    home = (relative_to or Path(path).parent).resolve()
    way_to = cache(lambda folder: Path(os.path.relpath(Path(folder).resolve(), home)))
    names = [(way_to(folder) / name).as_posix() for folder, name in map(os.path.split, labels.images)]
    columns: dict[str, Any] = {"image": names}
    if labels.angles is not None:
        columns.update(zip(ANGLES, np.round(labels.angles, 2).T, strict=True))
    if labels.poses is not None:
        columns["pose"] = labels.poses
    if labels.subjects is not None:
        columns["subject"] = labels.subjects
    write_table(path, list(columns), zip(*columns.values(), strict=True))
