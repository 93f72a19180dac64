"""A multilayer perceptron with rectified units, as a list of weights and biases in turn."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from spore import _forest

_FEW_ROWS = 80
_SMALL_MATRIX = 12_288  # entries that fit the first-level cache


def initial_layers(widths: Sequence[int], random: np.random.Generator) -> list[np.ndarray]:
    """Random float32 weights (inputs, outputs) and zero biases (1, outputs), in turn."""
    layers = []
    for inputs, outputs in pairwise(widths):
        layers += [random.standard_normal((inputs, outputs), np.float32) / inputs**0.5, np.zeros((1, outputs), "f")]
    layers[-2] /= 10
    return layers


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """`rows @ matrix`, by the engine where it is a small product of float32.

    BLAS would repack the matrix and wake its threads, which then spin on the cores that decode video or read images.
    """
    is_small = rows.size <= _FEW_ROWS * rows.shape[-1] or matrix.size <= _SMALL_MATRIX
    is_single = matrix.ndim == 2 or len(matrix) == 1
    if not (is_small and is_single and matrix.shape[-1] >= 16 and rows.dtype == matrix.dtype == np.float32):
        return rows @ matrix
    flat = np.ascontiguousarray(rows).reshape(-1, rows.shape[-1])
    result = _forest.multiply(flat, np.ascontiguousarray(matrix).reshape(matrix.shape[-2:]))
    return result[None] if matrix.ndim == 3 else result.reshape(*rows.shape[:-1], -1)


def activations(layers: list[np.ndarray], inputs: np.ndarray) -> list[np.ndarray]:
    """The inputs and each layer's outputs. Layers may be stacked, for several networks at once."""
    values = [inputs]
    for weights, biases in zip(layers[::2], layers[1::2], strict=True):
        outputs = product(values[-1], weights)
        outputs += biases
        values.append(outputs if biases is layers[-1] else np.maximum(outputs, 0, out=outputs))
    return values


def decay(layers: list[np.ndarray], share: float) -> None:
    """Shrink the weights, but not the biases, by this share of themselves."""
    for weights in layers[::2]:
        weights *= 1 - share


def gradients(layers: list[np.ndarray], inputs: list[np.ndarray], errors: np.ndarray) -> list[np.ndarray]:
    """Propagate the loss's slope at the outputs back to every layer, given each one's inputs."""
    slopes: list[np.ndarray] = []
    for depth in reversed(range(len(inputs))):
        slopes[:0] = inputs[depth].T @ errors, errors.sum(axis=0, keepdims=True)
        if depth:
            errors = errors @ layers[2 * depth].T * (inputs[depth] > 0)
    return slopes
