"""Recognise a mask: a few flat colours on a background, exact as labelling tools save them, or blurred."""

from functools import reduce

import cv2
import numpy as np

from spore.hand.io import _pixels

_MOST_LABELS = 32  # enough for a label on each bone of a hand
_MOST_BLURRED_LABELS = 4
_FLAT = 0.06  # of a mask's contrast: how far a codec or a network's doubt may move a flat colour
_CHROMA_ERROR = 24  # levels
_SQUARE = np.ones((3, 3), np.uint8)


def as_mask(pixels: np.ndarray) -> np.ndarray | None:
    """The foreground of a contiguous (height, width, 1 or 3) uint8 picture, or None if it is a photo."""
    if pixels.shape[2] == 1:
        low, high = (int(level) for level in cv2.minMaxLoc(pixels)[:2])
        if high - low < 2 or not cv2.countNonZero(cv2.inRange(pixels, np.array(low + 1), np.array(high - 1))):
            return foreground(pixels[..., 0] > low)
    border = _border(sample(pixels, 32))
    # Nearly every photo ends here, as its border is not one flat colour. Grey masks may be noisy probabilities.
    usual, n_flat = _pixels.commonest(border, 2 if pixels.shape[2] == 3 else int(255 * _FLAT))
    if 3 * n_flat < len(border):
        return None
    background = border[usual]
    few = np.ascontiguousarray(sample(pixels, 256))
    labels = _exact_labels(pixels, few, background)
    if labels is None:
        labels = _blurred_labels(pixels, few, background)
    if labels is None or labels.max() < 2:
        return None if labels is None else labels > 0
    return None if _is_ragged(sample(labels, 256)) else _part_hands(labels)


def foreground(mask: np.ndarray) -> np.ndarray:
    """The side of a bool picture that holds less of its border."""
    border = _border(mask)
    return np.ascontiguousarray(~mask if 2 * np.count_nonzero(border) > len(border) else mask)


def sample(pixels: np.ndarray, size: int) -> np.ndarray:
    """Evenly spaced pixels, at most `size` a side."""
    step = -(-max(pixels.shape[:2]) // size)
    return pixels[::step, ::step]


def _exact_labels(pixels: np.ndarray, few: np.ndarray, background: np.ndarray) -> np.ndarray | None:
    """Number the regions of a picture that has only a few colours, with 0 for the background."""
    codes = _codes(few)
    # Labels meet the background more than one another. In a photo of few levels, bands of shading do the reverse.
    if _count_edges(codes) > 2.5 * _count_edges(codes == _codes(background)):
        return None
    painted = np.unique(codes[codes != _codes(background)])
    if not 0 < len(painted) <= _MOST_LABELS:
        return None
    colours = _colours(painted, pixels.shape[2])
    regions = [cv2.inRange(pixels, colour, colour) > 0 for colour in colours]
    if len(regions) == 1:
        return regions[0].view(np.uint8)
    is_solid = [not _is_line(region.view(np.uint8)) for region in regions]
    palette = np.array([background, *np.compress(is_solid, colours, axis=0)])
    labels, lines = np.zeros(pixels.shape[:2], np.uint8), 0
    for colour, region, solid in zip(colours, regions, is_solid, strict=True):
        lines += 0 if solid else int(np.count_nonzero(region))
        # A line of a colour between the others is a smoothed edge. Any other is the "void" that rings a label.
        if np.all((palette.min(axis=0) <= colour) & (colour <= palette.max(axis=0))):
            labels[region] = _distance(palette, colour).argmin()
    return labels if lines < np.count_nonzero(labels) else None


def _count_edges(values: np.ndarray) -> int:
    return int(np.count_nonzero(values[1:] != values[:-1]) + np.count_nonzero(values[:, 1:] != values[:, :-1]))


def _is_ragged(labels: np.ndarray) -> bool:
    """Whether a label has far more edge than a few hands have, as a band of a photo's shading does."""
    regions = (labels == label for label in range(1, int(labels.max()) + 1))
    return any(_count_edges(region) > 30 * np.sqrt(np.count_nonzero(region)) for region in regions)


def _is_line(region: np.ndarray) -> bool:
    """Whether a region is far longer than it is thick. A hand with its arm covers about 30 squared radii."""
    x, y, width, height = cv2.boundingRect(region)
    radius = cv2.distanceTransform(np.pad(region[y : y + height, x : x + width], 1), cv2.DIST_L2, 3).max()
    return bool(radius < 2 or cv2.countNonZero(region) > 100 * radius**2)


def _blurred_labels(pixels: np.ndarray, few: np.ndarray, background: np.ndarray) -> np.ndarray | None:
    """Add colours, well apart, until they explain all but the outlines. Shading is never explained that way."""
    from_background = _distance(few, background)
    contrast = int(from_background.max())
    if contrast == 0:  # a blank, or a speck that the sample missed
        return (_distance(pixels, background) > 127).view(np.uint8) if pixels.shape[2] == 1 else None
    palette, unexplained = [background], from_background > contrast / 2
    for _ in range(_MOST_BLURRED_LABELS):
        colour = _usual(few[unexplained][:: 1 + np.count_nonzero(unexplained) // 500])
        # Codecs are far coarser with colour than with brightness. Labels are painted in pure colours, and skin is not.
        tolerance = _CHROMA_ERROR if colour.min() < colour.max() // 8 else _FLAT * contrast
        # The lit and the shaded side of a hand differ less than two labels do.
        if _distance(np.array(palette), colour).min() < max(4 * tolerance, 0.4 * contrast * (len(colour) == 3)):
            return None
        palette.append(colour)
        labels, error = _nearest(few, palette)
        shaded = error > tolerance
        unexplained = shaded & (cv2.morphologyEx(labels, cv2.MORPH_GRADIENT, _SQUARE, iterations=3) == 0)
        smaller_side = min(np.count_nonzero(labels), np.count_nonzero(labels == 0))
        if np.count_nonzero(unexplained) <= 0.05 * smaller_side:
            return _nearest(pixels, palette)[0] if shaded.mean() < 0.4 else None
    return None


def _nearest(pixels: np.ndarray, palette: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's nearest colour, and its distance from it."""
    if pixels.shape[2] == 1:  # a table of the 256 levels is quicker
        distances = np.abs(np.arange(256) - np.array(palette, int))
        return cv2.LUT(pixels, distances.argmin(axis=0).astype(np.uint8)), cv2.LUT(
            pixels, distances.min(axis=0).astype(np.uint8)
        )
    labels, least = np.zeros(pixels.shape[:2], np.uint8), _distance(pixels, palette[0])
    for label, colour in enumerate(palette[1:], 1):
        distance = _distance(pixels, colour)
        labels[distance < least] = label
        least = np.minimum(least, distance)
    return labels, least


def _part_hands(labels: np.ndarray) -> np.ndarray:
    """Join the labels into one mask, but leave a seam between two hands that touch.

    Labels may also be the parts of one hand. Those are convex or small, where a hand that shows fingers is neither.
    """
    outlines = [
        outline
        for label in range(1, int(labels.max()) + 1)
        for outline in cv2.findContours((labels == label).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    ]
    largest = max(map(cv2.contourArea, outlines))
    reach = max(1, round(np.sqrt(largest) / 60))
    near_hands = np.zeros_like(labels)
    for outline in outlines:
        if largest / 5 < cv2.contourArea(outline) < 0.85 * cv2.contourArea(cv2.convexHull(outline)):
            hand = cv2.drawContours(np.zeros_like(labels), [outline], 0, 1, cv2.FILLED)
            near_hands += cv2.dilate(hand, _SQUARE, iterations=reach)
    return (labels > 0) & (near_hands < 2)


def _border(pixels: np.ndarray) -> np.ndarray:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])


def _codes(colours: np.ndarray) -> np.ndarray:
    """One number for each colour, whose bytes are its channels."""
    return reduce(np.add, (colours[..., at].astype(np.uint32) << 8 * at for at in range(colours.shape[-1])))


def _colours(codes: np.ndarray, n_channels: int) -> np.ndarray:
    return codes.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :n_channels]


def _usual(colours: np.ndarray) -> np.ndarray:
    """The commonest of (n, channels) colours."""
    codes, counts = np.unique(_codes(colours), return_counts=True)
    return _colours(codes[counts.argmax(), None], colours.shape[1])[0]


def _distance(pixels: np.ndarray, colour: np.ndarray) -> np.ndarray:
    """The largest difference in any channel."""
    planes = zip(np.moveaxis(pixels, -1, 0), colour, strict=True)
    return reduce(np.maximum, (np.abs(plane.astype(np.int16) - level) for plane, level in planes))
