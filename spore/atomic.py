"""Write files without losing any: replace one in a single step, or refuse to replace it at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that takes the place of `path` when the block succeeds."""
    target = Path(path).resolve()  # through a link, to the file that it names
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {Path(path).parent} does not exist")
    if target.exists() and not target.is_file():
        raise OSError(f"{path}: exists, and is not a regular file")
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(temporary)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # the user never chose the temporary name
    finally:
        temporary.unlink(missing_ok=True)


def refuse_existing(paths: Iterable[Path]) -> None:
    """Raise FileExistsError for the first of these that exists."""
    for path in paths:
        if path.exists():
            raise FileExistsError(f"{path}: already exists; choose another folder, or remove the old files")
