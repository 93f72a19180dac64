"""Progress and messages, which go to stderr so that stdout holds only results."""

import os
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

USAGE_ERROR = 2  # the exit code
USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)


def say(message: str) -> None:
    """Print a line to stderr, clear of any progress bar."""
    from tqdm import tqdm

    tqdm.write(message, file=sys.stderr)


def plain_warnings() -> None:
    """From now on, print each warning as one line, without the code that raised it."""
    warnings.showwarning = lambda message, *_, **__: say(f"spore: warning: {message}")
    warnings.filterwarnings("ignore", "Image size")  # Pillow's, from 89 megapixels, which is under our own limit


def printable(name: str | Path) -> str:
    """Return a file's name as valid text, with any byte that is not UTF-8 spelled out."""
    return os.fsencode(name).decode(errors="backslashreplace")


def describe(error: BaseException) -> str:
    """Return an error as one line that starts with its file."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}"
    return " ".join(str(error).splitlines()) or type(error).__name__


def count(number: int, noun: str) -> str:
    """Return "1 hand" or "1,200 hands"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(items: Iterable[Any], total: int | None, unit: str, rows_follow: bool = False) -> Iterable[Any]:
    """Show a bar over `items` on a terminal, unless rows that are printed to it show the progress already."""
    from tqdm import tqdm

    hidden = True if rows_follow and sys.stdout.isatty() else None
    return tqdm(items, total=total, unit=unit, leave=False, delay=0.5, disable=hidden)
