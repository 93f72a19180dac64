"""Learn a few informative coordinates for a forest to split on.

A tree cuts along one feature at a time, so it needs many rows to follow a smooth function of hundreds of them. Small
networks follow it well, but give no distribution. Here they only project; the forest after them says what is likely.
"""

from typing import Self

import numpy as np
from tqdm import tqdm

from spore.estimator import Estimator
from spore.methods import perceptron
from spore.methods.networks import Adam
from spore.parallel import in_blocks

_LEARNING_RATE = 3e-3
_HUBER = 0.1  # errors past this count linearly
_SAMPLE = 20_000  # rows that settle the principal components
_BLOCK = 8192  # rows that are transformed at once


class Projection(Estimator, kind="projection"):
    """Principal components, then rectified networks that are trained to predict targets and labels.

    Parameters
    ----------
    hidden : sequence of int
        The widths of the hidden layers.
    components : int
        How many principal components the networks see.
    steps, batch_size : int
        The length of each network's training, and the rows in a step.
    weight_decay : float
        Decoupled from the gradient, as in AdamW.
    noise : float
        The deviation of the noise that training adds to the components, whose own deviation is about 1.
    random_state : int, optional
    verbose : int
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        The labels, sorted; empty without labels.
    """

    classes_: np.ndarray
    n_targets_: int
    mean_: np.ndarray
    variance_: float
    lengths_: np.ndarray
    axes_: np.ndarray
    layers_: list[np.ndarray]

    def __init__(
        self,
        hidden: tuple[int, ...] = (192, 96),
        *,
        components: int = 160,
        steps: int = 3000,
        batch_size: int = 128,
        weight_decay: float = 0.5,
        noise: float = 0.0,
        random_state: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden = hidden
        self.components = components
        self.steps = steps
        self.batch_size = batch_size
        self.weight_decay = weight_decay
        self.noise = noise
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: np.ndarray,
        y: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        folds: np.ndarray | None = None,
    ) -> Self:
        """Train one network, or one for each fold on all the other folds.

        Parameters
        ----------
        X : ndarray of shape (n, features)
        y : ndarray of shape (n, d), optional
            Targets of about unit scale.
        labels : ndarray of shape (n,), optional
        folds : int ndarray of shape (n,), optional
            Each row's fold, from 0 up; -1 for a row that every network sees.
        """
        random = np.random.default_rng(self.random_state)
        y = np.empty((len(X), 0), np.float32) if y is None else y.astype(np.float32)
        self.classes_, codes = np.unique([] if labels is None else labels, return_inverse=True)
        self.n_targets_ = y.shape[1]
        self._fit_components(X[:: -(-len(X) // _SAMPLE)].astype(np.float32))
        inputs = in_blocks(self._inputs, X, _BLOCK)

        rows = [np.arange(len(X))] if folds is None else [np.flatnonzero(folds != k) for k in range(folds.max() + 1)]
        with tqdm(
            total=len(rows) * self.steps, desc="projection", unit="step", disable=None if self.verbose else True
        ) as bar:
            networks = [self._train(inputs, y, codes, own, random, bar) for own in rows]
        self.layers_ = [np.stack(layer) for layer in zip(*networks, strict=True)]
        return self

    def transform(self, X: np.ndarray, folds: np.ndarray | None = None) -> np.ndarray:
        """Return the predicted targets and then the classes' probabilities: float32, shape (n, d + classes).

        This is the networks' mean. With the `folds` of training rows, it is the one network that did not see each row.
        """
        if len(X) > _BLOCK:
            blocks = (slice(start, start + _BLOCK) for start in range(0, len(X), _BLOCK))
            return np.concatenate([self.transform(X[rows], None if folds is None else folds[rows]) for rows in blocks])
        outputs = self._outputs(self._inputs(X))
        return outputs.sum(axis=0) / len(outputs) if folds is None else outputs[folds, np.arange(len(X))]

    def transform_with_novelty(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`transform`, and each row's squared distance from the components' span over the training rows' variance."""
        centred = X.astype(np.float32, copy=False) - self.mean_
        inputs = perceptron.product(centred, self.axes_)
        outputs = self._outputs(inputs)
        lost = np.square(centred).sum(axis=1) - np.square(inputs * self.lengths_).sum(axis=1)
        return outputs.sum(axis=0) / len(outputs), lost / self.variance_

    def _fit_components(self, X: np.ndarray) -> None:
        self.mean_ = X.mean(axis=0)
        X -= self.mean_
        variances, axes = np.linalg.eigh((X.T @ X).astype(float) / len(X))
        self.variance_ = float(variances.sum()) + 1e-12
        variances = np.maximum(variances[-self.components :], 1e-6 * self.variance_)
        # Partial whitening: the minor components are scaled up, but stay smaller than the major ones.
        self.lengths_ = np.sqrt(np.sqrt(variances) * np.sqrt(variances).mean()).astype(np.float32)
        self.axes_ = np.ascontiguousarray(axes[:, -self.components :] / self.lengths_, np.float32)

    def _inputs(self, X: np.ndarray) -> np.ndarray:
        return perceptron.product(X.astype(np.float32, copy=False) - self.mean_, self.axes_)

    def _outputs(self, inputs: np.ndarray) -> np.ndarray:
        """Every network's: (networks, n, d + classes)."""
        return self._apply_softmax(perceptron.activations(self.layers_, inputs)[-1])

    def _apply_softmax(self, outputs: np.ndarray) -> np.ndarray:
        """Turn the classes' scores into probabilities, in place."""
        if len(self.classes_):
            scores = outputs[..., self.n_targets_ :]
            np.exp(scores - scores.max(axis=-1, keepdims=True), out=scores)
            scores /= scores.sum(axis=-1, keepdims=True)
        return outputs

    def _train(
        self,
        inputs: np.ndarray,
        y: np.ndarray,
        codes: np.ndarray,
        rows: np.ndarray,
        random: np.random.Generator,
        bar: tqdm,
    ) -> list[np.ndarray]:
        widths = [inputs.shape[1], *self.hidden, self.n_targets_ + len(self.classes_)]
        layers = perceptron.initial_layers(widths, random)
        optimizer = Adam(layers)
        for step in range(self.steps):
            batch = rows[random.integers(len(rows), size=self.batch_size)]
            seen = inputs[batch]
            if self.noise:
                seen += self.noise * random.standard_normal(seen.shape, np.float32)
            activations = perceptron.activations(layers, seen)
            # The loss's gradient at the outputs: Huber's for the targets, and the cross-entropy's for the classes.
            errors = self._apply_softmax(activations.pop())
            errors[:, : self.n_targets_] = np.clip((errors[:, : self.n_targets_] - y[batch]) / _HUBER, -1, 1)
            if len(codes):
                errors[np.arange(len(batch)), self.n_targets_ + codes[batch]] -= 1
            progress = (step + 0.5) / self.steps
            # The rate warms up over the first 5% of the steps, and then falls linearly to 0.
            rate = _LEARNING_RATE * min(progress / 0.05, (1 - progress) / 0.95)
            optimizer.step(perceptron.gradients(layers, activations, errors / len(batch)), rate)
            perceptron.decay(layers, rate * self.weight_decay)
            bar.update()
        for layer in layers:
            layer[np.abs(layer) < 1e-6] = 0  # dead units decay towards denormal numbers, which are slow
        return layers
