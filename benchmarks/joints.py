"""Rebuild the Specialized Mappings paper's experiment, and score the shipped joint estimator. Prints Markdown.

Real photos and glove recordings are used where SPORE_DATA names a folder that holds them.
"""

import argparse
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from mediapipe_server import MediaPipe

import spore
from spore import plots
from spore.hand.anatomy import landmark_errors, skeleton
from spore.hand.datasets import training_scenes
from spore.hand.finding import find_hands
from spore.hand.gloves import read_glove
from spore.hand.joints import JointEstimator
from spore.hand.joints.reading import Joints
from spore.hand.labels import read_labels
from spore.hand.paper_joints import PaperJointEstimator, from_opposite_side, hu_moments, sphere_scenes, unsigned
from spore.hand.poses import POSES, sample_joints
from spore.hand.rendering import iterate_masks, render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.methods.comparison import markdown_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

TRAINING = 8000
TEST_SEED = 1001
SEVEN_POSES = ("open", "flat", "flat_thumb_out", "v", "point", "thumb_up", "fist")
MEAN_POSE = training_scenes(TRAINING).joints.mean(axis=0)  # a hand that is not found counts as this
SAME_SIZE = 150  # hidden units: as many as the 30 maps have together


def pose_sets(n: int, data: Path | None) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield a name, training poses and n test poses."""
    rng = np.random.default_rng(TEST_SEED)
    yield "seven poses", *(sample_joints(rng.choice(SEVEN_POSES, size), rng, looseness=0.5) for size in (TRAINING, n))
    yield f"{len(POSES)} poses and free ones", training_scenes(TRAINING).joints, training_scenes(n, TEST_SEED).joints
    if data:
        glove = read_glove(data / "cyberglove.csv")
        signs = [np.flatnonzero(glove.poses == sign) for sign in np.unique(glove.poses)]
        early = np.concatenate([rows[: len(rows) * 7 // 10] for rows in signs])
        yield "glove", rng.choice(glove.joints[early], TRAINING), rng.choice(np.delete(glove.joints, early, axis=0), n)


def read_all(scenes: Scenes, photos: bool = False, told: bool = True) -> list[Joints | None]:
    """The shipped model's joints for each scene; None where no hand is found."""
    model, found = JointEstimator.pretrained(), []
    for row, mask in enumerate(iterate_masks(scenes)):
        hands = find_hands(mask, expected=True)
        photo = render_photos(scenes[row])[0] if photos else None
        hand = ("left" if scenes.left[row] else "right") if told else None
        found.append(model.read(hands[0], photo=photo, hand=hand) if hands else None)
    return found


def landmarks_or_mean(landmarks: Iterable[np.ndarray | None]) -> np.ndarray:
    return np.array([skeleton(MEAN_POSE[None])[0] if points is None else points for points in landmarks])


def by_reliability(errors: np.ndarray, reliability: Sequence[float] | np.ndarray) -> str:
    """The mean errors of the more and the less reliable half."""
    sure, unsure = np.array_split(errors[np.argsort(-np.asarray(reliability), kind="stable")], 2)
    return f"{sure.mean():.1f} / {unsure.mean():.1f}"


def nearest_neighbours(known: np.ndarray, angles: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Like the maps, it may take a mirror image, from the opposite side."""
    table = unsigned(known)
    rows = [(((table - moments) / table.std(axis=0)) ** 2).sum(axis=1).argmin() for moments in unsigned(seen)]
    return from_opposite_side(angles[rows], known[rows, 6] * seen[:, 6] < 0)


def squared_error(truth: np.ndarray, guess: np.ndarray) -> str:
    """The paper's measure: the mean squared error of the 24 angles, here in radians and the short way round."""
    return f"{np.mean(np.radians((guess - truth + 180) % 360 - 180) ** 2):.3f}" if guess.shape == truth.shape else ""


def papers_experiment(name: str, training: np.ndarray, test: np.ndarray, folder: Path | None) -> None:
    (scenes, angles), (unseen, truth) = sphere_scenes(training), sphere_scenes(test, TEST_SEED)
    masks, test_masks = render_masks(scenes), render_masks(unseen)
    maps = PaperJointEstimator().fit(masks, angles)
    network = PaperJointEstimator(1, hidden_units=SAME_SIZE).fit(masks, angles)
    chosen, shipped = maps.select(test_masks), read_all(unseen)
    estimates = {
        "mean pose": np.tile(angles.mean(axis=0), (len(test), 1)),
        "nearest neighbour": nearest_neighbours(hu_moments(masks), angles, hu_moments(test_masks)),
        "one network": network.predict(test_masks, feedback=False),
        "maps, picked by prior": maps.predict(test_masks, feedback=False),
        "maps, picked by feedback": chosen.prediction,
        "shipped model": np.array([list(joints.angles.values()) if joints else MEAN_POSE for joints in shipped]),
    }
    landmarks = {method: skeleton(estimate[:, :22], hinge=0) for method, estimate in estimates.items()}
    landmarks["shipped model"] = landmarks_or_mean(joints and joints.landmarks_3d for joints in shipped)
    reliabilities = {
        "maps, picked by feedback": chosen.reliability,
        "shipped model": [joints.reliability if joints else 0 for joints in shipped],
    }

    columns = "landmarks, mean (mm)", "median", "facing views", "joints (degrees)", "24 angles, MSE"
    rows = [("method", *columns, "more / less reliable half")]
    facing = unseen.rotation[:, 2, 2] > 0.5  # within 60 degrees of the palm or the back
    angle_errors = {method: np.abs(guess[:, :22] - truth[:, :22]).mean(axis=1) for method, guess in estimates.items()}
    for method, points in landmarks.items():
        errors = landmark_errors(unseen.landmarks_3d(), points)
        halves = by_reliability(errors, reliabilities[method]) if method in reliabilities else ""
        figures = errors.mean(), np.median(errors), errors[facing].mean(), angle_errors[method].mean()
        rows.append((method, *(f"{value:.1f}" for value in figures), squared_error(truth, estimates[method]), halves))
    print(f"\n## 86 viewpoints: {name}\n\n{markdown_table(rows)}")
    if folder:
        plots.save(errors_by_view(truth[:, 22:], angle_errors), folder / f"joints_{name.replace(' ', '_')}.png")


def errors_by_view(views: np.ndarray, errors: Mapping[str, np.ndarray]) -> "Figure":
    """The paper's Figure 4: error by longitude about the equator, and by latitude."""
    figure = plots.new_figure(10, 4)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, angles, rows in zip(panels, views.T, (np.abs(views[:, 1]) < 30, np.ones(len(views), bool)), strict=True):
        values = np.unique(angles[rows])
        for method, error in errors.items():
            groups = [error[rows & (angles == value)] for value in values]
            axes.errorbar(values, [g.mean() for g in groups], [g.std() / len(g) ** 0.5 for g in groups], label=method)
        axes.grid(alpha=0.3)
    panels[0].set(xlabel="longitude (0 faces the palm, 90 the thumb)", ylabel="joint angle error (degrees)")
    panels[1].set(xlabel="latitude (90 faces the fingertips)", ylim=(0, None))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    return figure


def everyday_views(n: int) -> None:
    scenes = training_scenes(n, TEST_SEED)
    rows = [("given", "landmarks, mean (mm)", "median", "more / less reliable half", "left or right correct")]
    for name, photos, told in (("mask and which hand", 0, 1), ("mask and photo", 1, 0), ("mask", 0, 0)):
        found = read_all(scenes, photos, told)
        errors = landmark_errors(scenes.landmarks_3d(), landmarks_or_mean(j and j.landmarks_3d for j in found))
        halves = by_reliability(errors, [j.reliability if j else 0 for j in found])
        correct = np.mean(
            [j is not None and (j.hand == "left") == left for j, left in zip(found, scenes.left, strict=True)]
        )
        rows.append((name, f"{errors.mean():.1f}", f"{np.median(errors):.1f}", halves, f"{correct:.0%}"))
    print(f"\n## Either hand, palm or back, within 60 degrees\n\n{markdown_table(rows)}")


def real_photos(folder: Path, peer: MediaPipe | None) -> None:
    paths, truth = read_labels(folder / "all.csv").images, 10 * np.load(folder / "joints.npy")
    hands = [next(iter(spore.estimate(path, joints=True)), None) for path in paths]
    answers = {"spore": [hand and hand.landmarks_3d for hand in hands]}
    if peer:
        theirs = peer.photos(paths, hands=1)
        answers["MediaPipe, world landmarks"] = [next(iter(own.world), None) for own in theirs]
        answers["MediaPipe, image landmarks"] = [next(iter(own.pixels), None) for own in theirs]
    rows = [("method", "found", "landmarks, mean (mm)", "median", "mean where found", "more / less reliable half")]
    for name, landmarks in answers.items():
        errors, found = landmark_errors(truth, landmarks_or_mean(landmarks)), [p is not None for p in landmarks]
        halves = by_reliability(errors, [h.joint_reliability if h else 0 for h in hands]) if name == "spore" else ""
        figures = (f"{value:.1f}" for value in (errors.mean(), np.median(errors), errors[found].mean()))
        rows.append((name, f"{np.mean(found):.0%}", *figures, halves))
    print(f"\n## {len(paths)} real photos\n\n{markdown_table(rows)}")


def main() -> None:
    parts = ("paper", "renders", "photos")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, help="the parts to run")
    parser.add_argument("--samples", type=int, default=2000, help="renders in each test set")
    parser.add_argument("--plots", type=Path, help="a folder for the plots of error by viewpoint")
    parser.add_argument("--mediapipe", metavar="PYTHON", help="an interpreter that has mediapipe 0.10.21")
    arguments = parser.parse_args()
    data = Path(os.environ["SPORE_DATA"]) if "SPORE_DATA" in os.environ else None
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)

    if "paper" in arguments.only:
        for name, training, test in pose_sets(arguments.samples, data):
            papers_experiment(name, training, test, arguments.plots)
    if "renders" in arguments.only:
        everyday_views(arguments.samples)
    if not data:
        print("\nSkipped the glove and the real photos: SPORE_DATA is not set.")
        return
    if "photos" in arguments.only:
        with MediaPipe(arguments.mediapipe) if arguments.mediapipe else nullcontext() as peer:
            real_photos(data / "photos_with_joints", peer)


if __name__ == "__main__":
    main()
