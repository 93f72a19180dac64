"""Rendered hands for the joint estimator to learn from, with the flaws of a real segmentation and a real wrist cut."""

from collections.abc import Iterator

import cv2
import numpy as np

from spore.hand.datasets import training_scenes
from spore.hand.finding import Silhouette, _outline, find_hands, regions
from spore.hand.poses import FREE_POSE, POSES
from spore.hand.rendering import SIZE, iterate_masks
from spore.hand.rendering.noise import smooth_noise
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

_CLUTTERED = 0.35  # the share of masks with something stuck to the hand or missing from it


def joint_scenes(n: int, seed: int = 0, joints: np.ndarray | None = None) -> Scenes:
    """Draw hands for a `JointEstimator` to learn from: mostly palms, often backs, and 40% seen from anywhere.

    Parameters
    ----------
    n : int
        The number of scenes.
    seed : int
        It fixes them all.
    joints : (m, 22) array, optional
        Poses to draw from, in degrees, such as a glove's recording. By default they are any plausible ones.

    Returns
    -------
    scenes : Scenes
        People, cameras and sleeves vary as in `training_scenes`.
    """
    rng = np.random.default_rng([seed, 2])
    views = rng.normal(0, 21, (n, 2)).clip(-89, 89)
    views[:, 0] += 180 * (rng.random(n) < 0.2)
    anywhere = np.column_stack([rng.uniform(-180, 180, n), np.degrees(np.arcsin(rng.uniform(-1, 1, n)))])
    scenes = training_scenes(n, seed, poses=["open", "open", *POSES, *[FREE_POSE] * 16]).replace(hinge=0)  # as it fits
    scenes = scenes.viewed_from(np.where(rng.random((n, 1)) < 0.4, anywhere, views))
    return scenes if joints is None else scenes.replace(joints=joints[rng.integers(len(joints), size=n)])


def flawed_silhouettes(
    scenes: Scenes, rng: np.random.Generator, found_share: float = 0.0
) -> Iterator[tuple[int, Silhouette]]:
    """Yield each scene's row and silhouette, unless nothing is left of it.

    The wrist and axis are the true ones plus noise, which is quick and leaves the model no habit of the finder's to
    lean on. But a hand seen along its fingers shows no axis, so `found_share` of them are cut as the finder cuts them.
    """
    landmarks = scenes.landmarks(SIZE)
    scales = scenes.scale(SIZE)
    noise = rng.standard_normal((2, len(scenes), 2)) * (rng.uniform(2, 14, len(scenes)) * scales)[:, None]
    wrists, axes = landmarks[:, 0] + noise[0], landmarks[:, 9] - landmarks[:, 0] + noise[1]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    for row, mask in enumerate(iterate_masks(scenes)):
        if rng.random() < _CLUTTERED:
            add_clutter(mask, landmarks[row], scales[row], rng)
        if found_share and rng.random() < found_share:
            yield from ((row, hand) for hand in find_hands(mask, expected=True)[:1])
            continue
        wrist, axis, knuckle = wrists[row], axes[row], landmarks[row, 9]
        for region in regions.outlines(mask)[:1]:
            outline = _outline.cut(region, axis[0], axis[1], wrist @ axis, knuckle[0], knuckle[1])
            if len(outline) > 40:
                yield row, Silhouette(outline, region, (wrist + knuckle) / 2, 42 * scales[row], wrist, axis, 1.0, False)


def mottled_photo(scene: Scenes, rng: np.random.Generator) -> np.ndarray:
    """One scene's photo with the veins, hair and blotches of real skin, which must not pass for fingers."""
    photo = render_photos(scene)[0]
    blotches = rng.uniform(0, 0.1) * smooth_noise(photo.shape, 2.5, int(rng.integers(2**31)))
    return (photo * (1 + blotches[..., None])).clip(0, 255).astype(np.uint8)


def add_clutter(mask: np.ndarray, landmarks: np.ndarray, scale: float, rng: np.random.Generator) -> None:
    """Add ragged strips and patches, as skin-coloured things behind a hand do, or take some away, as shadows do.

    Changes the bool `mask` in place, near its (21, 2) `landmarks`; `scale` is its pixels a millimetre.
    """
    for _ in range(rng.integers(1, 3)):
        adding = rng.random() < 0.7
        start = landmarks[0 if rng.random() < 0.4 else rng.integers(21)] + rng.normal(0, 18 * scale, 2)
        end = start + rng.normal(0, (55 if adding else 12) * scale, 2)
        width = max(1, round(np.exp(rng.uniform(1.6, 4.0 if adding else 3.3)) * scale))
        stroke = cv2.line(np.zeros(mask.shape, np.uint8), start.astype(int), end.astype(int), 1, width).view(bool)
        mask[stroke & (smooth_noise(mask.shape, 12 * scale, int(rng.integers(2**31))) > -1.5)] = adding


def warped(hand: Silhouette, strength: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The outline and axis of a hand that is built a little differently from any that our model of one can be."""
    centre, frame = complex(*hand.centre), complex(*hand.axis) * hand.radius
    points = (hand.outline[::2] @ [1, 1j] - centre) / frame  # palm radii: ahead, and to the side
    along, across, phases, ahead, aside, (stretch, heel, slant, turn) = rng.standard_normal((6, 4))
    waves = np.sin(1.2 * (np.outer(points.real, along) + np.outer(points.imag, across)) + 9 * phases)
    shifts = 0.06 * waves @ (ahead + 1j * aside) + 0.05 * stretch * points.real
    shifts += 0.22 * (-0.4 - points.real).clip(0, 1) * (heel + 0.7 * slant * points.imag)
    points += shifts * rng.uniform(0, strength)
    axis = complex(*hand.axis) * np.exp(0.04j * turn)
    return (points * frame + centre)[:, None].view(float), np.array([axis.real, axis.imag])
