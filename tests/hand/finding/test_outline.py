"""The polygon kernels, against closed forms and OpenCV's point-in-polygon test."""

import cv2
import numpy as np
import pytest

from spore.hand.finding import _outline, _palms, regions

# A U, clockwise on the screen, whose two prongs point up.
U = np.array([(0, 0), (10, 0), (10, 30), (30, 30), (30, 0), (45, 0), (45, 40), (0, 40)], float)


def disc(radius, side):
    rows, columns = np.indices((side, side)) - (side - 1) / 2
    return np.hypot(rows, columns) - radius


@pytest.mark.parametrize("radius", [12, 60, 400])
def test_an_outline_runs_clockwise_along_the_true_edge(radius):
    side = 2 * radius + 10
    (outline,) = regions.outlines(disc(radius, side) < 0)
    assert np.hypot(*(outline - (side - 1) / 2).T).mean() == pytest.approx(radius, abs=0.15)
    assert cv2.contourArea(outline.astype(np.float32), oriented=True) > 0


def test_snapping_finds_an_edge_between_pixels():
    levels = (127.5 - 70 * disc(20.3, 60)).clip(0, 255).round().astype(np.uint8)
    (outline,) = regions.outlines(levels > 127)
    _outline.snap(outline, levels)
    assert np.abs(np.hypot(*(outline - 29.5).T) - 20.3).max() < 0.08


def test_a_region_inside_the_hole_of_another_is_outlined():
    distance = disc(0, 100)
    assert len(regions.outlines((distance < 15) | (np.abs(distance - 40) < 3))) == 2


def test_the_largest_inscribed_circle_is_the_distance_transforms():
    mask = np.zeros((200, 300), np.uint8)
    cv2.circle(mask, (200, 90), 50, 1, -1)
    mask[70:110, 20:200] = 1
    circle = _palms.inscribed_circles(regions.outlines(mask)[0], 3, 0.2)[0]
    _, depth, _, place = cv2.minMaxLoc(cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE))
    assert circle == pytest.approx([*place, depth], abs=3)


@pytest.mark.parametrize(("x", "area"), [(5, 10 * 20), (38, 15 * 20)])
def test_a_cut_keeps_only_the_piece_around_the_point(x, area):
    piece = _outline.cut(U, 0, -1, -20, x, 5)
    assert regions.area(piece) == pytest.approx(area)
    assert piece[0] == pytest.approx([5 if x == 5 else 37.5, 20])


def test_a_cut_bridges_each_prong_that_it_takes_off():
    assert regions.area(_outline.cut(U, 0, 1, 20, 20, 35)) == pytest.approx(45 * 20 - 20 * 10)
    assert len(_outline.cut(U, 0, 1, 50, 20, 35)) == 0


def test_filling_takes_the_pixels_whose_centres_are_inside():
    polygon = U @ [[0.8, 0.6], [-0.6, 0.8]] + (15.3, -4.2)
    inside = [[cv2.pointPolygonTest(np.float32(polygon), (x, y), False) > 0 for x in range(40)] for y in range(45)]
    assert np.array_equal(_outline.fill(polygon, 45, 40), inside)


def test_a_view_turns_and_scales_with_its_palm():
    (outline,) = regions.outlines(_outline.fill(3 * U + 5, 140, 150))
    palm, change = np.array([[60 + 100j, -25j]]), 3.7 * np.exp(0.9j)
    before = _palms.views(outline, palm.view(float))
    after = _palms.views((outline.view(complex) * change).view(float), (palm * change).view(float))
    assert after == pytest.approx(before, abs=1e-3)
    cover = before[0, : np.prod(_palms.COVER_SHAPE)]
    assert (cover.min(), cover.max()) == pytest.approx((0, 1), abs=1e-3)
