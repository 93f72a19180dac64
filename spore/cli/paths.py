"""Turn the paths on a command line into files to read and files to write, before any long work starts."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path


def files_in(path: Path, suffixes: Collection[str], skip: Callable[[Path], bool] | None = None) -> list[Path]:
    """Return a folder's files with these suffixes, at any depth, with 2 before 10; or the path itself if no folder.

    Hidden files and folders are left out, as are the files that `skip` knows for the results of an earlier run.
    """
    if not path.is_dir():
        return [path]
    files = []
    for root, folders, names in os.walk(path, onerror=_raise):
        folders[:] = [name for name in folders if name[0] != "."]
        files += [file for name in names if name[0] != "." and (file := Path(root, name)).suffix.lower() in suffixes]
    files = [file for file in files if not (skip and skip(file))]
    if not files:
        raise ValueError(f"{path}: holds no file that ends in {', '.join(sorted(suffixes))}")
    return sorted(files, key=_natural_order)


def _raise(error: OSError) -> None:
    raise error


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", str(path)))]


def output_paths(files: Sequence[Path], folder: Path, suffixes: Iterable[str]) -> list[Path]:
    """Return a place in `folder` for each file's result, with the same subfolders, so that no two names clash.

    A file's new suffix is added to its name, unless it has that suffix already, and again while the name is taken.
    """
    absolute = [Path(os.path.normpath(file.absolute())) for file in files]
    root = os.path.commonpath({file.parent for file in absolute}) if files else ""
    places = [file.relative_to(root) for file in absolute]
    # Letter case does not keep two names apart on every disk.
    taken = {str(parent).casefold() for parent in {parent for place in places for parent in place.parents}}
    results: dict[Path, Path] = {}
    # Files that keep their own names go first, so that no other takes one of those.
    for place, suffix in sorted(
        dict(zip(places, suffixes, strict=True)).items(), key=lambda pair: pair[0].suffix.lower() != pair[1]
    ):
        name = str(place) if place.suffix.lower() == suffix else f"{place}{suffix}"
        while name.casefold() in taken:
            name += suffix
        taken.add(name.casefold())
        results[place] = folder / name
    return [results[place] for place in places]


def is_inside(path: Path, folder: Path) -> bool:
    """Whether a file's own folder is this one or lies below it, under any name."""
    return path.parent.resolve().is_relative_to(folder.resolve())


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is a folder, or that is one of the inputs under any name."""
    existing = {_identity(output): output for output in outputs if output.exists()}
    for output in existing.values():
        if output.is_dir():
            raise IsADirectoryError(f"{output}: is a folder, where a file's name is needed")
    for path in inputs if existing else ():
        if path is not None and path.exists() and _identity(path) in existing:
            raise ValueError(f"{existing[_identity(path)]}: is also an input, and would be overwritten")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def make_folder(folder: Path) -> None:
    """Make sure that there is a folder here to write into."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder}: is a file, where a folder is needed")
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"{folder}: cannot be written to")
