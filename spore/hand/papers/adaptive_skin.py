"""Follow the skin's colour through a video: Sigal, Sclaroff and Athitsos's adaptive HSV histogram.

Light that changes shifts, turns and scales the histogram. A second-order Markov model predicts the next such change
from the last two states. The histogram is held as a sample of colours, which can be moved without blurring it.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from spore.hand.boxes import Box, downscale
from spore.hand.skin import SkinModel
from spore.hand.skin.growing import SIZE, grow_skin

_OBSERVATION_PERIOD = 4  # frames between looks at how the skin's colour has moved
_RENEWAL_PERIOD = 48  # frames between fresh samples of skin and background
_LEARNING_OBSERVATIONS = 4
_SKIN_SAMPLES, _OTHER_SAMPLES = 1500, 4500
_RENEWED_SHARE = 0.4
_NOTICEABLE_CHANGE = 0.25  # of the histogram's own deviation; less is not worth a new table
_CAUTION = 0.4  # log odds: clothes that were not in the last sample must not join the hand that passes them
_LEAST_PIXELS = 30
_LEAST_SPREAD = np.diag([2.0, 4.0, 4.0]) ** 2  # in hue, saturation and value, each of 255


class MarkovModel:
    """Predict a vector's next value from its last two, as x + momentum * (x - previous), with momentum learned."""

    def __init__(self) -> None:
        self._history: list[np.ndarray] = []
        self._products = self._squares = np.zeros(1)
        self._count = 0

    def predict(self, state: np.ndarray) -> np.ndarray:
        """Learn from this state, and return the one that should follow it."""
        self._history = [*self._history[-2:], state]
        self._count += 1
        if len(self._history) < 3:
            return state
        earlier, latest = np.diff(self._history, axis=0)
        self._products = 0.9 * self._products + earlier * latest
        self._squares = 0.9 * self._squares + earlier**2
        if self._count < _LEARNING_OBSERVATIONS:
            return state
        return state + np.clip(self._products / (self._squares + 1e-9), -0.5, 1) * latest


class SkinTracker:
    """Keep a skin model true as the light, the hands and what is behind them change.

    Attributes
    ----------
    model : SkinModel
        The model for the coming frame.
    """

    def __init__(self, model: SkinModel) -> None:
        self.model = model
        self._random = np.random.default_rng(0)
        self._markov = MarkovModel()
        self._frames = 0
        self._skin = np.empty((0, 3))  # HSV, as it looked in `_state`
        self._other = np.empty((0, 3))  # BGR, as it looked in `_scene`
        self._state = self._scene = np.empty(0)

    def update(self, photo: np.ndarray, boxes: Sequence[Box]) -> None:
        """Learn from a BGR frame and the boxes of the hands and the face in it. Most calls do little or nothing."""
        if not boxes:
            return
        frame, self._frames = self._frames, self._frames + 1
        observed = None if frame % _OBSERVATION_PERIOD else self._observe(photo, boxes)
        if observed is None:
            return
        predicted = self._markov.predict(observed)
        if not len(self._skin):
            self._state, self._scene = observed, _thumbnail(photo)
            self._renew(photo, boxes)
        elif frame % _RENEWAL_PERIOD == 0:
            self._move_skin(observed)
            self._relight_background(photo)
            self._renew(photo, [boxes[frame // _RENEWAL_PERIOD % len(boxes)]])
        elif _distance(self._state, predicted) > _NOTICEABLE_CHANGE:
            self._relight_background(photo)
        else:
            return
        if len(self._skin):
            self._move_skin(predicted)
            colours = np.concatenate([_to_bgr(self._skin), self._other.clip(0, 255).astype(np.uint8)])[None]
            is_skin = np.arange(colours.shape[1]) < len(self._skin)
            self.model = SkinModel.fit(colours, is_skin, self.model.black).stricter(_CAUTION)

    def _observe(self, photo: np.ndarray, boxes: Sequence[Box]) -> np.ndarray | None:
        """The state of the colours well inside the skin, or None where there is too little of it."""
        samples = []
        for box in boxes:
            small = downscale(photo, box, 32)[0]
            samples.append(small[cv2.blur(self.model.log_odds(small), (3, 3)) > 127])
        colours = np.concatenate(samples)
        return _state_of(_to_hsv(colours)) if len(colours) >= _LEAST_PIXELS else None

    def _move_skin(self, state: np.ndarray) -> None:
        self._skin = (self._skin - self._state[:3]) @ (_axes(self._state, -1) @ _axes(state, 1)) + state[:3]
        self._state = state

    def _relight_background(self, photo: np.ndarray) -> None:
        """New light changes the background too: by the gain that most of the frame shows."""
        scene = _thumbnail(photo)
        self._other = self._other * np.median(scene / self._scene, axis=0)
        self._scene = scene

    def _renew(self, photo: np.ndarray, boxes: Sequence[Box]) -> None:
        """Mix in colours that a fresh model of each box, and not the table alone, marks as skin and as background.

        A table that learned only from its own answers would drift onto whatever the hand passes.
        """
        skin, near = [], []
        for x, y, width, height in boxes:
            margin = max(width, height) // 3
            small, origin, step = downscale(
                photo, (x - margin, y - margin, width + 2 * margin, height + 2 * margin), SIZE
            )
            left, top = (np.subtract((x, y), origin).clip(0) / step).astype(int)
            inside = np.zeros(small.shape[:2], bool)
            inside[top : top + round(height / step), left : left + round(width / step)] = True
            was_skin = self.model.log_odds(small) > 127
            is_skin = grow_skin(small, inside & was_skin, ~inside & ~was_skin).log_odds(small) > 127
            skin.append(small[inside & is_skin])
            near.append(small[~is_skin])
        everywhere = downscale(photo, None, 64)[0]
        other = np.concatenate([*(colours[::2] for colours in near), everywhere[self.model.log_odds(everywhere) < 128]])
        if min(sum(map(len, skin)), len(other)) >= _LEAST_PIXELS:
            self._skin = self._mix(self._skin, _to_hsv(np.concatenate(skin)), _SKIN_SAMPLES)
            self._other = self._mix(self._other, other, _OTHER_SAMPLES)

    def _mix(self, old: np.ndarray, new: np.ndarray, size: int) -> np.ndarray:
        """Drop the oldest of `size` samples for a draw from the new ones."""
        kept = old[round(size * _RENEWED_SHARE) :]
        return np.concatenate([kept, new[self._random.integers(len(new), size=size - len(kept))]])


def _thumbnail(photo: np.ndarray) -> np.ndarray:
    return cv2.resize(photo, (16, 16)).reshape(-1, 3) + 1.0


def _state_of(colours: np.ndarray) -> np.ndarray:
    """A sample's mean, then the logarithm of its covariance, which any prediction leaves a valid one."""
    mean = np.ones(len(colours)) @ colours / len(colours)
    centred = colours - mean
    variances, axes = np.linalg.eigh(centred.T @ centred / (len(colours) - 1) + _LEAST_SPREAD)
    return np.append(mean, axes * np.log(variances) @ axes.T)


def _axes(state: np.ndarray, power: int) -> np.ndarray:
    """The matrix that turns and scales a unit ball to a state's spread; with a power of -1, back again."""
    logs, axes = np.linalg.eigh(state[3:].reshape(3, 3))
    return axes * np.exp(power * logs / 2) @ axes.T


def _distance(state: np.ndarray, other: np.ndarray) -> float:
    return float(np.linalg.norm((other[:3] - state[:3]) @ _axes(state, -1)))


def _to_hsv(colours: np.ndarray) -> np.ndarray:
    """Skin's hues lie either side of red, so hue is signed: from -128 to 127."""
    hsv = cv2.cvtColor(colours[None], cv2.COLOR_BGR2HSV_FULL)[0].astype(float)
    hsv[:, 0] = (hsv[:, 0] + 128) % 256 - 128
    return hsv


def _to_bgr(hsv: np.ndarray) -> np.ndarray:
    levels = np.column_stack([hsv[:, 0].round() % 256, hsv[:, 1:].round().clip(0, 255)]).astype(np.uint8)
    return cv2.cvtColor(levels[None], cv2.COLOR_HSV2BGR_FULL)[0]
