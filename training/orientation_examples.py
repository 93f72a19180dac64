"""What the model for masks learns from: renders of hands as people hold them, flawed as real silhouettes are."""

from collections.abc import Iterator

import numpy as np

from spore.hand.anatomy import FLEXIONS, JOINT_LIMITS, SPREADS, THUMB
from spore.hand.datasets import training_scenes
from spore.hand.finding import Silhouette, find_hands
from spore.hand.geometry import hand_rotation
from spore.hand.joint_examples import add_clutter
from spore.hand.poses import FREE_POSE, PLANAR_POSES, POSES
from spore.hand.rendering import SIZE, iterate_masks
from spore.hand.scenes import Scenes

# A back casts the silhouette of the other hand's palm at the opposite tilt. With as many backs as palms, every answer
# would be a toss-up; so the model takes it that people mostly show a camera the palm.
BACKS = 0.1
CLUTTERED = 0.25
POSE_SHARES = ("open",) * 11 + PLANAR_POSES + tuple(POSES) + (FREE_POSE,) * 8


def relaxed(scenes: Scenes, rng: np.random.Generator) -> np.ndarray:
    """The joints as people really hold them. Fingers that lean towards the camera look much like a tilt."""
    n, joints = len(scenes), scenes.joints.copy()
    slack = (rng.random((n, 1)) < 0.5) * rng.random((n, 1))
    straight = np.repeat(joints[:, FLEXIONS][:, 1::3] < 30, 3, axis=1)
    joints[:, FLEXIONS] += straight * slack * np.tile(rng.uniform([-8, 0, 0], [30, 18, 10], (n, 3)), 4)
    joints[:, FLEXIONS][:, ::3] -= ~straight[:, ::3] * rng.uniform(0, 35, (n, 1)) * (rng.random((n, 1)) < 0.5)
    opposition, abduction, knuckle = joints[:, THUMB].T[:3]
    opposition += slack[:, 0] * rng.uniform(0, 35, n) * (opposition < 40)
    loose = (scenes.poses == "open") & (rng.random(n) < 0.4)
    abduction[loose] = rng.uniform(18, 60, loose.sum())
    knuckle[loose] += rng.uniform(-10, 25, loose.sum())
    joints[loose, SPREADS] *= rng.uniform(0.5, 1.3, (loose.sum(), 3))
    return joints.clip(*JOINT_LIMITS.T)


def usual_scenes(n: int, seed: int) -> Scenes:
    """Mostly palms, more often near frontal than not, a few nearly edge-on, and many of them relaxed."""
    rng = np.random.default_rng([seed, 2])
    scenes = training_scenes(n, seed, poses=POSE_SHARES)
    kind = rng.choice(3, n, p=[0.55, 0.4, 0.05])
    tilt = np.choose(kind, [rng.rayleigh(15, n).clip(max=60), 60 * np.sqrt(rng.random(n)), rng.uniform(60, 88, n)])
    direction = rng.uniform(0, 2 * np.pi, n)

    return scenes.replace(
        joints=relaxed(scenes, rng),
        back=rng.random(n) < BACKS,
        hinge=rng.uniform(0.5, 1, n),
        rotation=hand_rotation(tilt * np.cos(direction), tilt * np.sin(direction), scenes.roll),
    )


def found_silhouettes(scenes: Scenes, rng: np.random.Generator) -> Iterator[tuple[int, Silhouette]]:
    """Yield each scene's row and what the finder cuts from its mask, unless it takes the hand the wrong way up."""
    landmarks, scales = scenes.landmarks(SIZE), scenes.scale(SIZE)
    for row, (mask, roll) in enumerate(zip(iterate_masks(scenes), scenes.roll, strict=True)):
        if rng.random() < CLUTTERED:
            add_clutter(mask, landmarks[row], scales[row], rng)
        for hand in find_hands(mask, expected=True)[:1]:
            if abs((hand.roll - roll + 180) % 360 - 180) < 60:
                yield row, hand
