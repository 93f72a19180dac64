"""Score models that users train: SPORE_DATA=... python benchmarks/teaching.py [PART ...]"""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from hand_tables import MATCH, coverage, data, print_tables, share
from mediapipe_server import MediaPipe
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from spore import DensityForest, HandEstimator, metrics
from spore.hand import datasets
from spore.hand.evaluation import Evaluation, box_iou
from spore.hand.images import read_image
from spore.hand.io.tables import read_table
from spore.hand.labels import read_labels
from spore.hand.recipes.base import Recipe
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.hand.rendering import render_masks
from spore.methods.splitting import holdout

FOLDS = 4


def gestures(_: MediaPipe | None) -> Iterator[list[str]]:
    """Whole frames, in folds of people. To try signs that it never saw, a second model leaves a third of them out."""
    table = read_table(data("everyday", "hands.csv"))
    rows = np.flatnonzero(np.array(table.text("gesture")) != "no_gesture")
    images = np.array([read_image(path) for path in np.array(table.paths("image"))[rows]] + [None], object)[:-1]
    poses, people = (np.array(table.text(name))[rows] for name in ("gesture", "subject"))
    boxes = table.numbers(["x", "y", "width", "height"])[rows]
    folds, kinds = (np.unique(names, return_inverse=True)[1] for names in (people, poses))
    right, mirrored, learned, own, unseen, seconds = [], [], [], [], [], []
    for fold in range(FOLDS):
        test, known = folds % FOLDS == fold, kinds % 3 != fold % 3
        start = time.process_time()
        model = HandEstimator().fit(list(images[~test]), poses=poses[~test], groups=people[~test], order="bgr")
        seconds.append(time.process_time() - start)
        learned += [box_iou(*pair) >= MATCH for pair in zip(model.boxes_, boxes[~test], strict=True) if pair[0].any()]
        for results, step in (right, 1), (mirrored, -1):
            hands = model.predict_hands([image[:, ::step] for image in images[test]], order="bgr")
            results += [hand and hand.pose == pose for hand, pose in zip(hands, poses[test], strict=True)]
        train = known & ~test
        model = HandEstimator().fit(list(images[train]), poses=poses[train], groups=people[train], order="bgr")
        for results, shown in (own, known & test), (unseen, ~known & test):
            results += [hand.reliable for hand in model.predict_hands(list(images[shown]), order="bgr") if hand]
    yield [f"{kinds.max() + 1} gestures, {len(rows) * (1 - 1 / FOLDS) / (kinds.max() + 1):.0f} frames of each", "spore"]
    yield ["right, on other people", share(right)]
    yield ["the same, mirrored", share(mirrored)]
    yield ["learned from the hand that makes the gesture", share(learned)]
    yield ["its own signs that are reliable", share(own)]
    yield ["unseen signs that are reliable", share(unseen)]
    yield ["CPU seconds to train", f"{np.mean(seconds):.1f}"]


def real_sets(_: MediaPipe | None) -> Iterator[list[str]]:
    yield ["set", "recipe", "CMAE", "constant", "poses", "in 90% region", "CPU seconds", "MB"]
    for name, count in (
        ("fingerspelling", None),
        ("fingerspelling", 300),
        ("fingerspelling_photos", None),
        ("sign_digits", None),
    ):
        train, test = (read_labels(data(name, part)) for part in ("train.csv", "test.csv"))
        rows = np.sort(np.random.default_rng(0).permutation(len(train.images))[:count])
        for recipe in ("default", "paper"):
            angles = None if train.angles is None else train.angles[rows]
            model, costs = trained(recipe, [train.images[row] for row in rows], angles, train.poses[rows])
            hands = list(model.predict_hands(test.images))
            summary = Evaluation.of(hands, test.angles, test.poses).summary()
            figures = ["-" if angles is None else f"{summary[key]:.2f}" for key in ("cmae", "constant_cmae")]
            covered = "-" if angles is None else coverage(hands, test.angles)
            yield [
                f"{name}, {len(rows):,} images",
                recipe,
                *figures,
                f"{summary['pose_accuracy']:.1%}",
                covered,
                *costs,
            ]


def rendered_sets(_: MediaPipe | None) -> Iterator[list[str]]:
    yield ["set", "constant", "paper", "default", "forest alone", "MLP", "in 90% region", "CPU seconds", "MB"]
    for name, scenes in ("one pose", datasets.paper_single_pose()), ("four poses", datasets.paper_four_poses()):
        masks, y = render_masks(scenes, datasets.PAPER_SIZE), scenes.angles
        for split, groups, count in ("random", None, None), ("new people", scenes.subjects, None), ("300", None, 300):
            rng = np.random.default_rng(0)
            is_test = holdout(len(y), 0.3, rng, groups)
            train, test = np.sort(rng.permutation(np.flatnonzero(~is_test))[:count]), np.flatnonzero(is_test)
            labels = y[train], scenes.poses[train] if name == "four poses" else None, scenes.subjects[train]
            paper, _ = trained("paper", masks[train], *labels)
            default, costs = trained("default", masks[train], *labels)
            hands = list(default.predict_hands(masks[test]))
            answers = [paper.predict(masks[test]), Evaluation.of(hands, y[test], None).angles[1]]
            answers += peers(default.recipe_, masks, y, train, test)
            figures = [metrics.constant_cmae(y[test]), *(metrics.cmae(y[test], np.nan_to_num(own)) for own in answers)]
            yield [f"{name}, {split}", *(f"{value:.2f}" for value in figures), coverage(hands, y[test]), *costs]


def peers(recipe: Recipe, masks: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
    """The answers of an oblique forest and of scikit-learn's MLP, on the recipe's own features and axes."""
    rows = np.append(train, test)
    views = [recipe.view_in(masks[row]) for row in rows]
    X = np.array([recipe.features(*view) for view in views])
    axes = np.array([upright_axes(up) for _, up in views])
    targets, n = angles_in(axes, y[rows]).astype(np.float32) / 25, len(train)
    forest = DensityForest(50, split="oblique", max_features="sqrt", random_state=0)
    network = MLPRegressor(hidden_layer_sizes=(256, 128), alpha=0.1, early_stopping=True, random_state=0)
    X -= X.mean(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        answers = [25 * peer.fit(X[:n], targets[:n]).predict(X[n:]) for peer in (forest, network)]
    return [angles_in(axes[n:].swapaxes(1, 2), own) for own in answers]


def trained(recipe: str, *training_data: Any) -> tuple[HandEstimator, list[str]]:
    start = time.process_time()
    model = HandEstimator(recipe).fit(*training_data)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.spore"))
        return model, [f"{seconds:.0f}", f"{path.stat().st_size / 1e6:.1f}"]


if __name__ == "__main__":
    print_tables(__doc__, gestures, real_sets, rendered_sets)
