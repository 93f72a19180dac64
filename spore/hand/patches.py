"""Describe a small photo as patches of colour and a tree of regions, for the networks that pick out skin."""

import cv2
import numpy as np

from spore.hand import _regions

LEAST_PATCH = 14  # pixels

# From log blue, green and red to lightness, warmth and redness, each weighted by how surely a step in it is the
# edge of a thing. Shade changes lightness most, warmth a little, and redness hardly.
_AXES = np.array([[0.075, 0.075, 0.075], [-0.56, 0, 0.56], [0.7, -1.4, 0.7]], np.float32)
_COLOUR_WIDTHS = np.array([[0.05, 0.04, 0.04], [0.25, 0.08, 0.06]], np.float32)  # alike; alike but for shade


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
    """

    def __init__(self, photo: np.ndarray) -> None:
        sample = photo[::4, ::4].ravel()
        self.white = float(np.partition(sample, len(sample) * 49 // 50)[len(sample) * 49 // 50]) + 1
        self.black = 2 + 0.05 * self.white
        logs = np.log((np.arange(256, dtype=np.float32) + self.black) / (self.white + self.black))
        colours = cv2.transform(cv2.LUT(photo, logs), _AXES)
        self.photo = photo
        self.labels = _regions.patches(colours, LEAST_PATCH)
        self.count = int(self.labels.max()) + 1
        patch_sums, self._pairs, seams = _regions.measure(colours, self.labels, self.count)
        self.parents, self._sums = _regions.merge(patch_sums, self._pairs, seams)
        self.areas = self._sums[:, 0]
        self._means = self._sums[:, 1:12] / self.areas[:, None]
        self._relate(seams)
        self.region_features = self._describe()

    def shares(self, mask: np.ndarray) -> np.ndarray:
        """The mean of a (height, width) mask or weight over each patch."""
        return (np.bincount(self.labels.ravel(), mask.ravel()) / self.areas[: self.count]).astype(np.float32)

    def overlaps(self, weights: np.ndarray) -> np.ndarray:
        """Each region's area inside a selection, which is a weight from 0 to 1 for each patch."""
        return _regions.add_up(self.parents, (weights * self.areas[: self.count])[:, None])[:, 0]

    def members(self, region: int) -> np.ndarray:
        """The selection of one region's patches."""
        marked = (np.arange(len(self.parents)) == region).astype(np.float32)
        return marked[_regions.best_above(self.parents, marked)]

    def seed_features(self, seed: np.ndarray) -> np.ndarray:
        """Describe each patch against a selection that is taken for skin, as (patches, features)."""
        count = self.count
        areas, colours, places = self.areas[:count], self._means[:count, :3], self._means[:count, 6:8]
        weights = seed * areas + 1e-6
        weights /= weights.sum()
        mean = weights @ self._means[:count, :6]
        spread = np.sqrt(np.maximum(mean[3:] - mean[:3] ** 2, 0) + 1e-4)
        rest = (1 - seed) * areas + 1e-6
        likeness = np.log(self._alike @ np.column_stack([weights, rest / rest.sum()]) + 1e-3)
        share = self.overlaps(seed) / self.areas
        branch = _regions.best_above(self.parents, self.areas * (share < 0.3))
        near, spreading = [], seed
        for steps in (1, 2, 4):
            for _ in range(steps):
                spreading = self._neighbours @ spreading
            near.append(spreading)
        own = self.region_features
        overall = [*mean[:3], *spread, np.log(seed @ areas / self.areas[-1] + 1e-3), weights @ own[:count, 7]]
        return np.column_stack(
            [
                own[:count],
                own[branch, :_SHAPE_FEATURES],
                seed,
                share[self.parents[branch]],
                np.broadcast_to(overall, (count, len(overall))),
                colours - mean[:3],
                np.log1p(np.abs(colours - mean[:3]) / spread),
                *likeness,
                *near,
                np.log(self._paths_from(seed > seed.max() / 2) + 0.03),
                np.log(np.linalg.norm(places - weights @ places, axis=1) + 3),
            ]
        ).astype(np.float32)

    def _relate(self, seams: np.ndarray) -> None:
        colours = self._means[None, : self.count, :3] / _COLOUR_WIDTHS[:, None]
        halves = (colours**2).sum(axis=2, keepdims=True) / 2
        ones = np.ones_like(halves)
        exponents = np.dstack([colours, -halves, ones]) @ np.dstack([colours, ones, -halves]).swapaxes(1, 2)
        self._alike = np.exp(np.maximum(exponents, -20, out=exponents), out=exponents)
        first, second = self._pairs.T
        contrasts = np.exp(seams[:, 1] / seams[:, 0])
        self._crossings = np.maximum(contrasts - 0.03, 0.003)
        self._neighbours = np.zeros((self.count, self.count), np.float32)
        self._neighbours[first, second] = self._neighbours[second, first] = seams[:, 0] / contrasts**2
        self._neighbours /= self._neighbours.sum(axis=1, keepdims=True) + 1e-9

    def _paths_from(self, sources: np.ndarray) -> np.ndarray:
        return _regions.shortest_paths(self._pairs, self._crossings, np.where(sources, 0, 2))

    def _describe(self) -> np.ndarray:
        count, sums, means, areas = self.count, self._sums, self._means, self.areas
        size = np.array(self.labels.shape[::-1], np.float32)
        colours, border, outline = means[:, :3], sums[:, 10], np.maximum(sums[:, 12], 1)
        around = sums[:, 13:] / outline[:, None]
        # Where else each patch's colour is: a background's lies along the border, and far and wide.
        elsewhere = self._alike @ sums[:count, [0, 7, 8, 9, 10]]
        centres = elsewhere[..., 1:4] / elsewhere[..., :1]
        colour_context = [
            *np.log(elsewhere[..., 4] / border[-1] + 0.003),
            *np.log(elsewhere[..., 0] / areas[-1]),
            *_log_extent(centres),
            np.log(self._paths_from(border[:count] > 0) + 0.03),
        ]
        context = _regions.add_up(self.parents, np.column_stack(colour_context) * areas[:count, None]) / areas[:, None]
        # The light's colour is that of bright surfaces that are not far from grey.
        whiteness = areas[:count] * np.exp(8 * colours[:count, 0] - 20 * (colours[:count, 1:] ** 2).sum(axis=1)) + 1e-9
        scene = [*(whiteness @ colours[:count] / whiteness.sum()), *colours[-1], np.log(self.white), means[-1, 10]]
        own = np.column_stack(
            [
                colours,
                np.log(areas / areas[-1]),
                border / (border + outline),
                around[:, :2],
                context[:, 0],
                colours - around[:, 2:],
                np.log(np.maximum(means[:, 3:6] - colours**2, 0) + 1e-4),
                means[:, 10],
                border / border[-1],
                np.log(outline + border) - np.log(areas) / 2,
                _log_extent(means[:, 6:9]) - np.log(areas) / 2,
                np.linalg.norm(means[:, 6:8] / size - 0.5, axis=1),
                context[:, 1:],
            ]
        )
        above = own[self.parents, :_SHAPE_FEATURES] - own[:, :_SHAPE_FEATURES]
        return np.column_stack([own, above, np.broadcast_to(scene, (len(own), len(scene)))]).astype(np.float32)


_SHAPE_FEATURES = 8


def _log_extent(moments: np.ndarray) -> np.ndarray:
    """The log of the spread about the centre, from means of x, y and x * x + y * y along the last axis."""
    return np.log(np.maximum(moments[..., 2] - moments[..., 0] ** 2 - moments[..., 1] ** 2, 1)) / 2
