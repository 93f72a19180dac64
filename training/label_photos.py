"""Label the hands in the training photos with MediaPipe: python training/label_photos.py CLONES WORK

It needs an interpreter with mediapipe==0.10.21, and nothing of spore. Each photo is read as it is and as a turned
mirror image, so that the next step can keep the hands on which the two readings agree.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from sources import CLOSE_UPS, HANDS, SCENES

MARGIN = 0.35  # of the longer side, added round a close-up: MediaPipe misses a hand that fills the picture


def read(model: Any, photo: np.ndarray, turn: float, mirror: bool, margin: float) -> list[dict[str, Any]]:
    """The hands in a moved copy of the photo, with their landmarks in the photo's own pixels."""
    height, width = photo.shape[:2]
    extent = max(height, width) * (1 + 2 * margin)
    side = 256 if margin else round(extent)
    move = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), turn, side / extent)
    move[:, 2] += (side - np.array([width, height])) / 2
    if mirror:
        move[0] = [0, 0, side - 1] - move[0]
    copy = cv2.warpAffine(photo, move, (side, side), borderValue=np.median(photo[0], axis=0).tolist())
    found = model.process(copy[..., ::-1].copy())
    back, hands = cv2.invertAffineTransform(move), []
    for hand, handedness in zip(found.multi_hand_landmarks or [], found.multi_handedness or [], strict=True):
        points = np.array([(point.x * side - 0.5, point.y * side - 0.5, point.z * extent) for point in hand.landmark])
        points[:, :2] = points[:, :2] @ back[:, :2].T + back[:, 2]
        is_left = (handedness.classification[0].label == "Right") != mirror  # it takes every picture for a selfie
        hands.append({"landmarks": points.round(2).tolist(), "left": is_left})
    return hands


def read_photos(clones: Path, work: Path, new_model: Callable[[int], Any]) -> None:
    rng = np.random.default_rng(0)
    for name, source in HANDS.items():
        margin = MARGIN if name in CLOSE_UPS else 0
        model = new_model(1 if margin else 3)
        with (work / f"{name}.jsonl").open("w") as file:
            for path in source.files(clones):
                photo = cv2.imread(str(path))
                if min(photo.shape[:2]) < 28:  # too small for its labels to be trusted
                    continue
                first = read(model, photo, 0, False, margin)
                second = read(model, photo, rng.uniform(-25, 25), True, margin) if first or not margin else []
                print(json.dumps({"photo": str(path.relative_to(clones)), "readings": [first, second]}), file=file)


def read_probes(clones: Path, work: Path, model: Any) -> None:
    """Read renders too. Their true landmarks show how MediaPipe errs."""
    rng, scenes = np.random.default_rng(0), [cv2.imread(str(path)) for path in SCENES.files(clones)]
    with (work / "probes.jsonl").open("w") as file:
        for picture in np.load(work / "probes" / "pictures.npy", "r"):
            top, left = rng.integers(0, 400, 2)
            behind = cv2.resize(scenes[rng.integers(len(scenes))][top : top + 64, left : left + 64], picture.shape[:2])
            photo = (picture[..., :3] + behind * (1 - picture[..., 3:] / 255)).clip(0, 255).astype(np.uint8)
            print(json.dumps(read(model, photo, rng.uniform(-25, 25), rng.random() < 0.5, 0.05)), file=file)


if __name__ == "__main__":
    from mediapipe.python.solutions.hands import Hands

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    mediapipe = partial(Hands, True, min_detection_confidence=0.35)
    read_photos(arguments.clones, arguments.work, mediapipe)
    read_probes(arguments.clones, arguments.work, mediapipe(1))
