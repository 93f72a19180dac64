"""Skin in photos, against the masks of renders and of real photos."""

import csv
from itertools import product

import cv2
import numpy as np
import pytest

from spore.hand import skin_mask
from spore.hand.evaluation import mask_iou
from spore.hand.images import read_image, read_mask
from spore.hand.io.tables import read_table
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos
from spore.hand.skin import calibrate, histogram_skin
from spore.hand.skin.colours import from_histograms

SCENE = Scenes.of("open", (10, -5), 20, forearm=np.inf, fov=45)
MASK = render_masks(SCENE, (320, 240))[0]
TONES = {"light": (175, 192, 235), "medium": (100, 135, 190), "dark": (48, 62, 98)}
WALLS = {"grey": (150, 150, 150), "yellow": (80, 175, 205), "wood": (35, 85, 140), "black": (16, 15, 15)}
LIGHTS = {"white": (1, 1, 1), "warm": (0.72, 0.88, 1), "cold": (1, 0.9, 0.76), "dim": (0.3, 0.3, 0.3)}
PALM = (150, 115, 20, 20)


def photograph(tone, wall, light=(1, 1, 1)):
    shading = render_photos(SCENE, (320, 240))[0].astype(float)
    shading /= np.median(shading[MASK], axis=0)
    photo = np.where(MASK[..., None], shading * tone, wall) * light
    return (photo + np.random.default_rng(0).normal(0, 1.5, photo.shape)).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(("tone", "wall", "light"), list(product(TONES, WALLS, LIGHTS)))
def test_skin_is_found_across_tones_walls_and_lights(tone, wall, light):
    assert mask_iou(skin_mask(photograph(TONES[tone], WALLS[wall], LIGHTS[light]), "bgr"), MASK) > 0.9


def test_a_box_chooses_whose_skin_is_found():
    photo = np.hstack([photograph(TONES["light"], WALLS["grey"]), photograph(TONES["dark"], WALLS["grey"])])
    assert mask_iou(skin_mask(photo, "bgr", box=PALM), np.hstack([MASK, MASK & False])) > 0.9


@pytest.mark.parametrize("scale", [0.33, 12.5])
def test_size_hardly_changes_the_skin(scale):
    photo = cv2.resize(photograph(TONES["medium"], WALLS["grey"]), None, fx=scale, fy=scale)
    assert mask_iou(cv2.resize(np.uint8(skin_mask(photo, "bgr")), (320, 240)) > 0, MASK) > 0.87


def test_a_map_of_a_box_lies_over_the_same_pixels_of_the_photo():
    photo = np.full((900, 1200, 3), WALLS["grey"], np.uint8)
    cv2.circle(photo, (701, 433), 120, TONES["medium"], -1)
    skin_map = calibrate(photo, (680, 410, 40, 40)).segment(photo, (503, 251, 411, 377), size=90)
    assert max(skin_map.mask.shape) == 90
    np.testing.assert_allclose(
        (np.argwhere(skin_map.mask)[:, ::-1].mean(axis=0) + 0.5) * skin_map.step - 0.5 + skin_map.origin,
        (701, 433),
        atol=1,
    )


@pytest.mark.parametrize("wall", WALLS)
def test_a_bare_wall_has_no_skin(wall):
    noise = np.random.default_rng(0).normal(0, 2, (240, 320, 3))
    assert skin_mask(np.add(WALLS[wall], noise).astype(np.uint8), "bgr").mean() < 0.01


@pytest.mark.parametrize("shape", [(1, 1), (1, 500), (3, 3), (500_000, 1), (70, 9000)])
def test_slivers_of_photos_give_a_mask_of_their_shape(shape):
    photo = np.random.default_rng(0).integers(1, 256, (*shape, 3), np.uint8)
    assert skin_mask(photo, "bgr").shape == skin_mask(photo, "bgr", box=(0, 0, 2, 2)).shape == shape


@pytest.mark.parametrize("box", [PALM, (160, 125, 1, 1)])
def test_calibration_finds_a_blue_glove_and_serves_another_photo(box):
    photo = photograph((200, 110, 50), WALLS["wood"])
    assert mask_iou(skin_mask(photo, "bgr", box=box), MASK) > 0.9
    assert mask_iou(calibrate(photo, box).segment(photo[::-1]).mask, MASK[::-1]) > 0.9


def test_a_box_outside_the_photo_is_refused():
    with pytest.raises(ValueError, match="covers nothing"):
        skin_mask(photograph(TONES["dark"], WALLS["grey"]), "bgr", box=(400, 0, 10, 10))


def test_two_hands_of_different_tones_are_both_skin():
    photo = np.hstack([photograph(TONES["light"], WALLS["grey"]), photograph(TONES["dark"], WALLS["grey"])])
    assert mask_iou(skin_mask(photo, "bgr"), np.hstack([MASK, MASK])) > 0.9


def test_jones_and_rehg_histograms_separate_colours_that_they_never_counted(real_data):
    pixels = np.load(real_data / "skin_pixels.npz")
    colours, is_skin = pixels["bgr"], pixels["is_skin"].astype(bool)
    # The set repeats many colours, so it is split by colour and not by row.
    codes = np.unique(colours @ [1, 1 << 8, 1 << 16], return_inverse=True)[1]
    is_new = (np.random.default_rng(0).random(codes.max() + 1) < 0.5)[codes]
    counts = (np.histogramdd(colours[~is_new & rows], 32, [(0, 256)] * 3)[0] for rows in (is_skin, ~is_skin))
    found = from_histograms(*counts).log_odds(colours[None])[0] > 127
    assert found[is_new & is_skin].mean() > 0.98
    assert found[is_new & ~is_skin].mean() < 0.085  # the rate that they report


def test_the_shipped_histograms_separate_the_pixels_of_another_data_set(real_data):
    table, counts = read_table(real_data / "hgr1" / "photos.csv"), np.zeros(4)
    for photo, truth in zip(table.paths("image")[::3], table.paths("skin")[::3], strict=True):
        found = histogram_skin().log_odds(read_image(photo)) > 127
        counts += np.bincount((2 * read_mask(truth) + found).ravel(), minlength=4)
    false_rate, true_rate = counts[1::2] / (counts[::2] + counts[1::2])
    assert true_rate > 0.75 and false_rate < 0.4  # fixed colours also take in much of the background


def test_real_skin_matches_its_authors_masks(real_data):
    with (real_data / "hgr1" / "photos.csv").open() as file:
        paths = [[real_data / "hgr1" / row[key] for key in ("image", "skin")] for row in csv.DictReader(file)]
    assert np.mean([mask_iou(skin_mask(photo), read_mask(truth)) for photo, truth in paths]) >= 0.88
