"""Score finding hands in real photos: SPORE_DATA=... python benchmarks/finding.py [PART ...]"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np
from hand_tables import MATCH, data, print_tables, share
from mediapipe_server import MediaPipe

import spore
from spore.hand.evaluation import box_iou
from spore.hand.images import read_image
from spore.hand.io.tables import read_table

NO_HAND = 0.1  # the IoU below which an answer lies on no hand
CLOSE_UPS = {"hgr1": "photos.csv", "sign_digits": "test.csv", "photos_with_joints": "all.csv"}
POSES = {  # HaGRID's gestures as our poses. Mute and two_up are none of them
    "palm": ["open"],
    "stop": ["flat", "flat_thumb_out"],
    "peace": ["v"],
    "one": ["point"],
    "like": ["thumb_up"],
    "dislike": ["thumb_up"],
    "three2": ["thumb_and_v"],
    "rock": ["horns"],
    **{name: [name] for name in ("fist", "three", "four", "ok", "call")},
}
Truth = list[tuple[str, np.ndarray]]  # a frame's gestures and boxes


def everyday_frames() -> dict[Path, Truth]:
    table, frames = read_table(data("everyday", "hands.csv")), defaultdict(list)
    boxes = table.numbers(["x", "y", "width", "height"])
    for path, gesture, box in zip(table.paths("image"), table.text("gesture"), boxes, strict=True):
        frames[path].append((gesture.removesuffix("_inverted"), box))
    return frames


def scored(truths: Sequence[Truth], boxes: Sequence[Sequence[np.ndarray]]) -> tuple[list[int | None], list[bool]]:
    """For each frame, which answer is the gesturing hand; and for each answer, whether it lies on no hand."""
    found, stray = [], []
    for truth, answers in zip(truths, boxes, strict=True):
        wanted = next(box for gesture, box in truth if gesture != "no_gesture")
        found.append(next((place for place, box in enumerate(answers) if box_iou(box, wanted) >= MATCH), None))
        stray += [all(box_iou(box, true) < NO_HAND for _, true in truth) for box in answers]
    return found, stray


def everyday(peer: MediaPipe | None) -> Iterator[list[str]]:
    yield [
        "everyday",
        "found",
        "answers on no hand",
        "found, pose right",
        "found hands reliable",
        "reliable on no hand",
    ]
    frames = everyday_frames()
    truths, colour = list(frames.values()), list(map(read_image, frames))
    poses = [POSES.get(next(name for name, _ in truth if name != "no_gesture")) for truth in truths]
    grey = [cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR) for image in colour]
    for name, images in ("", colour), (", in grey", grey):
        answers = [spore.estimate(image, order="bgr") for image in images]
        found, stray = scored(truths, [[hand.box for hand in hands] for hands in answers])
        hands = [None if place is None else own[place] for own, place in zip(answers, found, strict=True)]
        named = [hand and hand.pose in allowed for hand, allowed in zip(hands, poses, strict=True) if allowed]
        reliable = [hand.reliable for own in answers for hand in own]
        columns = hands, stray, named, [hand.reliable for hand in hands if hand], np.array(stray)[reliable]
        yield [f"spore{name}", *map(share, columns)]
        if peer:
            found, stray = scored(truths, [answer.boxes for answer in peer.photos(images)])
            yield [f"MediaPipe{name}", share(place is not None for place in found), share(stray), "-", "-", "-"]


def close_ups(peer: MediaPipe | None) -> Iterator[list[str]]:
    yield ["close-ups of one hand", "photos", "found", "found twice", "reliable", "MediaPipe found"]
    for name, table in CLOSE_UPS.items():
        paths = read_table(data(name, table)).paths("image")
        answers = [spore.estimate(path) for path in paths]
        columns = answers, [hands[1:] for hands in answers], [hands[0].reliable for hands in answers if hands]
        theirs = share(answer.left for answer in peer.photos(paths)) if peer else "-"
        yield [name, str(len(paths)), *map(share, columns), theirs]


if __name__ == "__main__":
    print_tables(__doc__, everyday, close_ups)
