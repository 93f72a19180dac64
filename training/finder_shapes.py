"""What the finder learns from: rendered hands as a skin mask shows them, and drawn shapes that are no hand."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from spore.hand.anatomy import FLEXIONS, SPREADS, WRIST
from spore.hand.datasets import training_scenes
from spore.hand.finding import regions
from spore.hand.finding.palms import BACK, COMPASS
from spore.hand.geometry import hand_rotation
from spore.hand.rendering import iterate_masks
from spore.hand.rendering.flesh import ARM_LENGTH, forearm_direction
from spore.hand.rendering.noise import smooth_noise
from spore.hand.scenes import Scenes

SIDE = 288  # pixels
SPAN = 600.0  # millimetres across a canvas: room for a whole arm
RADIUS = 42 * SIDE / SPAN  # a usual palm's, in pixels
MIDDLE = SIDE / 2 * (1 + 1j)


class Shape(NamedTuple):
    """A coarse outline with its true palm and extent, as `palms` has them. NaN where it is no hand."""

    outline: np.ndarray
    palm: np.ndarray = np.full(2, np.nan, complex)
    extent: np.ndarray = np.full(len(COMPASS), np.nan)


def hands(n: int, seed: int) -> Iterator[Shape]:
    """About `n` hands from any side, with sleeves or whole arms, some touching clutter, blurred or bitten."""
    rng = np.random.default_rng([seed, 0])
    # Closed hands have few features to go by, so they need more than their share of examples.
    closed = ("fist", "fist", "flat", "flat", "cup", "thumb_up", "point", "ok")
    for scenes in (
        _scenes(n * 7 // 20, 60, None, rng),
        _scenes(n * 7 // 20, 89, None, rng),
        _scenes(n * 4 // 20, 80, closed, rng),
        _grasps(n * 2 // 20, rng),
    ):
        spatial, landmarks = scenes.landmarks_3d(), scenes.landmarks((SIDE, SIDE)) @ [1, 1j]
        elbows, scales = scenes.project(
            scenes.place(ARM_LENGTH * forearm_direction(scenes.joints)[:, None]), (SIDE, SIDE)
        )
        scale = scenes.scale((SIDE, SIDE))
        # The palm's length and breadth together tell its size, whatever its shape.
        radii = 0.26 * scale * np.linalg.norm(spatial[:, [9, 17]] - spatial[:, [0, 5]], axis=2).sum(axis=1)
        for row, mask in enumerate(iterate_masks(scenes, (SIDE, SIDE))):
            points, radius, canvas = landmarks[row], radii[row], mask.view(np.uint8) * np.uint8(255)
            along = points[9] - points[0]
            if abs(along) < 0.9 * radius:
                continue  # it points at the camera, so it has no direction in the image
            palm = np.array([points[0] + 0.55 * along, along / abs(along) * radius])
            local = (points - palm[0]) / palm[1]
            extent = (local[:, None] / COMPASS).real.max(axis=0)
            extent[BACK] = -local[0].real
            if np.isinf(scenes.forearm[row]):
                _vary_arm(canvas, points, complex(*elbows[row, 0]), 40 * scales[row, 0], rng)
            if rng.random() < 0.25:
                _add_clutter(canvas, palm, rng)
            for outline in _outlines(canvas, rng, damage=0.3):
                if cv2.pointPolygonTest(outline.astype(np.float32), (palm[0].real, palm[0].imag), False) > 0:
                    yield Shape(outline, palm, extent)


def other_shapes(n: int, seed: int) -> Iterator[Shape]:
    """About `n` heads, limbs, pieces of furniture and blots."""
    rng = np.random.default_rng([seed, 1])
    for _ in range(n):
        canvas = np.zeros((SIDE, SIDE), np.uint8)
        for _ in range(1 + (rng.random() < 0.2)):
            _draw_other(canvas, MIDDLE + RADIUS * _normal(rng), rng)
        if rng.random() < 0.3:
            _erase_beyond(canvas, MIDDLE + RADIUS * _normal(rng), _direction(rng))
        yield from (Shape(outline) for outline in _outlines(canvas, rng, damage=0.4))


def _scenes(n: int, max_angle: float, poses: tuple[str, ...] | None, rng: np.random.Generator) -> Scenes:
    scenes = training_scenes(n, int(rng.integers(2**31)), poses=poses, max_angle=max_angle)
    joints = scenes.joints.copy()
    joints[:, WRIST] += rng.normal(0, [22, 8], (n, 2)) * (rng.random((n, 1)) < 0.4)
    return scenes.replace(
        joints=joints,
        fov=np.degrees(2 * np.arctan(SPAN / 2 / -scenes.position[:, 2])),
        forearm=np.where(rng.random(n) < 0.55, np.inf, rng.exponential(45, n) - 12),
        roughness=0.0,
    )


def _grasps(n: int, rng: np.random.Generator) -> Scenes:
    """Hands seen from the side with all their fingers bent alike towards the thumb: a C, an O or a beak."""
    scenes = _scenes(n, 60, ("ok", "cup"), rng)
    joints = scenes.joints.copy()
    bend, knuckle = rng.uniform(70, 125, (n, 1)), rng.uniform(0.25, 0.85, (n, 1))
    joints[:, FLEXIONS] = np.tile(bend * np.hstack([knuckle, 1 - knuckle, 0.6 * (1 - knuckle)]), 4).clip(0, 85)
    joints[:, FLEXIONS] += rng.normal(0, 4, (n, 12))
    joints[:, SPREADS] *= 0.2
    joints[:, WRIST] += rng.normal([-10, 0], [20, 0], (n, 2))
    azimuth = rng.choice([-1, 1], n) * rng.uniform(50, 89, n)
    return scenes.replace(
        joints=joints, rotation=hand_rotation(0, rng.normal(0, 18, n), scenes.roll) @ hand_rotation(azimuth, 0, 0)
    )


def _vary_arm(canvas: np.ndarray, points: np.ndarray, elbow: complex, girth: float, rng: np.random.Generator) -> None:
    """Shorten or thicken a bare forearm, add an upper arm, or let the image's border cut it aslant."""
    wrist, down = points[0], (elbow - points[0]) / abs(elbow - points[0])
    girth = min(girth, 2 * RADIUS)
    if rng.random() < 0.3:  # an arm that points at the camera looks short and swells quickly
        length, girth = RADIUS * rng.uniform(1.0, 4.5), RADIUS * rng.uniform(0.7, 1.25)
        _erase_beyond(canvas, wrist + down * max(length, ((points - wrist) / down).real.max() + RADIUS / 2), down)
        elbow = wrist + down * length
        _limb(canvas, wrist, elbow, 0.5 * RADIUS, girth)
    if rng.random() < 0.35:
        up = down * np.exp(1j * rng.uniform(-2.4, 2.4))
        arm, length = np.zeros_like(canvas), RADIUS * rng.uniform(1, 6)
        _limb(arm, elbow, elbow + up * 7 * RADIUS, girth, girth * rng.uniform(1, 1.5))
        _erase_beyond(arm, elbow + up * length, up * np.exp(1j * rng.normal(0, 0.4)))
        canvas |= arm
    elif rng.random() < 0.2:  # the upper arm shows behind a forearm that points at the camera
        start = wrist + down * RADIUS * rng.uniform(0.3, 1.5)
        end = start + down * RADIUS * rng.uniform(2, 5) * np.exp(1j * rng.choice([-1, 1]) * rng.uniform(1, 2))
        _limb(canvas, start, end, *RADIUS * rng.uniform(0.5, 1, 2))
    if rng.random() < 0.55:
        at, across = wrist + down * RADIUS * rng.uniform(0, 3.5), down * np.exp(1j * rng.normal(0, 0.5))
        if ((points - at) / across).real.max() < 0.1 * RADIUS:
            _erase_beyond(canvas, at, across)


def _add_clutter(canvas: np.ndarray, palm: np.ndarray, rng: np.random.Generator) -> None:
    """Put something of the skin's colour beside the hand, but not over its palm."""
    clutter = np.zeros_like(canvas)
    _draw_other(clutter, palm[0] + RADIUS * rng.uniform(3, 6) * _direction(rng), rng)
    near = np.zeros_like(canvas)
    _ellipse(near, palm[0] + 0.7 * palm[1], 2.4 * palm[1], 0.75)
    if cv2.countNonZero(clutter & near) < 0.15 * cv2.countNonZero(near):
        canvas |= clutter


def _draw_other(canvas: np.ndarray, at: complex, rng: np.random.Generator) -> None:
    painters = (_head,) * 4 + (_furniture, _blot, _texture, _speckles) * 2 + (_arm, _shelves)
    layer = np.zeros_like(canvas)
    painters[rng.integers(len(painters))](layer, at, RADIUS * _direction(rng), rng)
    canvas |= layer


def _head(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """A face, perhaps with ears, a nose in profile, a neck and a neckline, less its hair, eyes and beard."""
    up *= rng.uniform(1.7, 2.8)
    width, side = rng.uniform(0.62, 0.85), rng.choice([-1j, 1j])
    if rng.random() < 0.8:
        throat = at - up * (rng.uniform(1, 1.6) + 1j * rng.normal(0, 0.15))
        _limb(canvas, at - 0.5 * up, throat, *abs(up) * width * rng.uniform(0.55, 0.85, 2))
        if rng.random() < 0.5:
            chest = np.array([0.2 + 0.4j, -0.2 + 1j, -0.7 + 0.5j, -1, -0.7 - 0.5j, -0.2 - 1j, 0.2 - 0.4j])
            _polygon(
                canvas, throat + up * (chest.real * rng.uniform(0.4, 1.3) + 1j * chest.imag * rng.uniform(0.6, 1.8))
            )
        else:
            _erase_beyond(canvas, throat, -up * np.exp(1j * rng.normal(0, 0.4)))
    _ellipse(canvas, at, up, width)
    for ear in (side, -side)[: rng.integers(3)]:
        _ellipse(canvas, at + up * (ear * width * rng.uniform(0.95, 1.1) - 0.05), up * rng.uniform(0.2, 0.3), 0.5)
    if rng.random() < 0.2:
        _polygon(canvas, at + up * (np.array([0.2, -0.3, -0.45]) - side * width * np.array([0.9, 1.3, 0.85])))
    if rng.random() < 0.6:
        _ellipse(canvas, at + up * (rng.uniform(0.9, 1.4) + 1j * rng.normal(0, 0.4)), up * _direction(rng), 0.55, 0)
    for height, share in (0.15, 0.45), (0.3, 0.2), (-0.5, 0.2), (-0.95, 0.3):  # eyes, brows, mouth, under the chin
        if rng.random() < share:
            for half in (side, -side)[: rng.integers(1, 3)]:
                centre = at + up * (height + half * width * rng.uniform(0.3, 0.9))
                _ellipse(canvas, centre, up * 1j * rng.uniform(0.2, 0.5), rng.uniform(0.15, 0.6), 0)


def _arm(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """A straight or bent limb whose hand is out of sight."""
    for direction in up, -up * np.exp(1j * rng.normal(0, 1)):
        part, length = np.zeros_like(canvas), rng.uniform(0.5, 5)
        _limb(part, at, at + 6 * direction, RADIUS, RADIUS * rng.uniform(0.55, 1.4))
        _erase_beyond(part, at + length * direction, direction * np.exp(1j * rng.normal(0, 0.5)))
        canvas |= part


def _furniture(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """Boards, bars, discs and wedges, with others in front of them."""
    for piece in range(rng.geometric(0.3)):
        centre, along = at + RADIUS * _normal(rng) * min(piece, 1.5), up * rng.uniform(1, 4) * 1j ** rng.integers(2)
        along *= np.exp(1j * rng.normal(0, 0.15))
        colour, kind = 255 * (piece == 0 or rng.random() < 0.7), rng.random()
        aspect = min(np.exp(rng.uniform(-2.5 if piece else -1.8, 0.4)), 1)
        if kind < 0.45:
            _polygon(
                canvas, centre + along * (np.array([1, 1, -1, -1]) + aspect * np.array([1j, -1j, -1j, 1j])), colour
            )
        elif kind < 0.7:
            _ellipse(canvas, centre, along, max(aspect, rng.random()), colour)
        else:
            _polygon(canvas, centre + along * np.exp(2j * np.pi * np.sort(rng.random(rng.integers(3, 7)))), colour)


def _blot(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """A patch where a texture happens to pass for skin."""
    rows, columns = np.ogrid[:SIDE, :SIDE]
    reach = RADIUS * rng.uniform(2, 5)
    falloff = ((columns - at.real) ** 2).astype(np.float32) + ((rows - at.imag) ** 2).astype(np.float32)
    noise = _noise(RADIUS * np.exp(rng.uniform(-0.3, 1.8)), rng, stretch=rng.uniform(1, 2.5))
    canvas[noise > falloff / np.float32(reach**2) * 2 - rng.uniform(0, 2)] = 255


def _texture(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """Folds, print or grain: a patch frayed into many thin strands, which are not fingers."""
    _blot(canvas, at, up, rng)
    soft = cv2.boxFilter(canvas, cv2.CV_32F, (int(2 * RADIUS), int(2 * RADIUS))) / 255
    strands = _noise(RADIUS * rng.uniform(0.2, 0.9), rng, stretch=np.exp(rng.uniform(0, 1.7)))
    canvas[:] = np.where((strands < (soft - 0.6) * rng.uniform(1, 4)) & (soft > 0.05), 255, 0)


def _speckles(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """Islands in noise, whose few lobes are now and then much like a thumb and a finger."""
    noise = cv2.blur(_noise(RADIUS * rng.uniform(0.8, 2.5), rng, stretch=rng.uniform(1, 2)), (rng.integers(1, 10),) * 2)
    _ellipse(canvas, at, 6 * up, 1)
    canvas[noise < rng.uniform(0.4, 1.2)] = 0


def _shelves(canvas: np.ndarray, at: complex, up: complex, rng: np.random.Generator) -> None:
    """Thin posts and rails."""
    for _ in range(rng.integers(2, 7)):
        start, along = at + RADIUS * _normal(rng), up * 1j ** rng.integers(4) * np.exp(1j * rng.normal(0, 0.06))
        _limb(
            canvas,
            start - along * rng.random(),
            start + along * rng.uniform(1, 6),
            *[RADIUS * rng.uniform(0.1, 0.5)] * 2,
        )


def _outlines(canvas: np.ndarray, rng: np.random.Generator, damage: float) -> list[np.ndarray]:
    """Segment a canvas imperfectly: blurred, too fat or too thin, ragged, and with chance `damage` torn."""
    if rng.random() < 0.85:
        width = 3 + 2 * int(min(rng.exponential(1.2), 5))
        soft = cv2.boxFilter(canvas, cv2.CV_32F, (width, width))
        level = rng.normal(128, 25) + rng.uniform(0, 45) * _noise(RADIUS * rng.uniform(0.15, 0.8), rng)
        canvas = (soft > level.clip(10, 245)).view(np.uint8)
    if rng.random() < damage:  # shadows and highlights eat into a region, and its surroundings leak in
        width = int(RADIUS * rng.uniform(0.5, 1.4)) | 1
        soft = cv2.boxFilter((canvas > 0).view(np.uint8), cv2.CV_32F, (width, width))
        noise = _noise(RADIUS * rng.uniform(0.4, 2), rng) * rng.uniform(0.25, 0.6)
        canvas = np.where(canvas > 0, noise < 0.9 * soft - 0.1, (noise < 1.5 * soft - 0.9) & (soft > 0.02))
    # Small shapes lose their detail, hands and others alike.
    step = rng.uniform(1.5, 3.5) if rng.random() < 0.2 else 1.0
    canvas = cv2.resize((canvas > 0).astype(np.float32), None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)
    return [(regions.coarse(outline) + 0.5) * step - 0.5 for outline in regions.outlines(canvas > 0.5)[:3]]


def _noise(grain: float, rng: np.random.Generator, stretch: float = 1.0) -> np.ndarray:
    return cv2.resize(smooth_noise((SIDE, round(SIDE / stretch)), grain, int(rng.integers(2**31))), (SIDE, SIDE))


def _limb(canvas: np.ndarray, start: complex, end: complex, start_radius: float, end_radius: float) -> None:
    side = 1j * (end - start) / abs(end - start)
    _polygon(
        canvas,
        np.array([start, end, end, start]) + side * np.array([start_radius, end_radius, -end_radius, -start_radius]),
    )
    _ellipse(canvas, start, start_radius, 1)
    _ellipse(canvas, end, end_radius, 1)


def _erase_beyond(canvas: np.ndarray, at: complex, direction: complex) -> None:
    _polygon(canvas, at + direction / abs(direction) * 2 * SIDE * np.array([1j, 1 + 1j, 1 - 1j, -1j]), 0)


def _ellipse(canvas: np.ndarray, centre: complex, major: complex, aspect: float, colour: int = 255) -> None:
    turn = np.linspace(0, 2 * np.pi, 48)
    _polygon(canvas, centre + major * (np.cos(turn) + 1j * aspect * np.sin(turn)), colour)


def _polygon(canvas: np.ndarray, corners: np.ndarray, colour: int = 255) -> None:
    cv2.fillPoly(
        canvas, [np.round(16 * np.column_stack([corners.real, corners.imag])).astype(np.int32)], int(colour), shift=4
    )


def _direction(rng: np.random.Generator) -> complex:
    return np.exp(2j * np.pi * rng.random())


def _normal(rng: np.random.Generator) -> complex:
    return complex(*rng.standard_normal(2))
