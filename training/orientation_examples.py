"""What the orientation model learns from: renders of hands as people hold them, flawed as real silhouettes are."""

from collections.abc import Iterator

import numpy as np

from spore.hand.anatomy import ARCH, FLEXIONS, JOINT_LIMITS, SPREADS, THUMB, skeleton
from spore.hand.datasets import training_scenes
from spore.hand.finding import Silhouette, find_hands
from spore.hand.geometry import angles_from_normal, hand_rotation
from spore.hand.joint_examples import add_clutter
from spore.hand.poses import FREE_POSE, PLANAR_POSES, POSES
from spore.hand.rendering import SIZE, iterate_masks
from spore.hand.scenes import Scenes

# A back casts the silhouette of the other hand's palm at the opposite tilt. With as many backs as palms, every answer
# would be a toss-up; so the model takes it that people mostly show a camera the palm.
BACKS = 0.1
CLUTTERED = 0.25
POSE_SHARES = ("open",) * 11 + PLANAR_POSES + tuple(POSES) + (FREE_POSE,) * 8
PLANE = [0, 5, 9, 13, 17]  # the wrist and the knuckles


def usual_scenes(n: int, seed: int) -> Scenes:
    """Mostly palms, more often near frontal than not, a few nearly edge-on, and many of them relaxed."""
    rng = np.random.default_rng([seed, 2])
    scenes = training_scenes(n, seed, poses=POSE_SHARES)
    kind = rng.choice(3, n, p=[0.55, 0.4, 0.05])
    tilt = np.choose(kind, [rng.rayleigh(15, n).clip(max=60), 60 * np.sqrt(rng.random(n)), rng.uniform(60, 88, n)])
    direction = rng.uniform(0, 2 * np.pi, n)

    # Fingers that lean towards the camera look much like a tilt, so the model must know how far they do.
    joints = scenes.joints.copy()
    relaxed = (rng.random((n, 1)) < 0.6) * rng.random((n, 1))
    straight = np.repeat(joints[:, FLEXIONS][:, 1::3] < 30, 3, axis=1)
    joints[:, FLEXIONS] += straight * relaxed * np.tile(rng.uniform(0, [36, 20, 12], (n, 3)), 4)
    opposition, abduction, knuckle = joints[:, THUMB].T[:3]
    opposition += relaxed[:, 0] * rng.uniform(0, 40, n) * (opposition < 40)
    loose = (scenes.poses == "open") & (rng.random(n) < 0.4)
    abduction[loose] = rng.uniform(14, 60, loose.sum())
    knuckle[loose] += rng.uniform(-10, 35, loose.sum())
    joints[loose, SPREADS] *= rng.uniform(0.4, 1.3, (loose.sum(), 3))
    return scenes.replace(
        joints=joints.clip(*JOINT_LIMITS.T),
        back=rng.random(n) < BACKS,
        rotation=hand_rotation(tilt * np.cos(direction), tilt * np.sin(direction), scenes.roll),
    )


def knuckle_angles(scenes: Scenes, rng: np.random.Generator) -> np.ndarray:
    """The (n, 2) angles of the plane through the wrist and the knuckles, where a real hand would have them.

    Our model arches its palm evenly about that plane. In a real palm the index and middle metacarpals are fixed, and
    the arch comes from the little finger's, which hinges forward, and the ring finger's, which goes half as far.
    That hardly shows in an outline, but it turns the plane towards the thumb. Hands differ in how far they hinge.
    """
    points = skeleton(scenes.joints, scenes.people)[:, PLANE]
    hinge = np.radians(scenes.joints[:, ARCH]) * rng.uniform(0.5, 1, len(scenes))
    points[:, 3:, 2] += points[:, 3:, 1] * np.sin(np.outer(hinge, [0.5, 1]))
    points = scenes.place(points)
    return angles_from_normal(np.linalg.svd(points - points.mean(axis=1, keepdims=True))[2][:, 2])


def found_silhouettes(scenes: Scenes, rng: np.random.Generator) -> Iterator[tuple[int, Silhouette]]:
    """Yield each scene's row and what the finder cuts from its mask, unless it takes the hand the wrong way up."""
    landmarks, scales = scenes.landmarks(SIZE), scenes.scale(SIZE)
    for row, (mask, roll) in enumerate(zip(iterate_masks(scenes), scenes.roll, strict=True)):
        if rng.random() < CLUTTERED:
            add_clutter(mask, landmarks[row], scales[row], rng)
        for hand in find_hands(mask, expected=True)[:1]:
            if abs((hand.roll - roll + 180) % 360 - 180) < 60:
                yield row, hand
