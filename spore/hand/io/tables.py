"""Read any CSV table as people and spreadsheets save it, and write one in which text stays text."""

import csv
import io
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO
from unicodedata import normalize

import numpy as np

from spore.atomic import replacing

HEADER_SEARCH_ROWS = 100

# Spreadsheets run a cell that starts like this, unless an apostrophe comes first.
FORMULA = re.compile(r"'*[=+\-@\t\r]")

DEGREES = re.compile(r"[ _]*[(\[]?(?<![a-z])(deg|degrees|\N{DEGREE SIGN})[)\]]?$")  # a unit after a heading

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Table:
    """The cells of a CSV file. Its methods raise ValueError with the file and the row of a bad cell.

    Attributes
    ----------
    header : tuple of str
        Column names, in lower case, with underscores for spaces, and without a unit of degrees.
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
    table = Table(path, tuple(DEGREES.sub("", name.lower()).replace(" ", "_") for name in header), rows)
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
        # The first cell counts even if it is empty, as pandas leaves the heading of its index.
        filled = [[cell.lower() for cell in (cells[0], *filter(None, cells[1:]))] for _, cells in rows]
        if not filled:
            continue
        usual_width = Counter(map(len, reversed(filled))).most_common(1)[0][0]
        for place, names in enumerate(filled):
            is_header = set(required) <= set(names) if required else len(names) >= usual_width > 1
            if is_header and sum(map(bool, names)) > 1:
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
