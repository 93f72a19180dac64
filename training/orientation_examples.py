"""What the orientation model learns from: renders, spoiled as real silhouettes are, and cut by the real finder."""

from collections.abc import Iterator

import numpy as np

from spore.hand.anatomy import FLEXIONS, JOINT_LIMITS, THUMB
from spore.hand.datasets import training_scenes
from spore.hand.finding import hands_in_mask
from spore.hand.geometry import hand_rotation
from spore.hand.joint_examples import _clutter
from spore.hand.rendering import SIZE, iterate_masks
from spore.hand.scenes import Scenes
from spore.hand.silhouette import Silhouette

# A silhouette of a back is that of the other hand's palm at the opposite tilt, and people mostly show a camera the palm.
BACKS = 0.1


def scenes_as_people_hold_them(n: int, seed: int) -> Scenes:
    """Mostly palms, more often near frontal than not, a few nearly edge-on, and many of them relaxed."""
    rng = np.random.default_rng([seed, 2])
    scenes = training_scenes(n, seed)
    kind = rng.choice(3, n, p=[0.5, 0.45, 0.05])
    tilt = np.choose(kind, [rng.rayleigh(17, n).clip(max=60), 60 * np.sqrt(rng.random(n)), rng.uniform(60, 80, n)])
    direction = rng.uniform(0, 2 * np.pi, n)

    joints = scenes.joints.copy()
    relaxed = (rng.random((n, 1)) < 0.6) * rng.random((n, 1))
    straight = np.repeat(joints[:, FLEXIONS][:, 1::3] < 30, 3, axis=1)
    joints[:, FLEXIONS] += straight * relaxed * np.tile(rng.uniform(0, [36, 20, 12], (n, 3)), 4)
    joints[:, THUMB.start] += relaxed[:, 0] * rng.uniform(0, 40, n) * (joints[:, THUMB.start] < 40)
    return scenes.replace(
        joints=joints.clip(*JOINT_LIMITS.T),
        back=rng.random(n) < BACKS,
        rotation=hand_rotation(tilt * np.cos(direction), tilt * np.sin(direction), scenes.roll),
    )


def found_silhouettes(scenes: Scenes, rng: np.random.Generator) -> Iterator[tuple[int, Silhouette]]:
    """Yield each scene's row and what the finder cuts from its mask, unless it takes the hand the wrong way up."""
    landmarks, scales = scenes.landmarks(SIZE), scenes.project(scenes.position[:, None], SIZE)[1][:, 0]
    for row, (mask, roll) in enumerate(zip(iterate_masks(scenes), scenes.roll, strict=True)):
        if rng.random() < 0.35:
            _clutter(mask, landmarks[row], scales[row], rng)
        for hand in hands_in_mask(mask, expected=True)[:1]:
            if abs((hand.roll - roll + 180) % 360 - 180) < 60:
                yield row, hand


def warped(hand: Silhouette, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The outline and axis of a hand that is built a little differently from any that our model of one can be."""
    frame = complex(*hand.axis) * hand.radius
    points = (hand.outline[::2] @ [1, 1j] - complex(*hand.centre)) / frame
    along, across, phases, *shifts = rng.standard_normal((5, 4))
    waves = np.sin(1.2 * (np.outer(points.real, along) + np.outer(points.imag, across)) + 9 * phases)
    points += waves @ (shifts[0] + 1j * shifts[1]) * rng.uniform(0, 0.05)
    axis = complex(*hand.axis) * np.exp(1j * rng.normal(0, 0.04))
    return (points * frame)[:, None].view(float), np.array([axis.real, axis.imag])
