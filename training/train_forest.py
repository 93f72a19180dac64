"""Grow the shipped forest on the shipped reader's views of hands that it never saw. See rebuild.py."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from augmentation import Examples
from sprites import CLASSES

from spore.hand import HandEstimator
from spore.hand.anatomy import AVERAGE_BONE_LENGTH, bone_length, landmark_errors
from spore.hand.crops import Crop
from spore.hand.poses import FREE_POSE
from spore.hand.reader import Sighting, read_picture
from spore.hand.recipes import ShippedRecipe

OUTPUT = Path(__file__).parents[1] / "spore" / "data" / "hands.spore"
_JITTER = 0.4  # of the training's: a crop that has settled is nearer the right one
_LABEL_ERROR = 5.0  # degrees: the photos' labels are a model's, so true normals scatter more widely than they do
_CLOSE = 12.0  # millimetres


def seen(work: Path, n: int) -> Iterator[tuple[Sighting, np.ndarray, str, float]]:
    """Each hand as the reader sees it; its true normal and pose; and its landmarks' error in millimetres."""
    examples = Examples(work, 0, held_out=True)
    for _ in range(n):
        truth = {name: rows[0] for name, rows in examples.crops(1, empty=0, jitter=_JITTER).items()}
        if truth["upright"]:
            sighting, points = read_picture(truth["pictures"], Crop(0, 1), np.eye(2, 3)).both_ways(), truth["landmarks"]
            error = landmark_errors(points[None], sighting.points[None])[0] * AVERAGE_BONE_LENGTH / bone_length(points)
            yield sighting, truth["normal"], CLASSES[truth["poses"].argmax()].replace("two_up", FREE_POSE), error


def joint_chances(expected: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """For each tenth of the hands, by the error that the reader `expected`: that, and the share that was close."""
    tenths = np.array_split(np.column_stack([expected, errors < _CLOSE])[expected.argsort()], 10)
    return np.array([tenth.mean(axis=0) for tenth in tenths]).T


def main(work: Path, output: Path = OUTPUT, n: int = 26_000) -> None:
    sightings, normals, poses, errors = zip(*seen(work, n), strict=True)
    model = HandEstimator()
    model.recipe_ = ShippedRecipe().fit_forest(
        sightings,
        np.array(normals),
        np.array(poses),
        n_estimators=48,
        min_samples_leaf=10,
        max_features=0.4,
        bandwidth=_LABEL_ERROR,
    )
    model.recipe_.joint_chances_ = joint_chances(np.array([own.log_error for own in sightings]), np.array(errors))
    model.training_ = {"images": len(poses), "kind": "photos and renders"}
    model.save(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="not read; every step takes it")
    parser.add_argument("work", type=Path)
    main(parser.parse_args().work)
