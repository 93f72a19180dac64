"""Sprites: upright square pictures of one hand each, with their labels, in files that are mapped into memory."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.format import open_memmap

from spore.hand.poses import FREE_POSE, POSES

SIDE, EXTENT = 128, 78  # pixels: a sprite's side, and the longer side of the box round its landmarks
UNKNOWN = 128  # in a mask, beside 0 and 255
CLASSES = (*POSES, FREE_POSE, "two_up")  # the last is one of HaGRID's gestures, and none of the shipped model's poses
LABELS = np.dtype(
    [
        ("landmarks", "f4", (21, 3)),  # pixels: x, y down, and z towards the viewer from their mean
        ("normal", "f4", 3),  # out of the palm, in camera axes
        ("joints", "f4", 22),  # radians
        ("left", "?"),
        ("poses", "f4", len(CLASSES)),
        ("cut_out", "?"),  # whether alpha follows the hand's edge; else it marks the part of the photo that is known
        ("group", "i4"),
    ]
)


@dataclass(frozen=True)
class Sprites:
    """(n, SIDE, SIDE, 4) pictures, BGR times alpha and alpha; masks of half that side; and `LABELS`."""

    pictures: np.ndarray
    masks: np.ndarray
    labels: np.ndarray

    @classmethod
    def create(cls, folder: Path, n: int) -> Self:
        folder.mkdir(parents=True, exist_ok=True)
        return cls(
            open_memmap(folder / "pictures.npy", "w+", np.uint8, (n, SIDE, SIDE, 4)),
            open_memmap(folder / "masks.npy", "w+", np.uint8, (n, SIDE // 2, SIDE // 2)),
            open_memmap(folder / "labels.npy", "w+", LABELS, (n,)),
        )

    @classmethod
    def open(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{name}.npy", "r")) for name in ("pictures", "masks", "labels")))

    def __len__(self) -> int:
        return len(self.labels)
