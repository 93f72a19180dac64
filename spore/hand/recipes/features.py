"""Feature vectors that describe a silhouette's outline."""

import math

import numpy as np

from spore.hand.recipes import _features

POINTS = 256
REACH = 2.6  # half the occupancy grid's side, in standard deviations of the shape
EDGE_GRID = (6, 6, 12)  # rows, columns, directions
OCCUPANCY_GRID = (12, 12)
SHAPE_BLOCKS = (math.prod(EDGE_GRID), math.prod(OCCUPANCY_GRID), POINTS // 2)
"""The lengths of the three parts of `shape_features`."""
SHAPE_FEATURES = sum(SHAPE_BLOCKS)

UP = (0.0, -1.0)


def shape_features(outline: np.ndarray, up: tuple[float, float] | np.ndarray = UP, mirror: bool = False) -> np.ndarray:
    """Histograms of edge directions, an occupancy grid, and points along the outline, whatever its place and size.

    Parameters
    ----------
    outline : ndarray of shape (n, 2)
        A closed polygon in image pixels.
    up : (dx, dy)
        The unit vector in the image that is turned to point up before the shape is measured.
    mirror : bool
        Whether left and right are then swapped.

    Returns
    -------
    float32 ndarray of shape (SHAPE_FEATURES,)
    """
    points, size = centred(outline, up, mirror)
    points = resampled(points, POINTS)
    points /= size
    features = np.zeros(SHAPE_FEATURES, np.float32)
    first, second = SHAPE_BLOCKS[0], SHAPE_BLOCKS[0] + SHAPE_BLOCKS[1]
    edges = features[:first]
    _features.edge_directions(points, 0.85 * REACH, edges.reshape(EDGE_GRID))
    np.sqrt(edges, out=edges)  # so that one long straight edge does not drown the fingertips
    _features.occupancy(points, REACH, features[first:second].reshape(OCCUPANCY_GRID))
    features[second:] = 0.45 * points[::4].ravel()  # which makes the three parts vary about as much
    return features


def centred(
    outline: np.ndarray, up: tuple[float, float] | np.ndarray, mirror: bool = False
) -> tuple[np.ndarray, float]:
    """The outline about its centroid, anticlockwise with y along `up`, and the shape's standard deviation."""
    points = np.empty((len(outline), 2))
    return points, _features.centre(np.ascontiguousarray(outline, float), up[0], up[1], mirror, points)


def resampled(points: np.ndarray, count: int) -> np.ndarray:
    """`count` points, evenly spaced along a closed polygon."""
    out = np.zeros((count, 2))
    _features.resample(points, out)
    return out
