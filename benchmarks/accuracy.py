"""Score the shipped model's angles and sides: SPORE_DATA=... python benchmarks/accuracy.py [PART ...]"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from hand_tables import coverage, data, print_tables, share
from mediapipe_server import MediaPipe

from spore import HandEstimator, metrics
from spore.hand import datasets
from spore.hand.anatomy import plane_axes
from spore.hand.evaluation import Evaluation
from spore.hand.finding import find_hands
from spore.hand.geometry import angles_from_normal
from spore.hand.images import read_image, read_mask
from spore.hand.io.tables import read_table
from spore.hand.labels import read_labels
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.hand.rendering import iterate_masks
from spore.hand.shading import render_photos

MODEL = HandEstimator.pretrained()
FAR_OFF = 20  # degrees, in either angle
ANGLE_COLUMNS = ["constant", "spore", "network alone", "MediaPipe", "its world plane", "in 90% region", "reliable"]


def plane_angles(hands: np.ndarray) -> np.ndarray:
    """Of the plane through the wrist and knuckles of MediaPipe's first hand; (0, 0) for none."""
    return angles_from_normal(plane_axes(hands[0] * (1, -1, -1))[:, 2]) if len(hands) else np.zeros(2)


def network_angles(image: Path | np.ndarray) -> np.ndarray:
    """The reader's own normal, without the forest."""
    seen = next((hand.sighting for hand in find_hands(read_image(image, "bgr"))), None)
    return np.zeros(2) if seen is None else angles_from_normal(seen.crop.axes @ seen.normal)


def angle_cells(images: Sequence[Path] | np.ndarray, truth: np.ndarray, peer: MediaPipe | None) -> list[str]:
    hands = list(MODEL.predict_hands(images, order="bgr"))
    answers = [Evaluation.of(hands, truth, None).angles[1], list(map(network_angles, images))]
    if peer:
        theirs = peer.photos(images, hands=1)
        answers += [[plane_angles(own.pixels) for own in theirs], [plane_angles(own.world) for own in theirs]]
    errors = [f"{metrics.cmae(truth, np.array(own)):.1f}" for own in answers] + ["-"] * (4 - len(answers))
    reliable = [bool(hand and hand.reliable) for hand in hands]
    return [
        f"{metrics.constant_cmae(truth):.1f}",
        *errors,
        coverage(hands, truth),
        share(hand.reliable for hand in hands if hand),
        share(np.abs(answers[0] - truth)[reliable].max(axis=1) > FAR_OFF),
    ]


def photos(peer: MediaPipe | None) -> Iterator[list[str]]:
    yield ["photos", *ANGLE_COLUMNS, f"of those, over {FAR_OFF} off"]
    for name in ("open.csv", "all.csv"):
        labels = read_labels(data("photos_with_joints", name))
        yield [name, *angle_cells(labels.images, labels.angles, peer)]
    scenes = datasets.training_scenes(400, 900, max_angle=75)
    for name, back in ("rendered palms", False), ("rendered backs", True):
        yield [name, *angle_cells(render_photos(scenes.replace(back=back), (200, 200)), scenes.angles, peer)]


def sides(peer: MediaPipe | None) -> Iterator[list[str]]:
    table = read_table(data("palms_and_backs", "labels.csv"))
    paths, tones = table.paths("image"), np.array(table.text("skin"))
    truth = [
        (side == "back", hand == "left") for side, hand in zip(table.text("side"), table.text("hand"), strict=True)
    ]
    answers = {"spore": [hand and (hand.back, hand.handedness == "left") for hand in MODEL.predict_hands(paths)]}
    if peer:
        # The plane's normal comes out of a right hand's palm, and out of a left hand's back.
        answers["MediaPipe"] = [
            own.left and ((plane_axes(own.pixels[0] * (1, -1, -1))[2, 2] > 0) == own.left[0], own.left[0])
            for own in peer.photos(paths, hands=1)
        ]
    right = [np.array([own == true for own, true in zip(all_, truth, strict=True)]) for all_ in answers.values()]
    yield ["side and hand right", "photos", *answers]
    for tone in [*np.unique(tones), "all"]:
        rows = (tones == tone) | (tone == "all")
        yield [tone, str(rows.sum()), *(share(own[rows]) for own in right)]


def masks(_: MediaPipe | None) -> Iterator[list[str]]:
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
    yield ["rendered masks", "constant", "spore", "nearer of two modes", "in 90% region", "poses"]
    for name, scenes in sets.items():
        hands = list(MODEL.predict_hands(iterate_masks(scenes)))
        scored = Evaluation.of(hands, scenes.angles, scenes.poses)
        summary, answers = scored.summary(), scored.angles[1]
        seconds = [hand and hand.alternative for hand in hands]
        others = [(mode.azimuth, mode.elevation) if mode else own for mode, own in zip(seconds, answers, strict=True)]
        nearer = np.abs([answers, others] - scenes.angles).mean(axis=2).min(axis=0).mean()
        figures = [f"{value:.1f}" for value in (summary["constant_cmae"], summary["cmae"], nearer)]
        yield [name, *figures, coverage(hands, scenes.angles), f"{summary['pose_accuracy']:.0%}"]


def symmetry(_: MediaPipe | None) -> Iterator[list[str]]:
    masks = [read_mask(path) for path in read_table(data("hgr1", "photos.csv")).paths("skin")]
    masks = [np.pad(mask, max(mask.shape) // 3).view(np.uint8) * np.uint8(255) for mask in masks]
    before = MODEL.predict(masks)
    yield ["hgr1 masks", "median change, degrees"]
    for turn, mirror in (0, True), (37, False), (90, False), (160, True):
        moved = []
        for mask in masks:
            matrix = cv2.getRotationMatrix2D((mask.shape[1] / 2, mask.shape[0] / 2), turn, 1)
            matrix[:, 2] += (max(mask.shape) - np.array(mask.shape[::-1])) / 2
            moved.append(cv2.warpAffine(mask[:, ::-1] if mirror else mask, matrix, (max(mask.shape),) * 2) > 127)
        axes = upright_axes((-np.sin(np.radians(turn)), -np.cos(np.radians(turn))), mirror)
        change = np.linalg.norm(angles_in(axes, MODEL.predict(moved)) - before, axis=1)
        yield [f"{'mirrored and ' * mirror}turned by {turn}", f"{np.median(np.nan_to_num(change, nan=np.inf)):.1f}"]


if __name__ == "__main__":
    print_tables(__doc__, photos, sides, masks, symmetry)
