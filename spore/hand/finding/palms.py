"""Search an outline for palms, with a small network that looks at it from each guess and corrects the guess.

A palm is a pair of complex numbers, x + iy in pixels: its centre, and the vector towards the fingers that is one
palm radius long. The network sees the outline in the palm's own frame, so the search turns and scales with the image.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from spore.hand.finding import _palms
from spore.hand.shipped import shipped_arrays
from spore.methods.perceptron import activations

# The network's outputs. Lengths are in palm radii.
LOGIT = 0  # of there being a hand about here
STEP = slice(1, 5)  # to the true palm: ahead, to the right, the log of the change in size, and the turn in radians
EXTENT = slice(5, 13)  # how far the landmarks reach from the true centre, along each of COMPASS
OUTPUTS = 13

COMPASS = np.exp(2j * np.pi * np.arange(8) / 8)  # turns from the palm's axis
BACK = 4  # the extent this way is to the wrist

_COVER = np.arange(math.prod(_palms.COVER_SHAPE)).reshape(_palms.COVER_SHAPE)
_EDGES = _COVER.size + np.arange(math.prod(_palms.EDGE_SHAPE)).reshape(_palms.EDGE_SHAPE)
INPUTS = _COVER.size + _EDGES.size

_MIRRORED_INPUTS = np.append(_COVER[:, ::-1], _EDGES[:, ::-1, -np.arange(_EDGES.shape[2])])
_MIRRORED_OUTPUTS = np.zeros((OUTPUTS, OUTPUTS), np.float32)
_MIRRORED_OUTPUTS[: STEP.stop, : STEP.stop] = np.diag([1, 1, -1, 1, -1])
_MIRRORED_OUTPUTS[EXTENT, EXTENT] = np.eye(len(COMPASS))[-np.arange(len(COMPASS))]
_DIRECTIONS = 1.1 * np.exp(2j * np.pi * np.arange(6) / 6)  # a palm is a little wider than the circle that fits in it
_MOST_CIRCLES = 12
_SMALLEST_CIRCLE = 0.4  # of the largest one's radius
_BEAM_WIDTH = 4  # guesses that are followed up
_SETTLED = 0.1  # palm radii: a correction this small needs no other
_PLAIN = 4.0  # the log odds at which no rival is looked for


class Palms(NamedTuple):
    """Palms, (k, 2) complex; the log odds that each is a hand's, (k,); and the hands' `EXTENT`, (k, 8)."""

    frames: np.ndarray
    logits: np.ndarray
    extents: np.ndarray

    def best(self, count: int) -> "Palms":
        """The likeliest `count`, in order."""
        rows = np.argsort(-self.logits)[:count]
        return Palms(self.frames[rows], self.logits[rows], self.extents[rows])


def search(outline: np.ndarray) -> Palms:
    """The likeliest palm in an (n, 2) outline, or none if the outline has no room for one."""
    starts = guesses(outline)
    # Most often the palm is the widest place, and plain to see.
    palms = _correct_unmirrored(outline, starts[: len(_DIRECTIONS)]).best(1)
    if len(starts) and palms.logits[0] > 0:
        palms = correct(outline, palms.frames)
        if palms.logits[0] > _PLAIN:
            return correct(outline, palms.frames)
    palms = correct(outline, _correct_unmirrored(outline, starts).best(_BEAM_WIDTH).frames)
    return correct(outline, correct(outline, palms.frames).best(2).frames).best(1)


def follow(outline: np.ndarray, centre: np.ndarray, up: np.ndarray) -> Palms:
    """The one palm in an (n, 2) outline that is near a known one, whose `centre` and `up` are (2,) in pixels."""
    start = np.concatenate((centre, up)).view(complex)[None]
    palms = correct(outline, start)
    is_settled = np.abs(palms.frames - start).sum() < _SETTLED * abs(start[0, 1])
    return palms if is_settled else correct(outline, palms.frames)


def guesses(outline: np.ndarray) -> np.ndarray:
    """Where a search starts, (k, 2) complex: in the outline's widest places, facing six ways."""
    circles = _palms.inscribed_circles(outline[::2], _MOST_CIRCLES, _SMALLEST_CIRCLE)
    centres, radii = circles[:, 0] + 1j * circles[:, 1], circles[:, 2]
    # Directions count from a point of the shape, not from the image's axes, so that they turn with it.
    outwards = np.exp(1j * np.angle(complex(*outline.mean(axis=0)) - centres))
    frames = np.empty((len(circles), len(_DIRECTIONS), 2), complex)
    frames[..., 0], frames[..., 1] = centres[:, None], (radii * outwards)[:, None] * _DIRECTIONS
    return frames.reshape(-1, 2)


def correct(outline: np.ndarray, frames: np.ndarray) -> Palms:
    """Judge (k, 2) palms, and move each towards the true one."""
    seen = views(outline, frames)
    outputs = activations(_shipped_layers(), np.concatenate((seen, seen.take(_MIRRORED_INPUTS, axis=1))))[-1]
    # The mean over a view and its mirror image treats left and right hands exactly alike.
    return _read_outputs(frames, (outputs[: len(frames)] + outputs[len(frames) :] @ _MIRRORED_OUTPUTS) / 2)


def views(outline: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """The network's input for (k, 2) palms: (k, cells) float32."""
    return _palms.views(outline, frames.view(np.float64))


def moved(frames: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(k, 2) palms after (k, 4) steps, each as in `STEP`."""
    result = steps.astype(np.float64).view(complex)
    np.exp(result[:, 1], out=result[:, 1])
    result *= frames[:, 1:]
    result[:, 0] += frames[:, 0]
    return result


def _correct_unmirrored(outline: np.ndarray, frames: np.ndarray) -> Palms:
    """`correct` at half its cost, without the mirror images."""
    return _read_outputs(frames, activations(_shipped_layers(), views(outline, frames))[-1])


def _read_outputs(frames: np.ndarray, outputs: np.ndarray) -> Palms:
    # Far from any palm the network has learned no step, and must not send a guess off to infinity.
    steps = np.minimum(np.maximum(outputs[:, STEP], -1), 1)
    return Palms(moved(frames, steps), outputs[:, LOGIT], outputs[:, EXTENT])


@cache
def _shipped_layers() -> list[np.ndarray]:
    return [layer.astype(np.float32) for layer in shipped_arrays("finder").values()]
