"""Build spore/data/skin_networks.npz from painted scenes alone: python training/train_skin.py"""

from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np
from skin_scenes import painted_scenes
from tqdm import tqdm

from spore.hand.skin.guessing import predict, shrink
from spore.hand.skin.patches import Patches
from spore.methods import perceptron
from spore.methods.networks import Adam

SCENES = 11_000
HIDDEN = (64, 48)
STEPS = 18_000
BATCH = 512
ROWS_A_SCENE = 48

Layers = list[np.ndarray]
Scene = tuple[np.ndarray, np.ndarray]  # a small photo, and its skin
Rows = tuple[np.ndarray, np.ndarray]


def seed_rows(patches: Patches, skin: np.ndarray, rng: np.random.Generator) -> Iterator[Rows]:
    """A good seed is nearly all skin, and after that as much of the skin as can be."""
    overlaps = patches.overlaps(skin)
    merit = np.sqrt(overlaps / (patches.areas + overlaps[-1] - overlaps)) * (overlaps / patches.areas) ** 2
    rows = draw(np.sqrt(patches.areas).clip(0, 30), rng)
    yield patches.region_features[rows], merit[rows]


def growth_rows(patches: Patches, skin: np.ndarray, rng: np.random.Generator, seeds: Layers) -> Iterator[Rows]:
    """Start from the seeds that the first network picks, and from some that it nearly does, unless they are wrong."""
    scores, purity = predict(seeds, patches.region_features), patches.overlaps(skin) / patches.areas
    for noise in (0, 0.15) if purity.max() > 0.5 else ():
        seed = patches.members(int(np.argmax(scores + rng.normal(0, noise, len(scores)) - 9 * (purity < 0.25))))
        near = patches.shares(cv2.dilate(skin[patches.labels], None, iterations=3))
        rows = draw(np.sqrt(patches.areas[: patches.count]) * (0.3 + seed + near), rng)
        yield patches.seed_features(seed)[rows], skin[rows]


def draw(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(len(weights), min(len(weights), ROWS_A_SCENE), replace=False, p=weights / weights.sum())


def train(
    scenes: list[Scene], rows_of: Callable[..., Iterator[Rows]], rng: np.random.Generator, *earlier: Layers
) -> Layers:
    """Fit a network by cross-entropy to the rows that each scene gives."""
    rows = []
    for photo, skin in tqdm(scenes, desc="describing"):
        patches = Patches(photo)
        rows += rows_of(patches, patches.shares(skin), rng, *earlier)
    X, y = (np.concatenate(part) for part in zip(*rows, strict=True))
    mean, deviation = X[::20].mean(axis=0), X[::20].std(axis=0)
    layers = perceptron.initial_layers([X.shape[1], *HIDDEN, 1], rng)
    optimizer = Adam(layers)
    for step in tqdm(range(STEPS), desc="training"):
        batch = rng.integers(len(X), size=BATCH)
        *inputs, outputs = perceptron.activations(layers, (X[batch] - mean) / deviation)
        errors = 0.5 + 0.5 * np.tanh(outputs / 2) - y[batch, None]
        rate = 4e-3 * (1 - step / STEPS)
        optimizer.step(perceptron.gradients(layers, inputs, errors / BATCH), rate)
        perceptron.decay(layers, 0.03 * rate)
    layers[1] -= mean / deviation @ layers[0]
    layers[0] /= deviation[:, None]
    return layers


def reduced_scenes(n: int, seed: int) -> list[Scene]:
    scenes = []
    for row, (photo, skin) in enumerate(tqdm(painted_scenes(n, seed), desc="painting", total=n)):
        # The box round a distant hand has fewer pixels than a shrunk photo.
        small = shrink(photo, None)[0] if row % 8 else cv2.resize(photo, None, fx=0.5, fy=0.5)
        scenes.append((small, cv2.resize(skin.view(np.uint8), small.shape[1::-1]) > 0))
    return scenes


def train_networks(scenes: list[Scene]) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    seeds = train(scenes, seed_rows, rng)
    networks = {"seeds": seeds, "growth": train(scenes, growth_rows, rng, seeds)}
    return {f"{name}_{depth}": layer for name, layers in networks.items() for depth, layer in enumerate(layers)}


if __name__ == "__main__":
    output = Path(__file__).parents[1] / "spore" / "data" / "skin_networks.npz"
    np.savez_compressed(output, **train_networks(reduced_scenes(SCENES, seed=0)))
