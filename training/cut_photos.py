"""Cut sprites and backgrounds from the labelled photos: python training/cut_photos.py CLONES WORK"""

import argparse
import json
import pickle
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from depths import Lifter, agreed
from sources import CLOSE_UPS, FACES, HANDS, SCENES
from sprites import CLASSES, EXTENT, SIDE, Sprites

from spore.hand.anatomy import AVERAGE_BONE_LENGTH, BONES, bone_length, plane_axes
from spore.hand.crops import MARGIN, Crop

BACKGROUND_SIDE = 112
_GESTURES = {  # HaGRID's, where they are not our poses' names
    "palm": ["open"],
    "stop": ["flat", "flat_thumb_out"],
    "peace": ["v"],
    "one": ["point"],
    "mute": ["point"],
    "like": ["thumb_up"],
    "dislike": ["thumb_up"],
    "three2": ["thumb_and_v"],
    "rock": ["horns"],
}
_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Photo(NamedTuple):
    """A whole frame, the crops of its labelled hands, and those of hands that have no good label."""

    path: str
    hands: list[Crop]
    doubtful: list[Crop]
    group: int


def allowed_poses(path: str) -> np.ndarray:
    """The classes that a photo's folder allows: all of them, unless it is named for a gesture of HaGRID."""
    gesture = Path(path).parent.name.removesuffix("_inverted")
    allowed = np.isin(CLASSES, _GESTURES.get(gesture, [gesture]))
    return allowed if allowed.any() and "Capstone" in path else np.ones(len(CLASSES), bool)


def sprite_of(photo: np.ndarray, hand: dict[str, Any], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Crop]:
    """A labelled hand's picture, its mask, and the crop that they show."""
    crop = Crop.around(hand["landmarks"])
    crop = crop._replace(across=crop.across / MARGIN * SIDE / EXTENT)
    picture = crop.cut(photo, SIDE)
    points = crop.locate(hand["landmarks"]) * (SIDE, -SIDE, SIDE) + (SIDE - 1) / 2
    scale = bone_length(points) / AVERAGE_BONE_LENGTH  # pixels a millimetre
    mask = np.maximum(_stroked(points, 8 * scale, 255), _stroked(points, 34 * scale, 128, palm=52 * scale))

    alpha = np.full((SIDE, SIDE), 255, np.uint8)
    if hand["source"] == "green_screen":
        blue, green, red = cv2.split(picture.astype(np.int16))
        alpha = ((red - green + 6) * 16).clip(0, 255).astype(np.uint8)
        picture[..., 1] = np.minimum(green, (0.8 * red + 0.2 * blue))  # takes off the screen's glow
    elif hand["source"] == "hagrid_crops":
        # These have no margin. Blur the repeated border, and mostly fade it out round the hand and its forearm.
        known = cv2.warpAffine(np.ones(photo.shape[:2], np.float32), crop.to_image(SIDE), (SIDE, SIDE), flags=_INVERSE)
        known = cv2.blur(cv2.dilate(known, np.ones((5, 5))), (7, 7))
        picture = cv2.blendLinear(picture, cv2.blur(picture, (11, 11)), known, 1 - known)
        if rng.random() < 0.7:
            width = rng.uniform(28, 50) * scale
            alpha = _stroked(points, width, 255, palm=width + 22 * scale)
            wrist = points[0, :2].astype(int)
            cv2.line(alpha, wrist, (wrist[0] + rng.integers(-25, 25), SIDE + 20), 255, round(60 * scale))
            alpha = cv2.blur(alpha, (rng.integers(2, 9),) * 2)
    picture = cv2.multiply(picture, cv2.merge([alpha] * 3), scale=1 / 255)
    return np.dstack([picture, alpha]), mask[::2, ::2], crop


def _stroked(points: np.ndarray, width: float, value: int, palm: float = 1) -> np.ndarray:
    canvas, pixels = np.zeros((SIDE, SIDE), np.uint8), points[:, :2].round().astype(np.int32)
    hull = cv2.convexHull(pixels[[0, 1, 2, 5, 9, 13, 17]])
    cv2.polylines(canvas, list(pixels[np.array(BONES)]), False, value, max(round(width), 1))
    cv2.polylines(cv2.fillConvexPoly(canvas, hull, value), [hull], True, value, max(round(palm), 1))
    return canvas


def backgrounds(clones: Path, photos: list[Photo], n: int, rng: np.random.Generator) -> np.ndarray:
    """Squares with no hand: of faces, of scenes, and of the people and rooms in the frames."""
    faces, scenes = FACES.files(clones), SCENES.files(clones)
    varied = [photo for photo in photos if "Capstone" in photo.path or rng.random() < 0.15]
    squares: list[np.ndarray] = []
    while len(squares) < n:
        photo, kind = varied[rng.integers(len(varied))], rng.choice(3, p=[0.68, 0.27, 0.05])
        image = cv2.imread(str([clones / photo.path, faces[rng.integers(len(faces))], rng.choice(scenes)][kind]))
        for _ in range((5, 2, 16)[kind]):
            side = min(image.shape[:2]) * np.exp(rng.uniform(*((-0.6, 0.2) if kind == 1 else (-2.2, -0.6))))
            place = rng.normal(0.5, 0.1 if kind == 1 else 0.22, 2).clip(0.1, 0.9) * image.shape[1::-1]
            crop = Crop(complex(*place), side * np.exp(1j * rng.normal(0, 0.7)))
            if kind or is_clear(crop, photo):
                squares.append(crop.cut(image, BACKGROUND_SIDE))
    return np.array(squares)


def is_clear(crop: Crop, photo: Photo) -> bool:
    """Whether no hand lies near the middle of a crop."""
    return all(abs(crop.centre - hand.centre) > 0.4 * (crop.side + hand.side) for hand in photo.hands + photo.doubtful)


def read_labels(work: Path) -> tuple[list[dict[str, Any]], list[Photo]]:
    """Every hand on which MediaPipe's two readings agree, and every photo that has one."""
    hands, photos = [], []
    for source in HANDS:
        for row in map(json.loads, (work / f"{source}.jsonl").read_text().splitlines()):
            found, doubtful = agreed(*row["readings"])
            name = Path(row["photo"]).stem[:36]
            allowed = allowed_poses(row["photo"] if len(found) == 1 and not doubtful else "")
            hands += [hand | {"source": source, "photo": len(photos), "allowed": allowed} for hand in found]
            photos += [Photo(row["photo"], [], doubtful, zlib.crc32(name.encode()) >> 1)] * bool(found)
    return hands, photos


def main(clones: Path, work: Path, lifter_steps: int = 6000, n_backgrounds: int = 20_000) -> None:
    rng = np.random.default_rng(0)
    hands, photos = read_labels(work)
    allowed = np.array([hand["allowed"] for hand in hands])
    landmarks, joints, proba = Lifter.trained(work, hands, allowed, lifter_steps).lift(hands)
    proba = (proba + 1e-6) * allowed

    sprites = Sprites.create(work / "photos", len(hands))
    for row, hand in enumerate(hands):
        photo = photos[hand["photo"]]
        photo.hands.append(Crop.around(landmarks[row]))
        reading = hand["landmarks"] * (1, 1, -1)
        image, hand["landmarks"] = cv2.imread(str(clones / photo.path)), landmarks[row]
        sprites.pictures[row], sprites.masks[row], crop = sprite_of(image, hand, rng)
        points = crop.locate(landmarks[row])
        # MediaPipe's depths come from shading, and ours lean on proportions: they err apart, so their mean is better.
        normal = plane_axes(np.array([points, crop.locate(reading)]))[..., 2].sum(axis=0)
        sprites.labels[row] = (
            points * (SIDE, -SIDE, SIDE) + ((SIDE - 1) / 2, (SIDE - 1) / 2, 0),
            normal / np.linalg.norm(normal) * (-1 if hand["left"] else 1),
            joints[row],
            hand["left"],
            proba[row] / proba[row].sum(),
            hand["source"] == "green_screen",
            photo.group,
        )
    frames = [photos[index] for index in sorted({hand["photo"] for hand in hands if hand["source"] not in CLOSE_UPS})]
    (work / "frames.pickle").write_bytes(pickle.dumps([tuple(frame) for frame in frames]))
    np.save(work / "backgrounds.npy", backgrounds(clones, frames, n_backgrounds, rng))
    print(f"{len(hands):,} hands, {len(frames):,} whole frames")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    main(**vars(parser.parse_args()))
