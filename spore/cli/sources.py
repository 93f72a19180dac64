"""Work out what `spore estimate` reads, and where each overlay goes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from spore.cli.paths import check_outputs, files_in, make_folder, mirrored
from spore.hand.images import IMAGE_SUFFIXES, PHOTO_SUFFIXES
from spore.hand.video import VIDEO_SUFFIXES

SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


@dataclass(frozen=True)
class Source:
    """A file, or a camera's number."""

    path: Path
    is_video: bool
    is_camera: bool = False
    overlay: Path | None = None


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
        overlays = mirrored(paths, overlay, map(_overlay_suffix, sources))
    check_outputs(overlays, [*paths, model])
    for folder in sorted({path.parent for path in overlays}):
        make_folder(folder)
    return [replace(source, overlay=path) for source, path in zip(sources, overlays, strict=True)]


def _expand(name: str, overlay: Path | None) -> Iterator[Source]:
    if not name:  # as from an unset shell variable; Path would take it for the current folder
        raise ValueError("a source's name is empty")
    if name.isdecimal() and not Path(name).exists():
        yield Source(Path(name), is_video=True, is_camera=True)
        return
    for path in files_in(Path(name), PHOTO_SUFFIXES | VIDEO_SUFFIXES, skip=overlay):
        yield Source(path, is_video=path.suffix.lower() in VIDEO_SUFFIXES)


def _overlay_suffix(source: Source) -> str:
    suffix = source.path.suffix.lower()
    return ".mp4" if source.is_video else suffix if suffix in (".jpg", ".jpeg") else ".png"
