"""Render hands of every kind from every side, with exact labels: python training/render_hands.py CLONES WORK"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from orientation_examples import relaxed
from scanned_hand import ScannedHand
from sources import SCANNED_HAND
from sprites import CLASSES, EXTENT, SIDE, Sprites

from spore.hand.datasets import training_scenes
from spore.hand.geometry import hand_rotation
from spore.hand.poses import FREE_POSE, PLANAR_POSES, POSES
from spore.hand.rendering.bones import CHART
from spore.hand.rendering.look import Look
from spore.hand.rendering.noise import smooth_noise
from spore.hand.rendering.surface import Surface, surface_of
from spore.hand.scenes import Scenes

SIZE = (144, 144)  # reduced to SIDE, which smooths the edges
SCANNED_SHARE = 0.7
_POSE_SHARES = ("open",) * 3 + ("fist", "thumb_up", "point") + PLANAR_POSES + tuple(POSES) + (FREE_POSE,) * 14


def any_scenes(n: int, seed: int) -> Scenes:
    """Upright hands, half of them near frontal and half from anywhere, many of them relaxed."""
    rng = np.random.default_rng([seed, 2])
    scenes = training_scenes(n, seed, poses=_POSE_SHARES)
    tilt = np.where(rng.random(n) < 0.5, rng.rayleigh(18, n).clip(max=85), np.degrees(np.arccos(rng.uniform(0, 1, n))))
    direction = rng.uniform(0, 2 * np.pi, n)

    return scenes.replace(
        joints=relaxed(scenes, rng),
        back=rng.random(n) < 0.45,
        hinge=rng.uniform(0.4, 1, n),
        rotation=hand_rotation(tilt * np.cos(direction), tilt * np.sin(direction), 0),
    )


def framed(scenes: Scenes) -> Scenes:
    """Aim each camera at the middle of its hand's landmarks, and zoom until they fill a sprite's middle."""
    points = scenes.landmarks_3d()
    slopes = points[..., :2] / -points[..., 2:]
    low, high = slopes.min(axis=1), slopes.max(axis=1)
    position = scenes.position.copy()
    position[:, :2] += (low + high) / 2 * position[:, 2:]
    return scenes.replace(
        position=position, fov=np.degrees(2 * np.arctan((high - low).max(axis=1) * SIDE / EXTENT / 2))
    )


def any_look(rng: np.random.Generator) -> Look:
    """Skin of any tone or a glove, under soft or hard light from anywhere."""
    look = Look.draw(rng)
    lights = rng.normal([[0, 0.35, 0.7], [0, 0, 0.3]], [[0.7, 0.7, 0.45], [1, 1, 1]])
    lights *= rng.uniform([[0.1], [0.01]], [[0.95], [0.5]]) / np.linalg.norm(lights, axis=1, keepdims=True)
    look = replace(
        look,
        lights=lights,
        ambient=rng.uniform(0.1, 0.7),
        gloss=rng.uniform(0, 0.4) ** 2,
        markings=rng.uniform(0.2, 1.4),
        sleeve=_any_colour(rng),
        nails=_any_colour(rng) if rng.random() < 0.12 else look.nails * rng.uniform(0.8, 1.4),
    )
    if rng.random() < 0.07:
        glove = _any_colour(rng)
        return replace(look, back=glove, palm=glove, nails=glove, markings=0.0)
    return look


def photograph(
    scene: Scenes, scan: ScannedHand, scanned: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One hand as BGR and alpha, and its mask without the forearm."""
    look = any_look(rng)
    surface, colours = scan.surface(scene, SIZE) if scanned else (surface_of(scene, SIZE), 1)
    albedo = look.albedo(surface) * colours ** np.float32(rng.uniform(0.2, 0.9) * (look.markings > 0))
    _dress(albedo, surface, look, float(scene.forearm[0]), rng)
    shown = np.isfinite(surface.heights)
    picture, mask = np.zeros((*shown.shape, 4), np.uint8), np.zeros(shown.shape, np.uint8)
    picture[shown] = np.column_stack([look.shine_on(surface, albedo), np.full(len(albedo), 255, np.float32)])
    mask[shown] = 255 * (surface.chart[:, 1] > 0)
    return cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_LINEAR), mask


def _dress(albedo: np.ndarray, surface: Surface, look: Look, forearm: float, rng: np.random.Generator) -> None:
    """Add a sleeve, and sometimes a watch or a ring."""
    up = surface.chart[:, 1]
    if rng.random() < 0.15:
        albedo[np.abs(up + rng.uniform(8, 35)) < rng.uniform(2, 12)] = _any_colour(rng)
    if rng.random() < 0.15:
        knuckle = rng.choice([5, 9, 13, 13])
        x, y, _ = np.abs(surface.chart - (0.35 * CHART[knuckle] + 0.65 * CHART[knuckle + 1])).T
        albedo[(x < 11) & (y < rng.uniform(1.5, 4))] = _any_colour(rng)
    covered = up < -forearm
    if covered.any():
        weave = smooth_noise(surface.heights.shape, rng.uniform(3, 20), int(rng.integers(2**31)))
        albedo[covered] = look.sleeve * np.exp(rng.uniform(0, 0.7) * weave[np.isfinite(surface.heights)][covered, None])


def _any_colour(rng: np.random.Generator) -> np.ndarray:
    return (rng.uniform(0.1, 1) * (1 - rng.random() * rng.random(3))) ** 2.2


def render(clones: Path, folder: Path, n: int, seed: int, scanned_share: float = SCANNED_SHARE) -> None:
    """Write `n` renders as sprites."""
    rng, scan = np.random.default_rng(seed), ScannedHand(SCANNED_HAND.files(clones)[0].parent)
    scenes = framed(any_scenes(n, seed))
    points = scenes.landmarks_3d()
    pixels, scales = scenes.project(points, (SIDE, SIDE))
    depths = (points[..., 2] - points[..., 2].mean(axis=1, keepdims=True)) * scales.mean(axis=1, keepdims=True)

    sprites = Sprites.create(folder, n)
    for row in range(n):
        sprites.pictures[row], mask = photograph(scenes[row], scan, rng.random() < scanned_share, rng)
        sprites.masks[row] = cv2.resize(mask, sprites.masks.shape[1:])
    labels = sprites.labels
    labels["landmarks"], labels["left"], labels["cut_out"] = np.dstack([pixels, depths]), scenes.left, True
    labels["normal"] = scenes.rotation[:, :, 2] * np.where(scenes.back, -1, 1)[:, None]
    labels["joints"] = np.radians(scenes.joints)
    labels["poses"], labels["group"] = scenes.poses[:, None] == np.array(CLASSES), np.arange(n)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--count", type=int, default=98_000)
    arguments = parser.parse_args()
    render(arguments.clones, arguments.work / "probes", arguments.count // 7, seed=1, scanned_share=1)
    render(arguments.clones, arguments.work / "renders", arguments.count, seed=2)
