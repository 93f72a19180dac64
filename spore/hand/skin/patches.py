"""Describe a small photo as patches of colour and a tree of regions, for the networks that pick out skin."""

import cv2
import numpy as np

from spore.hand.skin import _patches
from spore.methods.perceptron import product

LEAST_PATCH = 14  # pixels

# From log blue, green and red to lightness, warmth and redness, each weighted by how surely a step in it is the
# edge of a thing. Shade changes lightness most, warmth a little, and redness hardly.
_AXES = np.array([[0.075, 0.075, 0.075], [-0.56, 0, 0.56], [0.7, -1.4, 0.7]], np.float32)
_COLOUR_WIDTHS = np.array([[0.05, 0.04, 0.04], [0.25, 0.08, 0.06]], np.float32)  # alike; alike but for shade

# The columns of `_patches.measure`'s sums.
_AREA, _BORDER, _TEXTURE, _OUTLINE = 0, 10, 11, 12
_COLOUR, _SQUARES, _PLACE, _MOMENTS = slice(1, 4), slice(4, 7), slice(7, 9), slice(7, 10)
_CONTRASTS, _OUTSIDE = slice(13, 15), slice(15, 18)
_LEADING = 8  # how many of a region's features also describe it to its parts; the last is its colour's border share


class Patches:
    """The patches of a photo of about 10,000 pixels, and the regions that they merge into.

    Parameters
    ----------
    photo : (height, width, 3) uint8 BGR array

    Attributes
    ----------
    black : float
        What is added to each channel before its logarithm. It follows the exposure, so dim light changes little.
    labels : (height, width) int array
        Each pixel's patch.
    parents : (regions,) int array
        The tree. The patches come first, and the whole photo last.
    areas : (regions,) float32 array
        In pixels.
    region_features : (regions, features) float32 array
        Colour, size, shape, contrast and surroundings. The shipped networks depend on their order.
    """

    def __init__(self, photo: np.ndarray) -> None:
        sample = photo[::4, ::4].ravel()
        self._white = float(np.partition(sample, len(sample) * 49 // 50)[len(sample) * 49 // 50]) + 1
        self.black = 2 + 0.05 * self._white
        logs = np.log((np.arange(256, dtype=np.float32) + self.black) / (self._white + self.black))
        colours = cv2.transform(cv2.LUT(photo, logs), _AXES)
        self.photo = photo
        self.labels = _patches.patches(colours, LEAST_PATCH)
        self.count = int(self.labels.max()) + 1
        patch_sums, self._pairs, seams = _patches.measure(colours, self.labels, self.count)
        self.parents, self._sums = _patches.merge(patch_sums, self._pairs, seams)
        self.areas = self._sums[:, _AREA]
        self._means = self._sums / self.areas[:, None]

        lengths, contrasts = seams[:, 0], np.exp(seams[:, 1] / seams[:, 0])
        self._crossings = np.maximum(contrasts - 0.03, 0.003)
        self._neighbours = _random_walk(self.count, self._pairs, lengths / contrasts**2)
        self._alike = _likeness(self._means[: self.count, _COLOUR])
        self.region_features = self._describe_regions()

    def shares(self, mask: np.ndarray) -> np.ndarray:
        """The mean of a (height, width) mask or weight over each patch."""
        return (np.bincount(self.labels.ravel(), mask.ravel()) / self.areas[: self.count]).astype(np.float32)

    def overlaps(self, weights: np.ndarray) -> np.ndarray:
        """Each region's area inside a selection, which is a weight from 0 to 1 for each patch."""
        return _patches.add_up(self.parents, (weights * self.areas[: self.count])[:, None])[:, 0]

    def members(self, region: int) -> np.ndarray:
        """The selection of one region's patches."""
        marked = (np.arange(len(self.parents)) == region).astype(np.float32)
        return marked[_patches.best_above(self.parents, marked)]

    def seed_features(self, seed: np.ndarray) -> np.ndarray:
        """Describe each patch against a selection that is taken for skin, as (patches, features)."""
        areas, means, own = self.areas[: self.count], self._means[: self.count], self.region_features
        inside, outside = (weights / weights.sum() for weights in (seed * areas + 1e-6, (1 - seed) * areas + 1e-6))
        typical = inside @ means
        spread = np.sqrt(_colour_variance(typical))
        offsets = means[:, _COLOUR] - typical[_COLOUR]
        size = np.log(seed @ areas / self.areas[-1] + 1e-3)
        of_seed = [*typical[_COLOUR], *spread, size, inside @ own[: self.count, _LEADING - 1]]
        # A patch's branch is the largest region round it that is mostly not seed: the thing it may belong to instead.
        share = self.overlaps(seed) / self.areas
        branch = _patches.best_above(self.parents, self.areas * (share < 0.3))
        seeping = [seed]
        for _ in range(7):
            seeping.append(self._neighbours @ seeping[-1])
        columns = [
            own[: self.count],
            own[branch, :_LEADING],
            seed,
            share[self.parents[branch]],
            np.broadcast_to(of_seed, (self.count, len(of_seed))),
            offsets,
            np.log1p(np.abs(offsets) / spread),
            *np.log(self._alike @ np.column_stack([inside, outside]) + 1e-3),
            *(seeping[steps] for steps in (1, 3, 7)),
            self._log_paths_from(seed > seed.max() / 2),
            np.log(np.linalg.norm(means[:, _PLACE] - typical[_PLACE], axis=1) + 3),
        ]
        return np.column_stack(columns).astype(np.float32)

    def _describe_regions(self) -> np.ndarray:
        sums, means, areas = self._sums, self._means, self.areas
        colours, border, outline = means[:, _COLOUR], sums[:, _BORDER], np.maximum(sums[:, _OUTLINE], 1)
        context = _patches.add_up(self.parents, self._colour_context() * areas[: self.count, None]) / areas[:, None]
        own = np.column_stack(
            [
                colours,
                np.log(areas / areas[-1]),
                border / (border + outline),
                sums[:, _CONTRASTS] / outline[:, None],
                context[:, 0],
                colours - sums[:, _OUTSIDE] / outline[:, None],
                np.log(_colour_variance(means)),
                means[:, _TEXTURE],
                border / border[-1],
                np.log(outline + border) - np.log(areas) / 2,
                _log_extent(means[:, _MOMENTS]) - np.log(areas) / 2,
                np.linalg.norm(means[:, _PLACE] / self.labels.shape[::-1] - 0.5, axis=1),
                context[:, 1:],
            ]
        )
        above = own[self.parents, :_LEADING] - own[:, :_LEADING]
        scene = [*self._light(), *colours[-1], np.log(self._white), means[-1, _TEXTURE]]
        return np.column_stack([own, above, np.broadcast_to(scene, (len(own), len(scene)))]).astype(np.float32)

    def _colour_context(self) -> np.ndarray:
        """Where else each patch's colour is. A background's lies along the border, and far and wide."""
        patches, whole = self._sums[: self.count], self._sums[-1]
        elsewhere = product(self._alike, patches)
        return np.column_stack(
            [
                *np.log(elsewhere[..., _BORDER] / whole[_BORDER] + 0.003),
                *np.log(elsewhere[..., _AREA] / whole[_AREA]),
                *_log_extent(elsewhere[..., _MOMENTS] / elsewhere[..., _AREA, None]),
                self._log_paths_from(patches[:, _BORDER] > 0),
            ]
        )

    def _light(self) -> np.ndarray:
        """A guess at the light's colour: that of bright surfaces which are not far from grey."""
        colours = self._means[: self.count, _COLOUR]
        weights = self.areas[: self.count] * np.exp(8 * colours[:, 0] - 20 * (colours[:, 1:] ** 2).sum(axis=1)) + 1e-9
        return weights @ colours / weights.sum()

    def _log_paths_from(self, sources: np.ndarray) -> np.ndarray:
        """How much contrast lies on the gentlest way from any source to each patch."""
        return np.log(_patches.shortest_paths(self._pairs, self._crossings, np.where(sources, 0, 2)) + 0.03)


def _likeness(colours: np.ndarray) -> np.ndarray:
    """Gaussian kernels between all pairs of (n, 3) colours, one for each of _COLOUR_WIDTHS: (2, n, n)."""
    scaled = colours / _COLOUR_WIDTHS[:, None]
    halves = (scaled**2).sum(axis=2, keepdims=True) / 2
    ones = np.ones_like(halves)
    exponents = np.dstack([scaled, -halves, ones]) @ np.dstack([scaled, ones, -halves]).swapaxes(1, 2)
    return np.exp(np.maximum(exponents, -20, out=exponents), out=exponents)  # the floor avoids slow denormals


def _random_walk(count: int, pairs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The chance of a step from each patch to each of its neighbours."""
    steps = np.zeros((count, count), np.float32)
    steps[pairs[:, 0], pairs[:, 1]] = steps[pairs[:, 1], pairs[:, 0]] = weights
    return steps / (steps.sum(axis=1, keepdims=True) + 1e-9)


def _colour_variance(means: np.ndarray) -> np.ndarray:
    return np.maximum(means[..., _SQUARES] - means[..., _COLOUR] ** 2, 0) + 1e-4


def _log_extent(moments: np.ndarray) -> np.ndarray:
    """The log of the spread about the centre, from means of x, y and x * x + y * y along the last axis."""
    return np.log(np.maximum(moments[..., 2] - moments[..., 0] ** 2 - moments[..., 1] ** 2, 1)) / 2
