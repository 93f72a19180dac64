"""Read and write CSV: any table as people and spreadsheets save it, and labels files in particular."""

import csv
import io
import math
import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from unicodedata import normalize

import numpy as np

from spore.atomic import replacing

ANGLES = ("azimuth", "elevation")
HEADER_SEARCH_ROWS = 100

# Spreadsheets run a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """The cells of a CSV file. Its methods raise ValueError with the file and the row of a bad cell.

    Attributes
    ----------
    header : tuple of str
        Column names, in lower case.
    rows : list of (int, list of str)
        Each row's number, as a spreadsheet shows it, and its cells.
    """

    path: Path
    header: tuple[str, ...]
    rows: list[Row]

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        """Whether there is such a column with anything in it."""
        return name in self.header and any(self._cells(name))

    def text(self, name: str) -> list[str]:
        """Return a column in which every cell is filled."""
        cells = self._cells(name)
        if not all(cells):
            raise self.error(cells.index(""), f"{name} is empty")
        return [cell[1:] if cell[0] == "'" and FORMULA.match(cell) else cell for cell in cells]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return columns of finite numbers, written with decimal points or commas, as (rows, len(names))."""
        values = np.empty((len(self), len(names)))
        for column, name in enumerate(names):
            for row, cell in enumerate(self.text(name)):
                values[row, column] = _number(cell)
                if not math.isfinite(values[row, column]):
                    raise self.error(row, f"{name} is {cell!r}, not a number")
        return values

    def paths(self, name: str) -> list[Path]:
        """Return a column of files that exist, named relative to the table."""
        paths = [self.path.parent / cell.replace("\\", "/") for cell in self.text(name)]
        for row, path in enumerate(paths):
            if not path.is_file():
                raise self.error(row, f"there is no file {str(path)!r}")
        return paths

    def error(self, row: int, cause: str) -> ValueError:
        """Return the error to raise about `rows[row]`."""
        return ValueError(f"{self.path}, row {self.rows[row][0]}: {cause}")

    def _cells(self, name: str) -> list[str]:
        if self.header.count(name) != 1:
            raise ValueError(f"{self.path}: needs one column named {name}; it has {', '.join(self.header)}")
        column = self.header.index(name)
        return [cells[column] if column < len(cells) else "" for _, cells in self.rows]


def read_table(path: str | os.PathLike[str], required: Sequence[str] = ()) -> Table:
    """Read a UTF-8 table of two or more columns, separated by commas, semicolons or tabs.

    Blank rows and anything above the header are skipped. The header is the first row that holds the `required`
    names, in any letter case; with none required, it is the first row that is as wide as most.
    """
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        delimiter, start = _find_header(path, text, required)
        (_, header), *rows = islice(_rows(text, delimiter), start, None)
    except UnicodeDecodeError:
        raise ValueError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    except csv.Error as error:
        raise ValueError(f"{path}: not a CSV file ({error})") from None
    table = Table(path, tuple(name.lower() for name in header), rows)
    if not rows:
        raise ValueError(f"{path}: has no rows below its header")
    for row, (_, cells) in enumerate(rows):
        if any(cells[len(header) :]):
            raise table.error(row, f"more cells than the header's {len(header)}; put quotes round any with a comma")
    return table


def _rows(text: str, delimiter: str) -> Iterable[Row]:
    for number, cells in enumerate(csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True), 1):
        stripped = [cell.strip() for cell in cells]
        if any(stripped):
            yield number, stripped


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int]:
    """Return the delimiter, and the header's place among the rows that are not blank."""
    for delimiter in "\t;,":  # commas last: they may be decimal commas
        rows = islice(_rows(text, delimiter), HEADER_SEARCH_ROWS)
        filled = [[cell.lower() for cell in cells if cell] for _, cells in rows]
        if not filled:
            continue
        usual_width = Counter(map(len, reversed(filled))).most_common(1)[0][0]
        for place, names in enumerate(filled):
            is_header = set(required) <= set(names) if required else len(names) >= usual_width > 1
            if is_header and len(names) > 1:
                return delimiter, place
    wanted = f"{', '.join(required)} and another column" if required else "two or more columns"
    raise ValueError(f"{path}: found no header row that names {wanted}")


def _number(cell: str) -> float:
    try:
        return float(
            normalize("NFKC", cell).replace(",", ".").replace("\N{MINUS SIGN}", "-").removesuffix("\N{DEGREE SIGN}")
        )
    except ValueError:
        return math.nan


def write_rows(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Write rows of CSV. Text stays text in a spreadsheet; None and NaN become empty cells."""
    csv.writer(stream, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if FORMULA.match(value) else value
    return None if isinstance(value, float | np.floating) and math.isnan(value) else value


def write_table(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file that `read_table` reads back. An older file survives a failure."""
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
        write_rows(stream, [header])
        write_rows(stream, rows)


@dataclass(frozen=True, eq=False)
class Labels:
    """A labelled set of images.

    Attributes
    ----------
    images : list of Path
    angles : (n, 2) array or None
        Azimuth and elevation in degrees.
    poses, subjects : (n,) array of str, or None
    """

    images: list[Path]
    angles: np.ndarray | None = None
    poses: np.ndarray | None = None
    subjects: np.ndarray | None = None


def read_labels(path: str | os.PathLike[str]) -> Labels:
    """Read a CSV with `image` (relative to the file) and `azimuth,elevation`, or `pose`, or all three.

    A `subject` column is optional, and other columns are ignored.
    """
    table = read_table(path, required=["image"])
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


def write_labels(path: str | os.PathLike[str], labels: Labels) -> None:
    """Write a labels file, with its images named relative to it and its angles to a hundredth of a degree."""
    home = Path(path).parent.resolve()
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
