"""Depth frames give the mask and the plane that they were made from."""

import numpy as np
import pytest

from spore.hand.depth import label_depth
from spore.hand.geometry import normal_from_angles
from spore.hand.labels import read_labels

FOCAL, CENTRE = (500.0, 540.0), (300.0, 250.0)


def tilted_disc(angles, radius=40):
    """A disc 700 mm away and off the axis, before a wall, with dropouts and a few stray near readings."""
    rows, columns = np.mgrid[:480, :640]
    rays = np.dstack([(columns - CENTRE[0]) / FOCAL[0], (CENTRE[1] - rows) / FOCAL[1], -np.ones((480, 640))])
    normal = normal_from_angles(angles)
    disc = np.hypot(columns - 450, rows - 150) < radius
    depth = np.where(disc, 700 * (rays[150, 450] @ normal) / (rays @ normal), 1500)
    depth[:20], depth[400, :200:4] = 0, 400
    return depth, disc


@pytest.mark.parametrize("angles", [(0, 0), (25, -10), (-15, 30)])
@pytest.mark.parametrize("radius", [20, 40])
def test_a_tilted_disc_gives_its_mask_and_angles(angles, radius):
    depth, disc = tilted_disc(angles, radius)
    label = label_depth(depth.round().astype(np.uint16), FOCAL, CENTRE)
    assert np.array_equal(label.mask, disc)
    assert (label.azimuth, label.elevation) == pytest.approx(angles, abs=0.2)


def test_metres_need_a_scale():
    depth = np.where(tilted_disc((25, -10))[0] > 0, tilted_disc((25, -10))[0] / 1000, np.nan)
    assert label_depth(depth, FOCAL, CENTRE, scale=1000).azimuth == pytest.approx(25, abs=0.01)
    with pytest.raises(ValueError, match="metres"):
        label_depth(depth, FOCAL)


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (np.zeros((50, 50), np.uint16), "no hand"),
        (np.full((50, 50), 900, np.uint16), "no hand"),
        (np.full((50, 50), 200, np.uint8), "not a depth frame"),
    ],
)
def test_frames_without_a_hand_in_depth_are_refused(frame, message):
    with pytest.raises(ValueError, match=message):
        label_depth(frame, 500)


def test_kinect_frames_agree_with_their_reference_labels(real_data):
    reference = read_labels(real_data / "fingerspelling/depth.csv")
    labels = [label_depth(path, 575.8) for path in reference.images]
    assert np.abs([(label.azimuth, label.elevation) for label in labels] - reference.angles).max() < 1
