"""A multilayer perceptron with rectified units, as a list of weights and biases in turn."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np


def initial_layers(widths: Sequence[int], random: np.random.Generator) -> list[np.ndarray]:
    """Random float32 weights (inputs, outputs) and zero biases (1, outputs), in turn."""
    layers = []
    for inputs, outputs in pairwise(widths):
        layers += [random.standard_normal((inputs, outputs), np.float32) / inputs**0.5, np.zeros((1, outputs), "f")]
    layers[-2] /= 10
    return layers


def activations(layers: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs and each layer's outputs. Layers may be stacked, for several networks at once."""
    values = [inputs]
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        outputs = values[-1] @ weights
        outputs += biases
        values.append(outputs if biases is layers[-1] else np.maximum(outputs, 0, out=outputs))
    return values


def gradients(layers: list[np.ndarray], inputs: list[np.ndarray], errors: np.ndarray) -> list[np.ndarray]:
    """Propagate the loss's slope at the outputs back to every layer, given each one's inputs."""
    slopes: list[np.ndarray] = []
    for depth in reversed(range(len(inputs))):
        slopes[:0] = inputs[depth].T @ errors, errors.sum(axis=0, keepdims=True)
        if depth:
            errors = errors @ layers[2 * depth].T * (inputs[depth] > 0)
    return slopes
