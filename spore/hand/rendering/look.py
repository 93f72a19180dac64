"""The colours of a hand, and the light on it. Colours are BGR, and linear: 1 is white."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from spore.hand.rendering._raster import exposure
from spore.hand.rendering.markings import DARK, NAIL, RED, markings_at
from spore.hand.rendering.surface import Surface

GAMMA = 2.2
_LIGHT_SKIN, _DARK_SKIN = np.array([180, 196, 236]) / 255, np.array([48, 66, 104]) / 255
# What a unit of each marking absorbs. Blood absorbs blue and green, which also reddens the shadows in flesh.
_CREASE, _BLOOD = np.array([0.62, 0.66, 0.48], np.float32), np.array([0.15, 0.22, 0.03], np.float32)
_THICKNESS = 22.0  # millimetres: about a finger's
_TURNS = 2.4 * np.arange(8)  # radians: the golden angle spreads a few rays evenly
_SKY = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), np.full(8, 0.2)]) * np.linspace(3, 20, 8)[:, None]


@dataclass(frozen=True)
class Look:
    """How one hand appears.

    Attributes
    ----------
    back, palm, nails, sleeve : (3,) arrays
        Colours.
    markings : float
        How strongly creases and veins show: 0 on a glove.
    seed : int
        Whose markings they are.
    lights : (2, 3) array
        Towards the main light, which casts shadows, and a second one, in camera axes. Their lengths are strengths.
    ambient, gloss : float
        The strengths of the light from all round, and of highlights.
    """

    back: np.ndarray
    palm: np.ndarray
    nails: np.ndarray
    sleeve: np.ndarray
    markings: float
    seed: int
    lights: np.ndarray
    ambient: float
    gloss: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """A bare hand of any skin tone, in a room's soft light."""
        tone = rng.random() ** 1.5
        shades = np.array([[tone], [tone * rng.uniform(0.35, 0.8)], [0.6 * tone]])  # palms and nails have less pigment
        back, palm, nails = (_LIGHT_SKIN + shades * (_DARK_SKIN - _LIGHT_SKIN)) ** GAMMA
        lights = rng.normal([[0, 0.5, 1], [0, 0.0, 1]], [[0.5, 0.3, 0.1], [0.8, 0.5, 0.1]])
        return cls(
            back=back * [0.92, 1, 1],
            palm=palm * [1.03, 0.98, 1],
            nails=nails * [1.15, 1, 1.05],
            sleeve=(rng.uniform(0.2, 0.5) * np.array([1, rng.uniform(0.6, 0.9), rng.uniform(0.4, 0.6)])) ** GAMMA,
            markings=rng.uniform(0.5, 1.1),
            seed=int(rng.integers(2**31)),
            lights=lights / np.linalg.norm(lights, axis=1, keepdims=True) * [[0.5], [0.15]],
            ambient=0.45,
            gloss=rng.uniform(0.02, 0.08),
        )

    def albedo(self, surface: Surface) -> np.ndarray:
        """The (n, 3) colours of bare skin."""
        palmar = (0.5 + 1.5 * surface.palmar).clip(0, 1) * (1 + surface.chart[:, 1] / 20).clip(0, 1)
        marks = markings_at(surface.chart, surface.palmar > 0, self.seed).astype(np.float32)
        marks *= (4 * np.abs(surface.palmar[:, None]) - 0.4).clip(0, 1)  # the charts are stretched at the edges
        colours = self.back.astype(np.float32) + palmar[:, None] * (self.palm - self.back).astype(np.float32)
        colours += marks[:, [NAIL]] * (self.nails.astype(np.float32) - colours)
        return colours * np.exp(-self.markings * (marks[:, [DARK]] * _CREASE + marks[:, [RED]] * _BLOOD))

    def shine_on(self, surface: Surface, albedo: np.ndarray) -> np.ndarray:
        """Light the points, and give their (n, 3) colours as a camera would store them, from 0 to 255."""
        strengths = np.linalg.norm(self.lights, axis=1)
        towards = (self.lights / strengths[:, None]).astype(np.float32)
        sky = _exposure(surface, _SKY)
        sun = (4 * _exposure(surface, np.outer(np.linspace(7, 70, 10), towards[0])) - 3).clip(0, 1)
        facing = ((surface.normals @ towards.T + 0.15) / 1.15).clip(0)  # light wraps a little round flesh
        light = np.float32(strengths[0]) * facing[:, 0] * sun + np.float32(strengths[1]) * facing[:, 1] * sky
        light += self.ambient * (0.7 + 0.3 * surface.normals[:, 2]) * (0.2 + 0.8 * sky**2)
        halfway = towards[0] + np.array([0, 0, 1], np.float32)
        highlight = (surface.normals @ halfway / np.linalg.norm(halfway)).clip(0) ** 20 * sun * self.gloss
        scattered = 1 - (1 - light[:, None] / (strengths.sum() + self.ambient)).astype(np.float32) * 1.3 * _BLOOD
        return 255 * (albedo * light[:, None] * scattered + highlight[:, None]).clip(0, 1) ** (1 / GAMMA)


def _exposure(surface: Surface, rays: np.ndarray) -> np.ndarray:
    light = np.empty(len(surface.normals), np.float32)
    exposure(surface.heights, rays * surface.scale, _THICKNESS * surface.scale, light)
    return light
