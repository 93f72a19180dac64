"""Patches and their tree, against plain recounts."""

import cv2
import numpy as np
import pytest
from scipy import ndimage, sparse

from spore.hand.skin import _patches
from spore.hand.skin.patches import LEAST_PATCH, Patches

COLOURS = cv2.GaussianBlur(np.random.default_rng(0).random((30, 41, 3), np.float32), (0, 0), 1)


@pytest.fixture(scope="module")
def tree():
    labels = _patches.patches(COLOURS, LEAST_PATCH)
    sums, pairs, seams = _patches.measure(COLOURS, labels, labels.max() + 1)
    parents, sums = _patches.merge(sums, pairs, seams)
    masks = np.array([labels == region for region in range(len(parents))])
    for region, parent in enumerate(parents[:-1]):
        masks[parent] |= masks[region]
    return labels, pairs, parents, sums, masks


def test_regions_are_connected_and_large_enough_and_end_in_the_whole(tree):
    masks = tree[-1]
    assert all(ndimage.label(mask)[1] == 1 and mask.sum() >= LEAST_PATCH for mask in masks)
    assert masks[-1].all()


def test_each_regions_sums_match_a_recount(tree):
    *_, sums, masks = tree
    outlines = np.diff(masks, axis=1).sum(axis=(1, 2)) + np.diff(masks, axis=2).sum(axis=(1, 2))
    np.testing.assert_array_equal(sums[:, [0, 12]], np.column_stack([masks.sum(axis=(1, 2)), outlines]))
    np.testing.assert_allclose(sums[:, 1:4], [COLOURS[mask].sum(axis=0) for mask in masks], rtol=1e-4)


def test_shortest_paths_match_dijkstra(tree):
    labels, pairs, *_ = tree
    count, lengths = labels.max() + 1, np.random.default_rng(1).random(len(pairs), np.float32)
    expected = sparse.csgraph.dijkstra(sparse.csr_matrix((lengths, pairs.T), (count, count)), False, 0)
    start = np.where(np.arange(count) == 0, 0, np.inf)
    np.testing.assert_allclose(_patches.shortest_paths(pairs, lengths, start), expected, rtol=1e-5)


def test_a_sharp_shape_is_a_region_of_the_tree():
    disc = cv2.circle(np.zeros((80, 100), np.uint8), (40, 35), 20, 1, -1) > 0
    noise = np.random.default_rng(2).integers(0, 8, (80, 100, 3))
    patches = Patches(np.uint8(np.where(disc[..., None], (90, 130, 200), (120, 120, 110)) + noise))
    assert any(np.array_equal(patches.members(region)[patches.labels], disc) for region in range(len(patches.areas)))
