"""Paint small, rough rooms with people in them, to teach the skin finder what colour and layout can tell.

Nothing here needs to look real from close by: the finder sees only patches of colour and how they adjoin.
Colours are logarithms, so that light and shade add: lightness, warmth (the mean of log(R/G) and log(G/B)) and
redness (their difference).
"""

from collections.abc import Iterator

import cv2
import numpy as np

from spore.hand.datasets import training_scenes
from spore.hand.rendering import render_masks
from spore.hand.rendering.noise import smooth_noise
from spore.hand.shading import render_photos

SHAPES = ((120, 160), (160, 120), (136, 136), (104, 184))
SPRITE = 128
SURFACES = ("grey", "black", "white", "wood", "any") * 3 + ("cream", "brown") * 2 + ("yellow", "red", "vivid")
CLOTHES = ("grey", "black", "white", "any", "brown") * 2 + ("cream", "red", "wood")
TO_LOG_BGR = np.array([[1, -1, 1 / 6], [1, 0, -1 / 3], [1, 1, 1 / 6]], np.float32)
WARM_SHADE = np.array([1, -0.12, 0], np.float32)  # warm surfaces light their own shadows

Sprite = tuple[np.ndarray, np.ndarray, np.ndarray]


def painted_scenes(n: int, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield n BGR photos, each with its bool skin mask. One in twenty has no skin."""
    rng = np.random.default_rng(seed)
    hands = hand_sprites(min(n, 400), seed)
    for _ in range(n):
        canvas = Canvas(rng)
        paint_room(canvas)
        if rng.random() < 0.95:
            paint_person(canvas, hands)
        yield photograph(canvas), canvas.skin


def hand_sprites(n: int, seed: int) -> list[Sprite]:
    """Each hand's mask, its log shading, and its wrist and middle knuckle in pixels."""
    scenes = training_scenes(n, seed).replace(forearm=10, roughness=0)
    masks = render_masks(scenes, (SPRITE, SPRITE))
    shades = np.log(render_photos(scenes, (SPRITE, SPRITE))[..., 1] + np.float32(1))
    shades = [np.where(mask, shade - np.median(shade[mask]), 0) for mask, shade in zip(masks, shades, strict=True)]
    return list(zip(masks, shades, scenes.landmarks((SPRITE, SPRITE))[:, [0, 9]], strict=True))


class Canvas:
    """Log colours, which of them are skin, and the random numbers to paint with."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.shape = SHAPES[rng.integers(len(SHAPES))]
        self.colours = np.zeros((*self.shape, 3), np.float32)
        self.skin = np.zeros(self.shape, bool)
        self.y, self.x = np.indices(self.shape, np.float32)
        self.light = rng.normal(0, 0.7, 2)
        self.has_flash = rng.random() < 0.3

    def noise(self, grain: float) -> np.ndarray:
        return smooth_noise(self.shape, grain, int(self.rng.integers(2**31)))

    def point(self, margin: float = 0.0) -> np.ndarray:
        return self.rng.uniform(margin, 1 - margin, 2) * self.shape[::-1]

    def distance(self, point: np.ndarray) -> np.ndarray:
        return cv2.magnitude(self.x - float(point[0]), self.y - float(point[1]))

    def ellipse(self, centre: np.ndarray, width: float, height: float) -> np.ndarray:
        return cv2.ellipse(np.zeros(self.shape, np.uint8), (tuple(centre), (width, height), 0), 1, -1) > 0

    def stroke(self, start: np.ndarray, end: np.ndarray, width: float) -> np.ndarray:
        blank = np.zeros(self.shape, np.uint8)
        return cv2.line(blank, start.astype(int), end.astype(int), 1, max(1, round(width))) > 0

    def paint(self, mask: np.ndarray, colours: np.ndarray, is_skin: bool = False) -> None:
        cv2.copyTo(colours.astype(np.float32, copy=False), mask.view(np.uint8), self.colours)
        self.skin[mask] = is_skin

    def cast_shadow(self, mask: np.ndarray) -> None:
        """A flash's shadow is a narrow, hard, dark rim, tinted by the skin beside it. Others are soft."""
        uniform = self.rng.uniform
        offset, softness = (uniform(1, 5), 0.5) if self.has_flash else (uniform(0, 8), uniform(0.5, 3))
        darkness, warmth = (uniform(0.6, 2), uniform(0, 0.22)) if self.has_flash else (uniform() ** 2, uniform(0, 0.2))
        shift = np.column_stack([np.eye(2), self.light * offset])
        shadow = cv2.GaussianBlur(cv2.warpAffine(mask.astype(np.float32), shift, self.shape[::-1]), (0, 0), softness)
        self.colours += tinted(shadow, darkness * np.array([-1, warmth, warmth * uniform(-0.3, 0.6)]))

    def rounding(self, mask: np.ndarray, radius: float) -> np.ndarray:
        """Log shading that makes a flat shape look round and lit from one side."""
        height = cv2.GaussianBlur(mask.astype(np.float32), (0, 0), min(max(radius / 2, 0.6), 5))
        slope = sum(cv2.Sobel(height, -1, dx, 1 - dx) * float(self.light[1 - dx]) for dx in (0, 1))
        return height - 1 + slope * min(radius, 10) / 12


def tinted(field: np.ndarray, colour: np.ndarray) -> np.ndarray:
    return cv2.merge([field * float(value) for value in colour])


def surface_colour(rng: np.random.Generator, kinds: tuple[str, ...] = SURFACES) -> np.ndarray:
    """Mostly what rooms and clothes are made of, and often close to skin."""
    kind = kinds[rng.integers(len(kinds))]
    normal, uniform = rng.normal, rng.uniform
    if kind in ("grey", "black", "white"):
        lightness = {"grey": uniform(-1.3, -0.4), "black": uniform(-2.8, -1.4), "white": uniform(-0.35, 0)}[kind]
        return np.array([lightness, normal(-0.01, 0.05 - 0.03 * lightness), normal(0, 0.04)])
    if kind == "wood":
        warmth = uniform(0.2, 0.75)
        return np.array([normal(-0.3 - 1.7 * warmth, 0.3), warmth, normal(-0.2 * warmth, 0.09)])
    if kind == "cream":
        return np.array([uniform(-0.8, -0.05), uniform(0.04, 0.2), normal(-0.05, 0.05)])
    if kind == "brown":
        return np.array([uniform(-2.6, -0.9), uniform(0.08, 0.45), normal(0.05, 0.12)])
    if kind == "vivid":
        return np.array([uniform(-1, -0.3), normal(-0.4, 0.7), normal(-0.5, 1.2)])
    if kind == "yellow":
        warmth = uniform(0.15, 0.6)
        return np.array([uniform(-0.8, -0.2), warmth, -warmth * uniform(0.6, 1.8)])
    if kind == "red":
        warmth = uniform(0.15, 0.7)
        return np.array([uniform(-1.8, -0.3), warmth, warmth * uniform(0.3, 2.2)])
    return np.array([uniform(-1.8, -0.3), normal(-0.2, 0.35), normal(-0.1, 0.5)])


def surface(canvas: Canvas, folds: float, kinds: tuple[str, ...] = SURFACES) -> np.ndarray:
    """A field of one material: unevenly lit, and perhaps grained or striped."""
    rng, colour = canvas.rng, surface_colour(canvas.rng, kinds)
    shade = canvas.noise(rng.uniform(60, 250)) * rng.exponential(0.11) + canvas.noise(rng.uniform(3, 25)) * folds
    # Where one light is shaded, another of a different colour takes over.
    tint = np.array([1, -colour[1] * rng.uniform(0, 0.6), 0]) + rng.normal([0, -0.06, 0], [0, 0.15, 0.07])
    field = tinted(shade, tint) + colour.astype(np.float32)
    if rng.random() < 0.15:
        contrast = (surface_colour(rng) - colour) * rng.uniform(0.1, 0.6)
        for axis in (canvas.x, canvas.y)[rng.integers(2) :]:
            field += tinted(np.float32(np.sin(axis * rng.uniform(0.2, 1.5)) > rng.uniform(0, 0.8)), contrast)
    return field


def paint_room(canvas: Canvas) -> None:
    rng = canvas.rng
    if rng.random() < 0.12:  # a plain backdrop
        canvas.colours[:] = surface_colour(rng, SURFACES + ("vivid",) * 5)
        return
    canvas.colours = surface(canvas, rng.uniform(0, 0.25) ** 2)
    for _ in range(rng.choice([0, 0, 1, 1, 2, 4])):
        centre, turn = canvas.point(), rng.integers(2) * np.pi / 2 + rng.normal(0, 0.2)
        along, across = (
            np.abs((canvas.x - centre[0]) * np.cos(angle) + (canvas.y - centre[1]) * np.sin(angle))
            for angle in (turn, turn + np.pi / 2)
        )
        furniture = (along < rng.uniform(10, 120)) & (across < rng.uniform(3, 40))
        canvas.paint(furniture, surface(canvas, rng.uniform(0, 0.3) ** 2))
    palette = [surface_colour(rng) for _ in range(rng.integers(3, 14))]
    for _ in range(rng.choice([0, 0, 0, 4, 15, 60, 150])):
        colour = tuple(palette[rng.integers(len(palette))] + rng.normal(0, [0.2, 0.03, 0.03]))
        start, size = canvas.point().astype(int), np.exp(rng.normal(2, 0.8, 2)).astype(int) + 1
        if rng.random() < 0.6:
            cv2.rectangle(canvas.colours, start - size // 2, start + size // 2, colour, -1)
        else:
            cv2.ellipse(canvas.colours, start, size // 2, rng.uniform(0, 180), 0, 360, colour, -1)
    for _ in range(rng.choice([0, 0, 2, 6])):  # frames, shelves and posts, as thin as fingers
        start, turn = canvas.point(), rng.integers(2) * np.pi / 2 + rng.normal(0, 0.1)
        reach = rng.uniform(20, 150) * np.array([np.cos(turn), np.sin(turn)])
        canvas.paint(canvas.stroke(start - reach, start + reach, rng.uniform(2, 12)), surface(canvas, 0.03))
    canvas.colours += tinted(canvas.noise(rng.uniform(4, 30)), rng.normal(0, [0.08, 0.015, 0.015]))
    for _ in range(rng.choice([0, 0, 1, 3])):  # things as round and as lumpy as a hand
        size = rng.uniform(6, 35)
        thing = canvas.distance(canvas.point()) < size * (1 + canvas.noise(size) * rng.uniform(0, 0.3))
        shade = tinted(canvas.rounding(thing, size) * rng.uniform(0, 0.7), WARM_SHADE)
        canvas.paint(thing, surface(canvas, rng.uniform(0, 0.15)) + shade)
    if rng.random() < 0.35:
        glare = rng.uniform(0.2, 0.9) / (1 + (canvas.distance(canvas.point()) / rng.uniform(5, 40)) ** 2)
        canvas.colours *= 1 - tinted(glare, np.array([rng.uniform(0.2, 0.7), 1, rng.uniform(1, 2)]))


def skin_colour(rng: np.random.Generator) -> np.ndarray:
    """From very light to very dark: pigment darkens skin and warms it."""
    pigment = rng.beta(1.1, 1.5)
    return rng.normal([-0.3 - 1.15 * pigment, 0.23 + 0.19 * pigment, 0.12], [0.1, 0.05, 0.095])


def paint_skin(canvas: Canvas, mask: np.ndarray, colour: np.ndarray, shade: np.ndarray, size: float) -> None:
    rng = canvas.rng
    shade = shade + canvas.noise(size / 2) * rng.uniform(0.02, 0.1)
    field = tinted(shade, np.array([1, -rng.uniform(0.02, 0.3), rng.normal(-0.04, 0.09)])) + colour.astype(np.float32)
    field += tinted(canvas.noise(size * 0.7), np.array([-1, 0.5, 1]) * rng.uniform(0.01, 0.06))  # blood
    field += tinted(canvas.noise(size * 1.5), np.array([0, 1, rng.normal(0, 0.7)]) * rng.uniform(0, 0.04))
    facing = canvas.rounding(mask, size / 8) * 3 + 1  # a second light catches one side
    shine = (canvas.noise(size / 2) * 0.7 + facing * rng.random() - 0.7).clip(0, 1.5) * rng.uniform(0, 0.5)
    field *= 1 - tinted(shine, np.array([rng.uniform(0.4, 1.2), 1, rng.uniform(0, 1)]))
    canvas.paint(mask, field, is_skin=True)


def paint_person(canvas: Canvas, hands: list[Sprite]) -> None:
    rng, colour = canvas.rng, skin_colour(canvas.rng)
    cloth = surface(canvas, rng.uniform(0.02, 0.2), CLOTHES)
    length = (
        np.exp(rng.uniform(np.log(12), np.log(45))) if rng.random() < 0.4 else rng.triangular(35, 50, 150)
    )  # the hand's
    is_far = length < 45
    head = canvas.point(0.2) * [1, 0.6] if is_far else canvas.point(-0.2) - [0, length * rng.uniform(0.3, 1.5)]
    chest = head + np.array([0, 2 * length])
    if rng.random() < (0.85 if is_far else 0.55):
        hips = chest + np.array([0, rng.uniform(0.6, 2) * length])
        legs = canvas.stroke(hips, hips + np.array([0, 5 * length]), 1.8 * length)
        canvas.paint(legs, surface(canvas, 0.1))
        torso = canvas.stroke(chest - [0, 0.3 * length], hips, rng.uniform(1.7, 2.5) * length)
        for side in (-1, 1) if is_far else ():
            shoulder = chest + length * np.array([0.8 * side, -0.8])
            torso |= canvas.stroke(shoulder, shoulder + length * np.array([side * rng.random(), 1.7]), 0.55 * length)
        canvas.cast_shadow(torso)
        canvas.paint(torso, cloth + tinted(canvas.rounding(torso, length) * rng.uniform(0, 0.8), WARM_SHADE))
        paint_head(canvas, head, length, colour + rng.normal(0, [0.1, 0.025, 0.03]))
    for _ in range(1 + (rng.random() < (0.5 if is_far else 0.1))):
        centre = canvas.point(0.12 if is_far else 0.33)
        if is_far and rng.random() < 0.5:
            centre = chest + rng.normal(0, 1.1 * length, 2)
        paint_arm(canvas, hands[rng.integers(len(hands))], centre, length, colour, cloth)


def paint_head(canvas: Canvas, centre: np.ndarray, length: float, colour: np.ndarray) -> None:
    rng = canvas.rng
    hair = np.array([rng.uniform(-2.8, -0.7), rng.uniform(0, 0.4), rng.normal(-0.03, 0.06)], np.float32)
    hair = hair + tinted(canvas.noise(4) * 0.15, WARM_SHADE)
    canvas.paint(canvas.ellipse(centre - [0, 0.12 * length], 0.95 * length, rng.uniform(1.1, 1.6) * length), hair)
    neck = canvas.stroke(centre, centre + np.array([0, rng.uniform(0.5, 0.9) * length]), 0.55 * length)
    face = canvas.ellipse(centre + np.array([0, 0.05 * length]), 0.78 * length, 1.08 * length)
    shade = canvas.rounding(face | neck, length / 2) * rng.uniform(0.2, 0.7) - ~face * np.float32(rng.uniform(0, 0.4))
    for x, y in ((-0.17, -0.07), (0.17, -0.07), (0, 0.33)):  # eyes and mouth
        shade -= canvas.ellipse(centre + length * np.array([x, y]), 0.2 * length, 0.09 * length) * np.float32(0.4)
    paint_skin(canvas, face | neck, colour, shade, length)


def paint_arm(
    canvas: Canvas, hand: Sprite, centre: np.ndarray, length: float, colour: np.ndarray, cloth: np.ndarray
) -> None:
    rng, (sprite, sprite_shade, bone) = canvas.rng, hand
    view = cv2.getRotationMatrix2D((SPRITE / 2, SPRITE / 2), rng.uniform(0, 360), length / (0.62 * SPRITE))
    view[:, 2] += centre - SPRITE / 2
    mask = cv2.warpAffine(sprite.astype(np.float32), view, canvas.shape[::-1]) > 0.5
    wrist, knuckle = bone @ view[:, :2].T + view[:, 2]
    heading = np.arctan2(*(wrist - knuckle)[::-1]) + np.cumsum(rng.normal(0, [0.25, 0.9]))
    forearm, upper_arm = np.column_stack([np.cos(heading), np.sin(heading)]) * length * rng.uniform(0.9, 1.5)
    elbow = wrist + forearm
    arm = canvas.stroke(wrist, elbow, 0.3 * length) | canvas.stroke(wrist + forearm / 2, elbow, 0.39 * length)
    arm |= canvas.stroke(elbow, elbow + upper_arm, 0.45 * length)
    reach = canvas.distance(knuckle) / length
    cuff = rng.choice([rng.uniform(0.45, 0.8), rng.uniform(0.8, 2), 9])
    sleeve = arm & ~mask & (reach > cuff)
    canvas.cast_shadow(mask | arm)

    shade = canvas.rounding(mask | arm, 0.15 * length) * rng.uniform(0.15, 0.8)
    shade += cv2.warpAffine(sprite_shade, view, canvas.shape[::-1]) * rng.uniform(0.4, 2.2)
    # An arm is more tanned than a palm, and further from the camera's light; fingertips are redder.
    tan = rng.normal(0.3 + 0.25 * canvas.has_flash, 0.35) * np.array([-1, 0.2, -0.08]) + rng.normal(0, 0.055, 3)
    tips = (canvas.distance(wrist) / length - 0.6).clip(0, 0.4) * mask * 2.5
    tints = tinted((reach - 0.4).clip(0, 1), tan) + tinted(tips, rng.normal([0, 0, 0.05], [0.25, 0.08, 0.08]))
    paint_skin(canvas, mask | arm, colour + tints, shade, length)
    sleeve = cv2.dilate(sleeve.view(np.uint8), None, iterations=1 + int(length / 35)) > 0
    canvas.paint(sleeve, cloth + tinted(canvas.rounding(sleeve, 0.2 * length) * 0.4, WARM_SHADE))


def photograph(canvas: Canvas) -> np.ndarray:
    """Light, expose, blur and compress the scene as an ordinary camera would."""
    rng, colours = canvas.rng, canvas.colours
    cast = rng.normal([0, 0.01, -0.01], np.array([0, 0.13, 0.08]) * rng.choice([0.2, 0.5, 1.1]))
    uneven = tinted(canvas.noise(300), rng.normal(0, [0.2, 0.06, 0.03]) * rng.random())
    corners = (canvas.distance(np.array(canvas.shape[::-1]) / 2) / 100) ** 2
    colours = colours + uneven + cast.astype(np.float32) - tinted(corners, np.array([rng.random() ** 3, 0, 0]))
    colours = colours * np.exp(rng.normal(0, [0.15, 0.18, 0.18])).astype(np.float32)  # contrast and saturation
    photo = cv2.exp(cv2.transform(colours, TO_LOG_BGR))
    white = rng.uniform(170, 300) if rng.random() < 0.7 else rng.uniform(50, 170)
    photo *= white / max(np.percentile(photo[::4, ::4], 98), 0.45)
    photo = cv2.GaussianBlur(photo + rng.uniform(0, 4) ** 2, (0, 0), 0.3 + rng.exponential(0.28))
    photo += rng.standard_normal(photo.shape, np.float32) * 2.5 * rng.random() ** 2
    photo = photo.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.4:
        photo = cv2.imdecode(cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, 90])[1], cv2.IMREAD_COLOR)
    return photo
