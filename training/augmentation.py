"""Fresh training examples: crops for the reader, and patches of frames for the detector."""

import pickle
from collections import deque
from pathlib import Path

import cv2
import numpy as np
from camera import over, spoil, tinted
from sprites import CLASSES, UNKNOWN, Sprites
from sprites import SIDE as SPRITE_SIDE

from spore.hand.crops import Crop
from spore.hand.finding.detector import LARGEST, SMALLEST, STRIDE, UNIT
from spore.hand.reader import SIDE

PATCH = 128
_INVERSE = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_CROP = np.dtype(
    [
        ("pictures", "u1", (SIDE, SIDE, 3)),
        ("landmarks", "f4", (21, 3)),
        ("normal", "f4", 3),
        ("joints", "f4", 22),
        ("left", "f4"),
        ("present", "f4"),
        ("poses", "f4", len(CLASSES)),
        ("mask", "u1", (SIDE // 2, SIDE // 2)),
        ("rendered", "f4"),
        ("upright", "f4"),
    ]
)


def is_held_out(groups: np.ndarray | int) -> np.ndarray | bool:
    """The networks never see these photos. They check the training, and teach the forest."""
    return groups % 12 == 0


class Examples:
    """Draws from the sprites, backgrounds and frames that the other scripts left in `work`."""

    def __init__(self, work: Path, seed: int, held_out: bool = False) -> None:
        self.rng = np.random.default_rng(seed)
        self.renders = Sprites.open(work / ("probes" if held_out else "renders"))
        self.photos = Sprites.open(work / "photos")
        self.rows = np.flatnonzero(is_held_out(self.photos.labels["group"]) == held_out)
        self.backgrounds = np.load(work / "backgrounds.npy")
        mistakes = work / "mistakes.npy"  # the detector's, once it has been trained
        self.mistakes = np.load(mistakes) if mistakes.exists() else self.backgrounds
        self._earlier: deque[dict[str, np.ndarray]] = deque()

    def crops(self, n: int, rendered: float = 0.5, empty: float = 0.14, jitter: float = 1.0) -> dict[str, np.ndarray]:
        """Crops as the detector and the tracker would place them, of which a share is `empty` of hands."""
        batch = np.zeros(n, _CROP)
        for example in batch:
            is_render = self.rng.random() < rendered
            is_empty = self.rng.random() < empty
            picture = self._no_hand(is_render) if is_empty else self._hand(example, is_render, jitter)
            example["pictures"] = spoil(self._cut_off(picture), self.rng, 0.33 if is_render else 0.45)
        return {name: np.ascontiguousarray(batch[name]) for name in _CROP.names}

    def echoed_crops(self, n: int, delay: int = 200) -> dict[str, np.ndarray]:
        """Half fresh crops, and half the mirror images of those of `delay` calls ago, which cost nothing to make."""
        self._earlier.append(self.crops(n // 2))
        old = self._earlier.popleft() if len(self._earlier) > delay else self.crops(n // 2)
        mirrored = {name: old[name][:, :, ::-1] for name in ("pictures", "mask")} | {"left": 1 - old["left"]}
        mirrored |= {name: old[name] * np.float32([-1, 1, 1]) for name in ("landmarks", "normal")}
        return {name: np.concatenate([self._earlier[-1][name], own]) for name, own in (old | mirrored).items()}

    def _hand(self, example: np.void, is_render: bool, jitter: float) -> np.ndarray:
        rng = self.rng
        sprite, mask, label = self.sprite(is_render)
        landmarks, upright = label["landmarks"], rng.random() > 0.06 * jitter
        crop, mirror = Crop.around(landmarks), rng.random() < 0.5
        # A hand that points at the camera has no clear way up.
        reach = landmarks[9] - landmarks[0]
        doubt = 0.22 + 1.2 * (reach[2] ** 2 / (reach @ reach)) ** 4
        x, y, zoom, turn = jitter * rng.normal(0, (0.05, 0.05, 0.11, doubt) if upright else (0.1, 0.1, 0.25, 2))
        crop = Crop(crop.centre + complex(x, y) * crop.across, crop.across * np.exp(complex(zoom, turn)))

        # Broader and longer hands: a sprite is upright, so its own axes are about the hand's.
        build = np.append(np.exp(rng.normal(0, 0.055, 2)), 1)
        landmarks = (landmarks - (crop.centre.real, crop.centre.imag, 0)) * build + (
            crop.centre.real,
            crop.centre.imag,
            0,
        )
        normal, stretch = label["normal"] / build, np.diag(1 / build[:2])
        matrix, halved = crop.to_image(SIDE, mirror, stretch), crop.to_image(SIDE // 2, mirror, stretch) / 2
        example["mask"] = cv2.warpAffine(mask, halved, (SIDE // 2, SIDE // 2), flags=_INVERSE & ~cv2.INTER_LINEAR)
        example["landmarks"], example["poses"] = crop.locate(landmarks, mirror), label["poses"]
        example["joints"] = label["joints"]
        example["normal"] = normal / np.linalg.norm(normal) @ crop.axes * (-1 if mirror else 1, 1, 1)
        example["left"], example["present"] = label["left"] != mirror, 1
        example["rendered"], example["upright"] = is_render, upright
        background = self.background(SIDE)
        if rng.random() < 0.06:  # the other hand, behind this one
            away = 0.55 * SPRITE_SIDE * np.exp(2j * np.pi * rng.random())
            other = Crop(crop.centre + away, 0.9 * SPRITE_SIDE * np.exp(1j * rng.normal(0, 1.5)))
            behind = cv2.warpAffine(self.sprite(True)[0], other.to_image(SIDE), (SIDE, SIDE), flags=_INVERSE)
            background = over(behind, background)
        picture = cv2.warpAffine(sprite, matrix, (SIDE, SIDE), flags=_INVERSE, borderMode=cv2.BORDER_REPLICATE)
        if is_render and label["normal"][2] > 0 and rng.random() < 0.06 * jitter:  # a mask, which is taken for a palm's
            return cv2.cvtColor(cv2.extractChannel(picture, 3), cv2.COLOR_GRAY2BGR)
        picture = over(picture, background)
        if rng.random() < 0.05:  # something that it holds
            (x, y), (width, height) = rng.integers(8, SIDE - 32, 2), rng.integers(8, 32, 2)
            picture[y : y + height, x : x + width] = self.background(SIDE)[:height, :width]
        return picture

    def _no_hand(self, is_render: bool) -> np.ndarray:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.55:
            turn = np.exp(complex(rng.uniform(-0.2, 0.05), rng.normal(0, 0.3)))
            mistake = self.mistakes[rng.integers(len(self.mistakes))]
            return Crop(len(mistake) * (0.5 + 0.5j), len(mistake) * turn).cut(mistake, SIDE, rng.random() < 0.5)
        if kind < 0.7:
            return self.background(SIDE)
        sprite, _, label = self.sprite(is_render and kind < 0.85)
        if kind < 0.85:  # a fingertip or a forearm alone
            place = complex(*label["landmarks"][rng.choice([0, 0, 4, 8, 12, 20]), :2]) - SPRITE_SIDE * (0.5 + 0.5j)
            part = Crop(
                1.3 * place + SPRITE_SIDE * (0.5 + 0.5j), np.exp(complex(rng.uniform(3, 3.6), rng.normal(0, 1)))
            )
            return over(part.cut(sprite, SIDE), self.background(SIDE))
        # A patch as wide as a photo's sprite, so that the seam round those says nothing of a hand.
        return over(self.decoy(SIDE), self.background(SIDE))

    def _cut_off(self, picture: np.ndarray) -> np.ndarray:
        """Sometimes end the frame inside the crop, most often at the wrist."""
        if self.rng.random() < 0.15:
            view = np.rot90(picture, self.rng.choice([0, 0, 0, 1, 2, 3]))
            end = round(SIDE * self.rng.uniform(0.72, 0.95))
            view[end:] = view[end]
        return picture

    def sprite(self, is_render: bool) -> tuple[np.ndarray, np.ndarray, np.void]:
        sprites = self.renders if is_render else self.photos
        row = self.rng.integers(len(sprites)) if is_render else self.rows[self.rng.integers(len(self.rows))]
        picture, label = sprites.pictures[row], sprites.labels[row]
        mask = sprites.masks[row]
        return tinted(picture, self.rng) if label["cut_out"] else picture, mask, label

    def decoy(self, side: int) -> np.ndarray:
        """Something that is no hand, in the shape of a photo's sprite."""
        sprite, _, label = self.sprite(False)
        thing = cv2.resize(self.mistakes[self.rng.integers(len(self.mistakes))], (side, side))
        alpha = cv2.resize(cv2.extractChannel(sprite, 3), (side, side)) * np.uint8(not label["cut_out"])
        return np.dstack([cv2.multiply(thing, cv2.merge([alpha] * 3), scale=1 / 255), alpha])

    def background(self, side: int) -> np.ndarray:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.14:  # a plain wall, a light box or a dark room
            shade = rng.choice([rng.uniform(0, 255), 280, 10]) * (1 - rng.random() ** 2 * rng.random(3))
            return cv2.resize((shade + rng.normal(0, 8, (2, 2, 1))).clip(0, 255).astype(np.uint8), (side, side))
        square = self.backgrounds[rng.integers(len(self.backgrounds))]
        kept = round(len(square) * rng.uniform(0.6, 1))
        top, left = rng.integers(len(square) - kept + 1, size=2)
        return cv2.flip(cv2.resize(square[top : top + kept, left : left + kept], (side, side)), rng.integers(-1, 2))


class Patches(Examples):
    """Parts of frames at every scale, with more hands pasted in."""

    def __init__(self, clones: Path, work: Path, seed: int, held_out: bool = False) -> None:
        super().__init__(work, seed, held_out)
        self.frames = []
        for path, hands, doubtful, group in pickle.loads((work / "frames.pickle").read_bytes()):
            if is_held_out(group) == held_out:
                image = cv2.imread(str(clones / path))
                first = 1 + (min(hand.side for hand in hands) > 2 * LARGEST / 3)  # a large hand needs no full size
                sizes = [cv2.resize(image, None, fx=1 / k, fy=1 / k, interpolation=cv2.INTER_AREA) for k in (first, 4)]
                # HaGRID has a thousand people, and each other source a few.
                self.frames += [(dict(zip((first, 4), sizes, strict=True)), hands, doubtful)] * (
                    1 + 3 * ("Cap" in path)
                )

    def patches(self, n: int) -> dict[str, np.ndarray]:
        """Pictures; each cell's heat, from 0 to 1; its crop, as the detector gives it; and whether it counts."""
        cells = PATCH // STRIDE
        batch = {
            "pictures": np.empty((n, PATCH, PATCH, 3), np.uint8),
            "heat": np.zeros((n, cells, cells), np.float32),
            "crops": np.zeros((n, 5, cells, cells), np.float32),
            "counted": np.ones((n, cells, cells), np.float32),
        }
        steps = STRIDE * np.arange(cells) + (STRIDE - 1) / 2
        places = steps + 1j * steps[:, None]
        for picture, heat, crops, counted in zip(*batch.values(), strict=True):
            patch, hands, doubtful = self._patch()
            picture[:] = spoil(patch, self.rng, 0.55)
            for hand in doubtful + [hand for hand in hands if not self._is_findable(hand)]:
                counted[np.abs(places - hand.centre) < min(0.3 * hand.side, 48) + STRIDE / 2] = 0
            for hand in filter(self._is_findable, hands):
                way = hand.centre - places
                distances = np.abs(way) ** 2
                own = np.exp((distances.min() - distances) / (2 * (3.5 + 0.07 * hand.side) ** 2))
                nearer, way, right = own > np.maximum(heat, 0.05), way / hand.side * 4, hand.across / hand.side
                heat[nearer], crops[0, nearer], crops[1, nearer] = own[nearer], way.real[nearer], way.imag[nearer]
                crops[2:, nearer] = [[np.log(hand.side / UNIT)], [right.real], [right.imag]]
        return batch

    @staticmethod
    def _is_findable(hand: Crop) -> bool:
        inside = 0 < hand.centre.real < PATCH - 1 and 0 < hand.centre.imag < PATCH - 1
        return inside and 0.8 * SMALLEST < hand.side < 1.2 * LARGEST

    def _patch(self) -> tuple[np.ndarray, list[Crop], list[Crop]]:
        rng = self.rng
        picture, hands, doubtful = self._framed() if rng.random() < 0.85 else (self.background(PATCH), [], [])
        for _ in range(rng.choice(3, p=[0.3, 0.35, 0.35] if hands else [0.1, 0.4, 0.5])):
            # A pasted thing stands out, so half of them are no hand.
            side, is_hand = self._any_side(), rng.random() < 0.5
            inset = min(0.3 * side, PATCH / 2 - 12)
            turn = rng.normal(0, 0.45) if rng.random() < 0.5 else rng.uniform(-np.pi, np.pi)
            hand = Crop(complex(*rng.uniform(inset, PATCH - inset, 2)), side * np.exp(1j * turn))
            if all(abs(hand.centre - other.centre) > 0.3 * (side + other.side) for other in hands):
                sprite, _, label = self.sprite(rng.random() < 0.25)
                sprite = sprite if is_hand else self.decoy(SPRITE_SIDE)
                self._paste(sprite, Crop.around(label["landmarks"]), hand, picture)
                hands += [hand] * is_hand
        if rng.random() < 0.15:  # the padding round a frame
            edge = rng.integers(PATCH - 31, PATCH)
            view = picture[edge:] if rng.random() < 0.5 else picture[:, edge:]
            view[:] = UNKNOWN
        return picture, hands, doubtful

    def _any_side(self) -> float:
        return SMALLEST * (LARGEST / SMALLEST) ** self.rng.random()

    def _framed(self) -> tuple[np.ndarray, list[Crop], list[Crop]]:
        rng = self.rng
        sizes, hands, doubtful = self.frames[rng.integers(len(self.frames))]
        hand, mirror = hands[rng.integers(len(hands))], rng.random() < 0.5
        height, width = 4 * np.array(sizes[4].shape[:2])
        side = min(PATCH * hand.side / self._any_side(), 1.2 * max(height, width))
        centre = hand.centre + side * complex(*rng.uniform(-0.38, 0.38, 2))
        if rng.random() < 0.45:
            centre = complex(*(rng.uniform(0.1, 0.9, 2) * (width, height)))
        turn = rng.normal(0, 0.2) if rng.random() < 0.75 else rng.uniform(-np.pi, np.pi)
        view = Crop(centre, side * np.exp(1j * turn))
        step = 4 if side > 3.3 * PATCH else min(sizes)
        picture = Crop((view.centre + 0.5) / step - 0.5 + 0.5j * (1 / step - 1), view.across / step)

        def moved(crop: Crop) -> Crop:
            centre, across = (crop.centre - view.centre) / view.across * PATCH, crop.across / view.across * PATCH
            centre, across = (-centre.conjugate(), across.conjugate()) if mirror else (centre, across)
            return Crop(centre + (PATCH - 1) * (0.5 + 0.5j), across)

        return picture.cut(sizes[step], PATCH, mirror), [*map(moved, hands)], [*map(moved, doubtful)]

    def _paste(self, sprite: np.ndarray, own: Crop, place: Crop, picture: np.ndarray) -> None:
        """Draw a sprite on a picture, so that its `own` crop lands on `place`."""
        sprite = cv2.multiply(sprite, _FADE, scale=1 / 255)
        ratio = own.across / place.across
        if abs(ratio) > 1.5:
            sprite = cv2.blur(sprite, (round(abs(ratio)) | 1,) * 2)
        reach = 0.8 * SPRITE_SIDE / abs(ratio)
        left, top = (max(int(middle - reach), 0) for middle in (place.centre.real, place.centre.imag))
        window = picture[top : top + int(2 * reach), left : left + int(2 * reach)]
        corner = own.centre + (complex(left, top) - place.centre) * ratio
        matrix = np.array([[ratio.real, -ratio.imag, corner.real], [ratio.imag, ratio.real, corner.imag]])
        window[:] = over(cv2.warpAffine(sprite, matrix, window.shape[1::-1], flags=_INVERSE), window)


_RAMP = np.minimum(np.arange(SPRITE_SIDE), np.arange(SPRITE_SIDE)[::-1]).clip(0, 14) / 14
_FADE = cv2.merge([(255 * np.outer(_RAMP, _RAMP)).astype(np.uint8)] * 4)  # hides a sprite's square edge
