"""Rebuild spore/data/orientation.spore from renders alone, in about ten minutes of one core."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from orientation_examples import found_silhouettes, usual_scenes
from tqdm import tqdm

from spore.hand import HandEstimator
from spore.hand.finding import Silhouette
from spore.hand.joint_examples import flawed_silhouettes, warped
from spore.hand.recipes import SymmetricRecipe
from spore.hand.recipes.features import SHAPE_FEATURES, shape_features
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.methods.projection import Projection

OUTPUT = Path(__file__).parents[1] / "spore" / "data" / "orientation.spore"
SIDES = (False, True)


def projection_examples(
    n: int, seed: int, cut: Callable[..., Iterator[tuple[int, Silhouette]]]
) -> tuple[np.ndarray, ...]:
    """Two warps of each hand, one of them mirrored: features, angles, whether the thumb is on the right, and poses."""
    scenes, rng = usual_scenes(n, seed), np.random.default_rng(seed)
    X, axes, rows = np.empty((2 * n, SHAPE_FEATURES), np.float16), [], []
    for row, hand in tqdm(cut(scenes, rng), "renders", n, disable=None):
        for mirror in SIDES:
            outline, up = warped(hand, 1.0, rng)
            X[len(rows)] = shape_features(outline, up, mirror)
            axes.append(upright_axes(up, mirror))
            rows.append(row)
    thumb_right = scenes.thumb_right[rows] != np.resize(SIDES, len(rows))
    angles = angles_in(np.array(axes), scenes.angles[rows])
    return X[: len(rows)], angles, thumb_right, scenes.poses[rows]


def forest_examples(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Feature pairs and angles of hands that are warped more than the projection's were, as real ones will be."""
    scenes, rng = usual_scenes(n, seed), np.random.default_rng(seed)
    pairs, axes, rows = [], [], []
    for row, hand in tqdm(found_silhouettes(scenes, rng), "renders", n, disable=None):
        for strength in (1.0, 2.0):
            outline, up = warped(hand, strength, rng)
            pairs.append(np.array([shape_features(outline, up, mirror) for mirror in SIDES], np.float16))
            axes.append(upright_axes(up))
            rows.append(row)
    return np.array(pairs), angles_in(np.array(axes), scenes.angles[rows])


def train_projection(renders: int) -> SymmetricRecipe:
    # Cuts near the true wrist are quick to make. The finder's own are slow, so fewer of them teach its habits.
    parts = (
        projection_examples(renders * 3 // 4, 1, flawed_silhouettes),
        projection_examples(renders // 4, 2, found_silhouettes),
    )
    projection = Projection((384, 256, 128), components=224, steps=renders // 4, batch_size=256)
    projection.set_params(weight_decay=0.1, noise=0.5, random_state=0, verbose=1)
    return SymmetricRecipe().fit_projection(projection, *map(np.concatenate, zip(*parts, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renders", type=int, default=300_000)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    arguments = parser.parse_args()
    model = HandEstimator()
    model.recipe_ = train_projection(arguments.renders)
    model.recipe_.fit_forest(*forest_examples(arguments.renders // 6, 3), min_samples_leaf=60)
    model.save(arguments.output)


if __name__ == "__main__":
    main()
