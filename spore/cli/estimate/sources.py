"""Work out what `spore estimate` reads, and where each overlay goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote

from spore.cli.paths import check_outputs, files_in, is_inside, make_folder, output_paths
from spore.hand.images import IMAGE_SUFFIXES, PHOTO_SUFFIXES
from spore.hand.io.decoding import is_picture
from spore.hand.video import VIDEO_SUFFIXES, is_url, without_password

SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES
OVERLAY_COMMENT = "overlay drawn by spore"


@dataclass(frozen=True)
class Source:
    """A file's path, a stream's URL or a camera's number, and where its overlay goes."""

    address: Path | str | int
    is_video: bool
    overlay: Path | None = None

    @property
    def name(self) -> str:
        """What rows and messages call it."""
        return without_password(self.address) if isinstance(self.address, str) else str(self.address)

    @property
    def is_live(self) -> bool:
        """Whether it may have no end, and cannot be read again."""
        return not isinstance(self.address, Path)

    @property
    def path(self) -> Path:
        """Its file, or a file's name that stands for it."""
        return (
            self.address if isinstance(self.address, Path) else Path(quote(self.name.split("://")[-1], safe="")[:200])
        )


def list_sources(names: Sequence[str], overlay: Path | None, model: Path | None) -> list[Source]:
    """Return the sources that `names` stand for. One source's overlay may be a file; otherwise it is a folder."""
    sources = [source for name in names for source in _expand(name, overlay)]
    if overlay is None:
        return sources
    paths = [source.path for source in sources]
    if (overlay.suffix.lower() in SUFFIXES or (overlay.suffix and len(sources) == 1)) and not overlay.is_dir():
        if len(sources) > 1:
            raise ValueError(f"{overlay}: {len(sources)} sources need a folder for their overlays, not a file")
        kind, suffixes = ("a video", VIDEO_SUFFIXES) if sources[0].is_video else ("an image", IMAGE_SUFFIXES)
        if overlay.suffix.lower() not in suffixes:
            example = overlay.with_suffix(_overlay_suffix(sources[0])).name
            raise ValueError(f"{overlay}: the overlay of {kind} must be {kind}, such as {example}")
        overlays = [overlay]
    else:
        overlays = output_paths(paths, overlay, map(_overlay_suffix, sources))
    check_outputs(overlays, [*(source.path for source in sources if not source.is_live), model])
    for folder in sorted({path.parent for path in overlays}):
        make_folder(folder)
    return [replace(source, overlay=path) for source, path in zip(sources, overlays, strict=True)]


def _expand(name: str, overlay: Path | None) -> Iterator[Source]:
    if not name:  # as from an unset shell variable; Path would take it for the current folder
        raise ValueError("a source's name is empty")
    if name.isdecimal() and not Path(name).exists():
        yield Source(int(name), is_video=True)
    elif is_url(name):
        yield Source(name, is_video=True)
    else:
        for path in files_in(Path(name), PHOTO_SUFFIXES | VIDEO_SUFFIXES, lambda file: _is_old_overlay(file, overlay)):
            yield Source(path, is_video=_is_video(path))


def _is_video(path: Path) -> bool:
    """Videos go by more suffixes than any list holds."""
    suffix = path.suffix.lower()
    return suffix in VIDEO_SUFFIXES or (suffix not in PHOTO_SUFFIXES and path.is_file() and not is_picture(path))


def _is_old_overlay(path: Path, folder: Path | None) -> bool:
    """Whether an earlier run drew this file. Anything else in the overlays' folder is the user's, and an input."""
    if folder is None or not is_inside(path, folder):
        return False
    with path.open("rb") as file:
        return OVERLAY_COMMENT.encode() in file.read(1024)


def _overlay_suffix(source: Source) -> str:
    suffix = source.path.suffix.lower()
    return ".mp4" if source.is_video else suffix if suffix in (".jpg", ".jpeg") else ".png"
