"""Collect what the shipped networks take for hands in error, for a reader to learn from. See rebuild.py."""

import argparse
import heapq
import pickle
from pathlib import Path

import cv2
import numpy as np
from augmentation import is_held_out
from cut_photos import BACKGROUND_SIDE, Photo, is_clear
from sources import FACES, SCENES

from spore.hand.crops import Crop
from spore.hand.finding.detector import propose
from spore.hand.reader import settle

_KEPT = 22_000  # the hardest
_MISSED = 2.0  # log odds: over these, a mistake is too often a real hand that has no label
_SIDES = 110, 480  # the least and the most pixels along a searched photo's longer side


def main(clones: Path, work: Path) -> None:
    rng = np.random.default_rng(0)
    frames = [Photo(*frame) for frame in pickle.loads((work / "frames.pickle").read_bytes())]
    # HaGRID has a thousand rooms, and each other source a few.
    photos = [photo for photo in frames for _ in range(3 if "Capstone" in photo.path else rng.random() < 0.3)]
    photos += [Photo(str(path), [], [], 1) for path in FACES.files(clones)[::2] + 4 * SCENES.files(clones)]
    hardest: list[tuple[float, bytes]] = []
    for photo in photos:
        if not is_held_out(photo.group):
            image = cv2.imread(str(clones / photo.path))
            side = rng.uniform(40, 160) if "fair_face" in photo.path else np.exp(rng.uniform(*np.log(_SIDES)))
            for _, crop in propose(image, side / max(image.shape)):
                seen = settle(image, crop) if is_clear(crop, photo) else None
                if seen and seen.present < _MISSED and is_clear(seen.crop, photo):
                    square = Crop(seen.crop.centre, 1.1 * seen.crop.across).cut(image, BACKGROUND_SIDE)
                    (heapq.heappush if len(hardest) < _KEPT else heapq.heappushpop)(
                        hardest, (seen.present, square.tobytes())
                    )
    squares = np.frombuffer(b"".join(square for _, square in hardest), np.uint8)
    np.save(work / "mistakes.npy", squares.reshape(-1, BACKGROUND_SIDE, BACKGROUND_SIDE, 3))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    main(**vars(parser.parse_args()))
