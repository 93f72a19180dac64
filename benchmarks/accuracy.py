"""Score the shipped model and the two recipes: SPORE_DATA=... python benchmarks/accuracy.py [PART ...]"""

import argparse
import os
import tempfile
import time
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from mediapipe_server import MediaPipe
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor

from spore import DensityForest, Hand, HandEstimator, metrics
from spore.hand import datasets
from spore.hand.evaluation import Evaluation
from spore.hand.geometry import angles_from_normal
from spore.hand.images import read_mask
from spore.hand.io.tables import read_table
from spore.hand.labels import read_labels
from spore.hand.recipes.base import Recipe
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.hand.rendering import iterate_masks, render_masks
from spore.methods.comparison import markdown_table
from spore.methods.splitting import holdout

PALM = [0, 5, 9, 13, 17]


def data(*parts: str) -> Path:
    return Path(os.environ["SPORE_DATA"], *parts)


def coverage(hands: Sequence[Hand | None], truth: np.ndarray) -> str:
    """The share of true angles inside the 90% credible region. A missed hand's are not."""
    inside = (
        hand is not None and hand.grid.credible_region(hand.posterior[None]).flat[hand.grid.cell_of([angles])[0]]
        for hand, angles in zip(hands, truth, strict=True)
    )
    return f"{np.mean(list(inside)):.1%}"


def errors(truth: np.ndarray, answers: np.ndarray) -> list[str]:
    correlations = [np.corrcoef(pair)[0, 1] for pair in zip(truth.T, answers.T, strict=True)]
    return [f"{metrics.cmae(truth, answers):.1f}", "{:.2f} / {:.2f}".format(*correlations)]


def mediapipe_angles(python: str, paths: Sequence[Path]) -> np.ndarray:
    """From the plane through the wrist and knuckles of its world landmarks, whose y is down and z away."""
    with MediaPipe(python) as peer:
        palms = [hands[0, PALM] * [1, -1, -1] if len(hands) else None for hands in peer.skeletons(paths)]
    normals = [(0, 0, 1) if palm is None else np.linalg.svd(palm - palm.mean(axis=0))[2][2] for palm in palms]
    return angles_from_normal(normals)


def photos(arguments: argparse.Namespace) -> Iterator[list[str]]:
    yield ["photos_with_joints", "constant", "spore", "correlation", "in 90% region", "MediaPipe", "correlation"]
    for name in ("open.csv", "all.csv"):
        labels = read_labels(data("photos_with_joints", name))
        hands = list(shipped(arguments).predict_hands(labels.images))
        peer = arguments.mediapipe and errors(labels.angles, mediapipe_angles(arguments.mediapipe, labels.images))
        ours = errors(*Evaluation.of(hands, labels.angles, None).angles)
        constant = f"{metrics.constant_cmae(labels.angles):.1f}"
        yield [name, constant, *ours, coverage(hands, labels.angles), *(peer or ["-", "-"])]


def new_renders(arguments: argparse.Namespace) -> Iterator[list[str]]:
    usual, strange = datasets.training_scenes(600, 900, poses=["open"], max_angle=45), datasets.out_of_range_scenes(600)
    palms, is_near = strange.replace(back=False), strange.position[:, 2] > -1000
    sets = {
        "open palms of new people, to 45 degrees": usual.replace(back=False),
        "the same hands from the back": usual.replace(back=True),
        "palms in all poses, to 60 degrees": datasets.training_scenes(600, 900).replace(back=False),
        "out of range: palms": palms,
        "out of range: palms at 0.2 m": palms[is_near],
        "out of range: palms at 2 to 4 m": palms[~is_near],
        "out of range: 35% backs": strange,
    }
    yield ["renders", "constant", "spore", "nearer of two modes", "in 90% region", "poses"]
    for name, scenes in sets.items():
        hands = list(shipped(arguments).predict_hands(iterate_masks(scenes)))
        scored = Evaluation.of(hands, scenes.angles, scenes.poses)
        summary, answers = scored.summary(), scored.angles[1]
        seconds = [hand and hand.alternative for hand in hands]
        others = [(mode.azimuth, mode.elevation) if mode else own for mode, own in zip(seconds, answers, strict=True)]
        nearer = np.abs([answers, others] - scenes.angles).mean(axis=2).min(axis=0).mean()
        figures = [f"{value:.1f}" for value in (summary["constant_cmae"], summary["cmae"], nearer)]
        yield [name, *figures, coverage(hands, scenes.angles), f"{summary['pose_accuracy']:.0%}"]


def symmetry(arguments: argparse.Namespace) -> Iterator[list[str]]:
    model = shipped(arguments)
    masks = [read_mask(path) for path in read_table(data("hgr1", "photos.csv")).paths("skin")]
    masks = [np.pad(mask, max(mask.shape) // 3).view(np.uint8) * np.uint8(255) for mask in masks]
    before = model.predict(masks)
    yield ["hgr1 masks", "median change, degrees"]
    for turn, mirror in (0, True), (37, False), (90, False), (160, True):
        moved = []
        for mask in masks:
            matrix = cv2.getRotationMatrix2D((mask.shape[1] / 2, mask.shape[0] / 2), turn, 1)
            matrix[:, 2] += (max(mask.shape) - np.array(mask.shape[::-1])) / 2
            moved.append(cv2.warpAffine(mask[:, ::-1] if mirror else mask, matrix, (max(mask.shape),) * 2) > 127)
        axes = upright_axes((-np.sin(np.radians(turn)), -np.cos(np.radians(turn))), mirror)
        change = np.linalg.norm(angles_in(axes, model.predict(moved)) - before, axis=1)
        yield [f"{'mirrored and ' * mirror}turned by {turn}", f"{np.median(np.nan_to_num(change, nan=np.inf)):.1f}"]


def real_training(arguments: argparse.Namespace) -> Iterator[list[str]]:
    yield ["set", "recipe", "CMAE", "constant", "poses", "in 90% region", "CPU seconds", "MB"]
    for name, count in ("fingerspelling", None), ("fingerspelling", 300), ("sign_digits", None):
        train, test = (read_labels(data(name, part)) for part in ("train.csv", "test.csv"))
        rows = np.sort(np.random.default_rng(0).permutation(len(train.images))[:count])
        for recipe in ("default", "paper"):
            angles = None if train.angles is None else train.angles[rows]
            model, costs = trained(arguments, recipe, [train.images[row] for row in rows], angles, train.poses[rows])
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


def rendered_training(arguments: argparse.Namespace) -> Iterator[list[str]]:
    yield ["set", "constant", "paper", "default", "forest alone", "MLP", "in 90% region", "CPU seconds", "MB"]
    for name, scenes in ("one pose", datasets.paper_single_pose()), ("four poses", datasets.paper_four_poses()):
        masks, y = render_masks(scenes, datasets.PAPER_SIZE), scenes.angles
        for split, groups, count in ("random", None, None), ("new people", scenes.subjects, None), ("300", None, 300):
            rng = np.random.default_rng(0)
            is_test = holdout(len(y), 0.3, rng, groups)
            train, test = np.sort(rng.permutation(np.flatnonzero(~is_test))[:count]), np.flatnonzero(is_test)
            labels = y[train], scenes.poses[train] if name == "four poses" else None, scenes.subjects[train]
            paper, _ = trained(arguments, "paper", masks[train], *labels)
            default, costs = trained(arguments, "default", masks[train], *labels)
            hands = list(default.predict_hands(masks[test]))
            answers = [paper.predict(masks[test]), Evaluation.of(hands, y[test], None).angles[1]]
            answers += peers(default.recipe_, masks, y, train, test, arguments.jobs)
            figures = [metrics.constant_cmae(y[test]), *(metrics.cmae(y[test], np.nan_to_num(own)) for own in answers)]
            yield [f"{name}, {split}", *(f"{value:.2f}" for value in figures), coverage(hands, y[test]), *costs]


def peers(
    recipe: Recipe, masks: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, n_jobs: int
) -> list[np.ndarray]:
    """The answers of an oblique forest and of scikit-learn's MLP, on the recipe's own features and axes."""
    rows = np.append(train, test)
    views = [recipe.view_in(masks[row]) for row in rows]
    X = np.array([recipe.features(*view) for view in views])
    axes = np.array([upright_axes(up) for _, up in views])
    targets, n = angles_in(axes, y[rows]).astype(np.float32) / 25, len(train)
    forest = DensityForest(50, split="oblique", max_features="sqrt", n_jobs=n_jobs, random_state=0)
    network = MLPRegressor(hidden_layer_sizes=(256, 128), alpha=0.1, early_stopping=True, random_state=0)
    X -= X.mean(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        answers = [25 * peer.fit(X[:n], targets[:n]).predict(X[n:]) for peer in (forest, network)]
    return [angles_in(axes[n:].swapaxes(1, 2), own) for own in answers]


def shipped(arguments: argparse.Namespace) -> HandEstimator:
    return HandEstimator.pretrained().set_params(n_jobs=arguments.jobs)


def trained(arguments: argparse.Namespace, recipe: str, *training_data: Any) -> tuple[HandEstimator, list[str]]:
    start = time.process_time()
    model = HandEstimator(recipe, n_jobs=arguments.jobs).fit(*training_data)
    seconds = time.process_time() - start
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.spore"))
        return model, [f"{seconds:.0f}", f"{path.stat().st_size / 1e6:.1f}"]


def main() -> None:
    parts = {part.__name__: part for part in (photos, new_renders, symmetry, real_training, rendered_training)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)} (default: all)")
    parser.add_argument("--mediapipe", metavar="PYTHON", help="an interpreter that has mediapipe, to score it too")
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    for name in arguments.parts or parts:
        print(markdown_table(parts[name](arguments)), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
