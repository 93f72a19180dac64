"""Features against closed forms, rasters and invariances."""

import cv2
import numpy as np
import pytest

from spore.hand.papers.contours import contour_distances
from spore.hand.recipes.features import OCCUPANCY_GRID, REACH, SHAPE_BLOCKS, shape_features

BOOT = np.array([[0, 0], [40, 0], [40, 70], [90, 80], [90, 120], [0, 120]], float)


def turned(points, degrees):
    return ((points @ [1, 1j]) * np.exp(1j * np.radians(degrees)))[..., None].view(float)


@pytest.mark.parametrize("lean", [-70, 0, 35])
def test_contour_distances_of_a_rectangle_run_from_the_middle_of_its_lower_end(lean):
    rectangle = np.array([[-10, -40], [10, -40], [10, 40], [-10, 40]], float)
    walk = np.array([[0, 0], [10, 0], [10, 80], [-10, 80], [-10, 0], [0, 0]])
    x, y = (np.interp(np.arange(1000) / 5, [0, 10, 90, 110, 190, 200], column) for column in walk.T)
    expected = np.hypot(x, y) / np.hypot(10, 80)
    np.testing.assert_allclose(contour_distances(turned(rectangle, lean) + 300), expected, atol=1e-4)


def test_the_papers_wrist_is_the_lower_end():
    narrow_below = np.array([[-30, 0], [30, 0], [0, 200]], float)
    assert contour_distances(narrow_below)[1] == pytest.approx((60 + 2 * np.hypot(30, 200)) / 1000 / 202.2, rel=0.01)
    assert contour_distances(narrow_below)[500] == pytest.approx(200 / 202.2, abs=0.01)


@pytest.mark.parametrize("features", [contour_distances, shape_features])
def test_place_size_first_vertex_and_winding_do_not_matter(features):
    np.testing.assert_allclose(features(np.roll(BOOT[::-1], 2, axis=0) * 31 + 2000), features(BOOT), atol=2e-3)


def test_up_and_mirror_undo_a_turn_and_a_mirror():
    up = turned(np.array([0.0, -1]), 130)
    np.testing.assert_allclose(shape_features(turned(BOOT, 130), up), shape_features(BOOT), atol=2e-3)
    np.testing.assert_allclose(shape_features(BOOT * [-1, 1], mirror=True), shape_features(BOOT), atol=2e-3)


def test_occupancy_agrees_with_a_raster():
    rows, columns = np.nonzero(cv2.fillPoly(np.zeros((500, 400), np.uint8), [(4 * BOOT).astype(np.int32)], 1))
    x, y = columns - columns.mean(), rows.mean() - rows
    cell = 2 * REACH * np.sqrt((x.var() + y.var()) / 2) / (OCCUPANCY_GRID[0] - 1)
    edges = cell * (np.arange(OCCUPANCY_GRID[0] + 1) - OCCUPANCY_GRID[0] / 2)
    expected = np.histogram2d(y, x, (edges, edges))[0] / cell**2
    found = np.split(shape_features(BOOT), np.cumsum(SHAPE_BLOCKS))[1].reshape(OCCUPANCY_GRID)
    assert np.abs(found - expected).mean() < 0.02
    assert found.sum() == pytest.approx(expected.sum(), rel=0.01)


@pytest.mark.parametrize("outline", [np.zeros((0, 2)), np.array([[0.0, 0], [5, 5], [9, 9]]), BOOT * np.nan])
def test_an_outline_with_no_area_is_refused(outline):
    with pytest.raises(ValueError, match="no area"):
        shape_features(outline)
