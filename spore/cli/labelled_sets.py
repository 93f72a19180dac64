"""Read the labelled images that a command names: a labels file, or a folder with a subfolder for each pose."""

from pathlib import Path

import numpy as np

from spore.cli.messages import printable
from spore.cli.paths import files_in
from spore.hand.images import PHOTO_SUFFIXES
from spore.hand.labels import Labels, read_labels


def labelled_images(path: Path) -> Labels:
    """A folder that holds a labels.csv stands for that file."""
    if not path.is_dir():
        return read_labels(path)
    if (path / "labels.csv").exists():
        return read_labels(path / "labels.csv")
    images = files_in(path, PHOTO_SUFFIXES)
    poses = [printable(image.relative_to(path).parts[0]) for image in images]
    if any(image.parent == path for image in images) or len(set(poses)) < 2:
        raise ValueError(f"{path}: needs a labels.csv, or else all its images in subfolders, one for each pose")
    return Labels(images, poses=np.array(poses))
