"""Train the network that finds palms in outlines, on renders and drawn shapes, and write spore/data/finder.npz."""

from pathlib import Path

import numpy as np
from finder_shapes import Shape, hands, other_shapes
from tqdm import trange

from spore.hand.finding import palms
from spore.hand.finding.palms import EXTENT, INPUTS, LOGIT, OUTPUTS, STEP
from spore.methods.networks import Adam
from spore.methods.perceptron import activations, decay, gradients, initial_layers

OUTPUT = Path(__file__).parents[1] / "spore" / "data" / "finder.npz"
HANDS, OTHERS = 70_000, 32_000
WIDTHS = (INPUTS, 128, 128, 64, OUTPUTS)
STEPS = 20_000
SHAPES_A_STEP = 96
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.05

# How far a palm may be from the true one in place, log size and angle: to count as it, and to learn the way to it.
NEAR = np.array([0.9, 0.55, 0.75])
IN_REACH = np.array([1.4, 0.8, 1.2])
# The deviations of a step from the true palm, as at a search's start and at its end.
JITTER = np.array([[0.5, 0.4, 0.22, 0.45], [0.15, 0.12, 0.07, 0.12]])
STEP_WEIGHTS = np.float32([2, 2, 3, 4])


def train(shapes: list[Shape], steps: int = STEPS, seed: int = 0) -> list[np.ndarray]:
    """Fit the network by Adam, on fresh views at every step.

    Each shape is seen from one of a search's first guesses, from two places near its true palm, and from a wanderer:
    a palm that follows the network's own corrections from visit to visit, and so finds what fools it.
    """
    rng = np.random.default_rng(seed)
    guesses = [palms.guesses(shape.outline) for shape in shapes]
    usable = [row for row, starts in enumerate(guesses) if len(starts)]
    truths, extents = np.array([shape.palm for shape in shapes]), np.array([shape.extent for shape in shapes])
    wanderers = np.full((len(shapes), 2), np.nan, complex)
    layers = initial_layers(WIDTHS, rng)
    order = np.concatenate([rng.permutation(usable) for _ in range(steps * SHAPES_A_STEP // len(usable) + 1)])
    centre = np.mean([palms.views(shapes[row].outline, guesses[row][:1])[0] for row in order[:2000]], axis=0)
    optimizer = Adam(layers)
    for step in trange(steps, disable=None):
        rows = order[step * SHAPES_A_STEP : (step + 1) * SHAPES_A_STEP]
        draws = rng.random((len(rows), 4))
        frames = np.array(
            [guesses[row][(draw * len(guesses[row])).astype(int)] for row, draw in zip(rows, draws, strict=True)]
        )
        chosen = np.column_stack(
            [
                _around(truths[rows], JITTER[0], rng),
                _around(truths[rows], JITTER[1], rng),
                _around(wanderers[rows], JITTER[1] / 2, rng),
            ]
        )
        chosen = chosen.reshape(-1, 3, 2)
        frames[:, 1:] = np.where(np.isnan(chosen), frames[:, 1:], chosen)
        seen = np.concatenate([palms.views(shapes[row].outline, four) for row, four in zip(rows, frames, strict=True)])
        frames = frames.reshape(-1, 2)

        values = activations(layers, seen - centre)
        outputs = values[-1]
        wanted = _steps_between(frames, truths[rows].repeat(4, axis=0))
        slopes = _loss_slopes(outputs, wanted, extents[rows].repeat(4, axis=0))
        progress = step / steps
        rate = LEARNING_RATE * min(50 * progress, 1 - progress)
        # The offset keeps the optimizer's averages for dead units from becoming denormal, which is slow.
        optimizer.step([gradient + 1e-12 for gradient in gradients(layers, values[:-1], slopes)], rate)
        decay(layers, rate * WEIGHT_DECAY)

        # The likeliest false palm wanders on.
        false = np.where(_within(wanted, NEAR), -np.inf, outputs[:, LOGIT]).reshape(-1, 4)
        fooling = 4 * np.arange(len(rows)) + false.argmax(axis=1)
        wanderers[rows] = palms.moved(frames[fooling], outputs[fooling, STEP].clip(-1, 1))
    layers[1] -= centre @ layers[0]  # centred inputs train better, but a search need not centre them
    return layers


def _around(frames: np.ndarray, deviations: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return palms.moved(frames, rng.normal(0, deviations, (len(frames), 4)))


def _steps_between(frames: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """The (k, 4) steps with which `palms.moved` takes `frames` to `truths`."""
    with np.errstate(invalid="ignore"):
        return np.column_stack(
            [(truths[:, 0] - frames[:, 0]) / frames[:, 1], np.log(truths[:, 1] / frames[:, 1])]
        ).view(float)


def _within(steps: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (np.column_stack([np.hypot(steps[:, 0], steps[:, 1]), np.abs(steps[:, 2:])]) < limits).all(axis=1)


def _loss_slopes(outputs: np.ndarray, steps: np.ndarray, extents: np.ndarray) -> np.ndarray:
    """The gradient of cross-entropy for the logit, and for the rest of Huber's loss, which forgives ambiguity."""
    slopes = np.zeros_like(outputs)
    near, in_reach = _within(steps, NEAR), _within(steps, IN_REACH)
    slopes[:, LOGIT] = (1 + np.tanh(outputs[:, LOGIT] / 2)) / 2 - near
    slopes[in_reach, STEP] = 0.25 * STEP_WEIGHTS * ((outputs[in_reach, STEP] - steps[in_reach]) / 0.08).clip(-1, 1)
    slopes[near, EXTENT] = 0.12 * ((outputs[near, EXTENT] - extents[near]) / 0.15).clip(-1, 1)
    return slopes / len(outputs)


def save(layers: list[np.ndarray], path: Path = OUTPUT) -> None:
    np.savez_compressed(path, *(array.astype(np.float16) for array in layers))


if __name__ == "__main__":
    save(train([*hands(HANDS, seed=0), *other_shapes(OTHERS, seed=0)]))
