"""The markings of skin, drawn on the chart: creases and palm lines; nails, knuckles, tendons and veins."""

from functools import lru_cache

import cv2
import numpy as np

from spore.hand.rendering.bones import CHART
from spore.hand.rendering.noise import smooth_noise

DARK, RED, NAIL = range(3)
_DENSITY = 2  # pixels a millimetre
_CORNER, _SHAPE = np.array([-100, -70]), (270 * _DENSITY, 220 * _DENSITY)
_PALM_LINES = (  # millimetres: the heart, head and life lines, one up the middle, and two at the wrist
    [(-50, 60), (-28, 66), (-6, 73), (10, 88)],
    [(36, 72), (14, 64), (-10, 53), (-34, 42)],
    [(36, 70), (14, 58), (1, 36), (1, 8)],
    [(-4, 10), (-7, 32), (-6, 52), (-3, 72)],
    [(-28, 1), (-10, 3), (8, 3), (26, -1)],
    [(-28, -9), (-10, -7), (8, -7), (26, -10)],
)


def markings_at(points: np.ndarray, palmar: np.ndarray, seed: int) -> np.ndarray:
    """The (n, 3) strength of each kind of marking at (n, 3) chart points, of which `palmar` lie on the palm's side."""
    column, row = ((points[:, :2] - _CORNER) * _DENSITY).astype(np.intp).T
    return _charts(seed % 24)[palmar.view(np.uint8), row.clip(0, _SHAPE[0] - 1), column.clip(0, _SHAPE[1] - 1)]


@lru_cache(maxsize=24)
def _charts(seed: int) -> np.ndarray:
    """One person's (2, height, width, 3) markings: the back, then the palm."""
    rng = np.random.default_rng(seed)
    fine, soft = np.zeros((2, 2, 3, *_SHAPE), np.float32)
    for line, strength in zip(_PALM_LINES, rng.uniform(0.6, 1.2, 6) * [1, 1, 1, 0.4, 0.6, 0.4], strict=True):
        _stroke(fine[1, DARK], line + rng.normal(0, 2, (4, 2)), 1.3, strength)
    for root in range(1, 21, 4):
        knuckle, middle, last, tip = CHART[root : root + 4, :2]
        along = (tip - last) / np.linalg.norm(tip - last)
        across = np.array([[-along[1], along[0]]]) * [[-12], [12]]
        for crease in knuckle + 0.5 * (middle - knuckle), middle - along, middle + 2 * along, last - along:
            _stroke(fine[1, DARK], crease + across + rng.normal(0, 0.6, (2, 2)), 1.1, rng.uniform(0.6, 1))
        for joint, offsets in (middle, (-5, -2.5, 0, 2.5, 5)), (last, (-1.5, 1.5)):
            _stroke(soft[0, RED], joint + 0.2 * across, 11, 0.7)
            for offset in offsets:
                wrinkle = joint + offset * along + 0.5 * across + rng.normal(0, 0.7, (2, 2))
                _stroke(fine[0, DARK], wrinkle, 1, rng.uniform(0.3, 0.7))
        _stroke(soft[1, RED], [tip - 9 * along, tip], 16, 1)
        _stroke(soft[0, RED], [knuckle, knuckle + along], 12, 0.7)
        _stroke(soft[1, RED], [knuckle, knuckle + 8 * along], 17, 0.6)
        _stroke(soft[0, DARK], [0.3 * knuckle + (9, 0), knuckle + np.array([10, 6])], 4, rng.uniform(0, 0.45))
        nail = [tip - rng.uniform(8, 10) * along, tip]
        _stroke(fine[0, DARK], nail, 12, 0.6)
        _stroke(fine[0, DARK], nail, 10, 0)
        _stroke(fine[0, NAIL], nail, 10, 1)
    for _ in range(4):
        vein = np.column_stack([rng.normal(0, 9, 5).cumsum() - 4, np.linspace(-30, 70, 5)])
        _stroke(soft[0, DARK], vein, 3, rng.uniform(0, 0.4))
    for mound in (20, 30), (-32, 32):
        _stroke(soft[1, RED], [mound, np.add(mound, (0, 12))], 24, rng.uniform(0.2, 0.8))

    charts = np.empty((2, *_SHAPE, 3), np.float32)
    for side, chart in enumerate(charts):
        chart[:] = cv2.GaussianBlur(cv2.merge(list(fine[side])), (0, 0), 1.0)
        chart += cv2.blur(cv2.merge(list(soft[side])), (13, 13))
        chart[..., DARK] += 0.07 * smooth_noise(_SHAPE, 5 * _DENSITY, int(rng.integers(2**31)))
        chart[..., RED] += 0.25 * smooth_noise(_SHAPE, 12 * _DENSITY, int(rng.integers(2**31)))
    return charts.astype(np.float16)


def _stroke(chart: np.ndarray, points: object, width: float, strength: float) -> None:
    pixels = ((np.asarray(points) - _CORNER) * _DENSITY).round().astype(np.int32)
    cv2.polylines(chart, [pixels], False, float(strength), max(round(width * _DENSITY), 1))
