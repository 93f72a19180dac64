"""Rebuild spore/data/orientation.spore from renders alone: python training/train_orientation.py"""

import argparse
from pathlib import Path

import numpy as np
from orientation_examples import found_silhouettes, scenes_as_people_hold_them, warped
from tqdm import tqdm

from spore.hand import HandEstimator
from spore.hand.features import SHAPE_FEATURES, shape_features
from spore.hand.symmetric import SymmetricRecipe
from spore.hand.turning import angles_in, upright_axes
from spore.methods.projection import Projection

OUTPUT = Path(__file__).parents[1] / "spore" / "data" / "orientation.spore"


def examples(n: int, seed: int, copies: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Features, (hands, copies, features), with every second copy mirrored; their angles and thumbs; and the poses."""
    scenes, rng = scenes_as_people_hold_them(n, seed), np.random.default_rng(seed)
    X, axes, rows = np.empty((n, copies, SHAPE_FEATURES), np.float16), np.empty((n, copies, 3, 3)), []
    mirrored = np.arange(copies) % 2 == 1
    for row, hand in tqdm(found_silhouettes(scenes, rng), "renders", n, disable=None):
        for copy, mirror in enumerate(mirrored):
            if copy == 0 or copies > 2:
                outline, up = warped(hand, rng)
            X[len(rows), copy], axes[len(rows), copy] = shape_features(outline, up, mirror), upright_axes(up, mirror)
        rows.append(row)
    found = scenes[np.array(rows)]
    angles = angles_in(axes[: len(rows)], found.angles[:, None])
    return X[: len(rows)], angles, found.thumb_right[:, None] != mirrored, found.poses


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--renders", type=int, default=200_000)
    parser.add_argument("--output", type=Path, default=OUTPUT)
    arguments = parser.parse_args()

    X, angles, thumbs, poses = examples(arguments.renders, seed=1, copies=3)
    steps = arguments.renders // 6
    projection = Projection(
        (256, 128), components=192, steps=steps, batch_size=256, weight_decay=0.1, noise=0.3, random_state=0
    )
    recipe = SymmetricRecipe(verbose=1)
    recipe.fit_projection(
        projection, X.reshape(-1, SHAPE_FEATURES), angles.reshape(-1, 2), thumbs.ravel(), poses.repeat(3)
    )
    pairs, angles, _, _ = examples(arguments.renders // 4, seed=2, copies=2)
    recipe.fit_forest(pairs, angles[:, 0])
    model = HandEstimator()
    model.recipe_ = recipe
    model.save(arguments.output)


if __name__ == "__main__":
    main()
