"""A batch of small one-hidden-layer networks that run and learn side by side, and their optimizer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from spore.stored import Stored


@dataclass(frozen=True, eq=False)
class Networks(Stored, kind="networks"):
    """Weights and biases of k networks, stacked along the first axis."""

    hidden_weights: np.ndarray  # (k, inputs, hidden)
    hidden_biases: np.ndarray  # (k, 1, hidden)
    output_weights: np.ndarray  # (k, hidden, outputs)
    output_biases: np.ndarray  # (k, 1, outputs)

    @classmethod
    def initial(cls, inputs: int, hidden: int, answers: np.ndarray, random: np.random.Generator) -> Self:
        """Return random networks whose outputs are near the constant `answers`, (k, outputs)."""
        k, outputs = answers.shape
        return cls(
            random.standard_normal((k, inputs, hidden), np.float32) / inputs**0.5,
            random.standard_normal((k, 1, hidden), np.float32) / 2,
            random.standard_normal((k, hidden, outputs), np.float32) / 10,
            answers[:, None].astype(np.float32),
        )

    @property
    def parameters(self) -> tuple[np.ndarray, ...]:
        return self.hidden_weights, self.hidden_biases, self.output_weights, self.output_biases

    def __call__(self, X: np.ndarray) -> np.ndarray:
        """Return every network's outputs for X (n, inputs), as (k, n, outputs)."""
        return self._hidden(X) @ self.output_weights + self.output_biases

    def gradients(self, X: np.ndarray, y: np.ndarray, weights: np.ndarray, precisions: np.ndarray) -> list[np.ndarray]:
        """Differentiate half the mean over rows of weight (k, n) times squared Mahalanobis error, by `parameters`."""
        hidden = self._hidden(X)
        at_output = (hidden @ self.output_weights + self.output_biases - y) @ precisions * (weights[..., None] / len(X))
        at_hidden = at_output @ self.output_weights.swapaxes(1, 2) * (1 - hidden**2)
        ones = np.ones((1, len(X)), hidden.dtype)
        return [X.T @ at_hidden, ones @ at_hidden, hidden.swapaxes(1, 2) @ at_output, ones @ at_output]

    def _hidden(self, X: np.ndarray) -> np.ndarray:
        return np.tanh(X @ self.hidden_weights + self.hidden_biases)


class Adam:
    """Kingma and Ba's optimizer, which changes the given arrays in place."""

    def __init__(self, parameters: Sequence[np.ndarray]) -> None:
        self.parameters = parameters
        self.means = [np.zeros_like(parameter) for parameter in parameters]
        self.squares = [np.zeros_like(parameter) for parameter in parameters]
        self.steps = 0

    def step(self, gradients: Sequence[np.ndarray], learning_rate: float) -> None:
        """Move each parameter one step down its gradient."""
        self.steps += 1
        # The decay rates are 0.9 and 0.99. Both moments' bias corrections are folded into the step size.
        rate = learning_rate * (1 - 0.99**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        for value, gradient, mean, square in zip(self.parameters, gradients, self.means, self.squares, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
