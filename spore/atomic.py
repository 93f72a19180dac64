"""Write files without losing any: replace one in a single step, or add several at once and replace none."""

import os
import shutil
import signal
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
_unfinished: set[Path] = set()  # the temporary files of every thread, as a signal unwinds only the main one

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_unfinished.clear)  # those files are the parent's


@contextmanager
def tidy_termination() -> Iterator[None]:
    """Let `kill` or a closed terminal unwind the block, as Ctrl-C does, and only then end the process.

    A signal that the program handles or ignores is left to it.
    """
    received = []

    def unwind(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not cut the tidying short
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    numbers = [number for number in _STOP_SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, unwind)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:
            for temporary in list(_unfinished):
                temporary.unlink(missing_ok=True)
            signal.raise_signal(received[0])


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path, with the same suffix, that takes the place of `path` when the block succeeds."""
    target = Path(path).resolve()  # through a link, to the file that it names
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{path}: the folder {Path(path).parent} does not exist")
    if target.exists() and not target.is_file():
        raise OSError(f"{path}: exists, and is not a regular file")
    temporary = target.with_name(f".{uuid.uuid4().hex}{Path(path).suffix}")
    with tidy_termination():
        try:
            _unfinished.add(temporary)
            yield temporary
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        except OSError as error:
            if error.errno is None or error.filename not in (None, str(temporary)):
                raise
            raise OSError(error.errno, error.strerror, str(path)) from error  # not the temporary name
        finally:
            temporary.unlink(missing_ok=True)
            _unfinished.discard(temporary)


@contextmanager
def adding(folder: Path, names: Sequence[str | Path]) -> Iterator[Path]:
    """Yield an empty folder to write these files in. They move into `folder` when the block succeeds, all or none.

    A name that is taken, before the block or after it, raises FileExistsError. The block may leave some unwritten.
    """
    for name in names:
        if os.path.lexists(folder / name):
            raise _taken(folder / name)
    draft = folder / f".{uuid.uuid4().hex}"
    with tidy_termination(), ExitStack() as always, ExitStack() as undo:
        always.callback(_remove, draft)
        subfolders = {Path(name).parent for name in names}
        for subfolder in subfolders:
            (draft / subfolder).mkdir(parents=True, exist_ok=True)
        yield draft
        for subfolder in subfolders:
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
        for name in names:
            if (draft / name).exists():
                try:
                    (folder / name).touch(exist_ok=False)  # of two programs, only one can claim a name
                except FileExistsError:
                    raise _taken(folder / name) from None
                undo.callback((folder / name).unlink)
                shutil.move(draft / name, folder / name)
        undo.pop_all()


def _remove(draft: Path) -> None:
    with suppress(OSError):  # under a new name, no thread that is still at work can add to it
        shutil.rmtree(draft.rename(draft.with_name(draft.name + "~")))


def _taken(path: Path) -> FileExistsError:
    return FileExistsError(f"{path}: already exists; choose another folder, or remove the old files")
