"""Read any CSV table as people and spreadsheets save it, and write one in which text stays text."""

import csv
import io
import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path
from typing import Any, TextIO
from unicodedata import normalize

import numpy as np

from spore.atomic import replacing

HEADER_SEARCH_ROWS = 100

# Spreadsheets run a cell that starts like this, unless an apostrophe comes first.
FORMULA = r"[=+\-@\t\r]"
# What spreadsheets, R, pandas and databases write in place of a value. "None" is a name that people give a pose.
MISSING = re.compile(r"NA|N/A|n/a|<NA>|NaN|nan|NULL|null|#N/A|#NV|#[A-Z/0]+[!?]")
NEEDS_APOSTROPHE = re.compile(rf"'*({FORMULA}|({MISSING.pattern})$)")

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
        return name in self.header and any(cell and not MISSING.fullmatch(cell) for cell in self._cells(name))

    def text(self, name: str) -> list[str]:
        """Return a column in which every cell is filled."""
        cells = self._cells(name)
        for row, cell in enumerate(cells):
            if not cell:
                raise self.error(row, f"{name} is empty")
            if MISSING.fullmatch(cell):
                raise self.error(row, f"{name} is {cell}, a missing value; for a name, put ' before it")
        return [cell[1:] if cell[0] == "'" and NEEDS_APOSTROPHE.match(cell) else cell for cell in cells]

    def numbers(self, names: Sequence[str]) -> np.ndarray:
        """Return columns of finite numbers, written with decimal points or commas, as (rows, len(names))."""
        values = np.empty((len(self), len(names)))
        for column, name in enumerate(names):
            for row, cell in enumerate(self._cells(name)):
                values[row, column] = _number(cell)
                if not math.isfinite(values[row, column]):
                    raise self.error(row, f"{name} is {cell!r}, not a number" if cell else f"{name} is empty")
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
        _check_quotes(path, text, delimiter)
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


def _check_quotes(path: Path, text: str, delimiter: str) -> None:
    """Refuse a stray quote, which takes the rows below it into its own cell. A proper note may span lines."""
    lines = io.StringIO(text).readlines()
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    for number in count(1):
        try:
            if (cells := next(reader, None)) is None:
                return
            spanned, start = lines[start : reader.line_num], reader.line_num
            if len(spanned) == 1:
                continue
            next(csv.reader(spanned, delimiter=delimiter, skipinitialspace=True, strict=True))
            # A second stray quote may close the first, but then both ends look like whole rows.
            if not min(spanned[0].count(delimiter), spanned[-1].count(delimiter)) >= len(cells) - 1 > 0:
                continue
        except csv.Error:
            pass
        raise ValueError(f"{path}, row {number}: a quote is not closed, and takes in the rows below; remove it")


def _find_header(path: Path, text: str, required: Sequence[str]) -> tuple[str, int]:
    """Return the delimiter, and the header's place among the rows that are not blank."""
    for delimiter in "\t;,":  # commas last: they may be decimal commas
        rows = islice(_rows(text[: csv.field_size_limit()], delimiter), HEADER_SEARCH_ROWS)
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
            normalize("NFKC", cell.removeprefix("'"))
            .replace(",", ".")
            .replace("\N{MINUS SIGN}", "-")
            .removesuffix("\N{DEGREE SIGN}")
        )
    except ValueError:
        return math.nan


def write_rows(stream: TextIO, rows: Iterable[Iterable[Any]]) -> None:
    """Write rows of CSV. Text stays text in a spreadsheet; None and NaN become empty cells."""
    csv.writer(stream, lineterminator="\n").writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return f"'{value}" if NEEDS_APOSTROPHE.match(value) else value
    return None if isinstance(value, float | np.floating) and math.isnan(value) else value


def write_table(path: str | os.PathLike[str], header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    """Write a CSV file that `read_table` reads back. An older file survives a failure."""
    try:
        with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as stream:
            write_rows(stream, [header])
            write_rows(stream, rows)
    except UnicodeEncodeError as error:
        raise ValueError(f"a table cannot hold a name that is not UTF-8; rename it: {error.object.strip()!a}") from None
