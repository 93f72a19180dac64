"""The shipped model against masks of known orientation, and its symmetries."""

import cv2
import numpy as np
import pytest

import spore
from spore import HandEstimator, metrics
from spore.hand.datasets import training_scenes
from spore.hand.geometry import Lens
from spore.hand.recipes.turning import angles_in, upright_axes
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes

MODEL = HandEstimator.pretrained()


@pytest.fixture(scope="module")
def palms():
    scenes = training_scenes(150, seed=901, poses=["open"], max_angle=50).replace(back=False)
    masks = render_masks(scenes)
    return scenes, masks, list(MODEL.predict_hands(masks))


def angles_of(hands):
    return np.array([(hand.azimuth, hand.elevation) for hand in hands])


def test_open_palms_of_new_people_at_any_roll(palms):
    scenes, _, hands = palms
    assert metrics.cmae(scenes.angles, angles_of(hands)) < 0.45 * metrics.constant_cmae(scenes.angles)
    assert np.mean([hand.thumb == "right" for hand in hands] == scenes.thumb_right) > 0.97
    assert np.mean([hand.pose == "open" and hand.reliable for hand in hands]) > 0.8
    assert np.median(np.abs(([hand.roll for hand in hands] - scenes.roll + 180) % 360 - 180)) < 5


def test_the_posterior_holds_the_truth_and_its_spread_foretells_the_error(palms):
    scenes, _, hands = palms
    regions = MODEL.grid_.credible_region(np.array([hand.posterior for hand in hands]), 0.9).reshape(len(hands), -1)
    assert regions[np.arange(len(hands)), MODEL.grid_.cell_of(scenes.angles)].mean() > 0.85
    errors = np.abs(angles_of(hands) - scenes.angles).mean(axis=1)
    surer, less_sure = np.split(errors[np.argsort([hand.spread for hand in hands])], 2)
    assert surer.mean() < 0.85 * less_sure.mean()


def test_mirroring_or_turning_the_image_mirrors_or_turns_the_answer(palms):
    masks, angles = palms[1][:40], angles_of(palms[2][:40])
    assert np.median(np.abs(MODEL.predict(masks[:, :, ::-1]) - angles * [-1, 1])) < 0.5
    turned = MODEL.predict(np.rot90(masks, axes=(1, 2)))
    assert np.median(np.abs(angles_in(upright_axes((-1, 0)), turned) - angles)) < 1


def test_a_hands_size_in_pixels_hardly_matters(palms):
    large = [cv2.resize(mask * np.uint8(255), None, fx=8, fy=8) > 127 for mask in palms[1][:20]]
    assert np.median(np.abs(MODEL.predict(large) - angles_of(palms[2][:20]))) < 2


def test_fov_gives_angles_against_the_cameras_axis(palms):
    ahead = palms[0][:30].replace(position=(0, 0, -500), fov=90, roughness=0)
    sight = Lens.of((720, 960), 90).sight(760 + 200j)
    aside = ahead.replace(position=-500 * sight[:, 2], rotation=sight @ ahead.rotation)
    masks = render_masks(aside, (960, 720))
    corrected, uncorrected = (metrics.cmae(aside.angles, MODEL.predict(masks, fov=fov)) for fov in (90, None))
    assert corrected < 0.45 * uncorrected


def test_a_distant_back_keeps_a_share_of_the_posterior_and_is_usually_the_alternative():
    scenes = Scenes.of(
        "open", [(35, 25), (-35, 25), (30, -30), (-30, -30)], back=True, position=(0, 0, -1500), fov=12, hinge=0
    )
    named = 0
    for hand, truth in zip(MODEL.predict_hands(render_masks(scenes)), scenes.angles, strict=True):
        assert hand.posterior.ravel()[hand.grid.points @ truth > 0].sum() > 0.06  # a tenth of its training were backs
        named += bool(hand.alternative and np.abs(angles_of([hand.alternative]) - truth).mean() < 20)
    assert named >= 3


def test_edge_on_and_cut_off_hands_are_not_reliable():
    edge_on = render_masks(Scenes.of("open", [(85, 0), (-85, 0), (80, 10), (0, 80), (0, -80)]))
    cut_off = render_masks(Scenes.of("open"))[0][45:]
    hands = [hand for mask in edge_on for hand in spore.estimate(mask)]
    assert len(hands) >= 3 and not any(hand.reliable for hand in hands)
    assert [hand.reliable for hand in spore.estimate(cut_off)] == [False]


def test_two_hands_come_largest_first_with_their_boxes():
    small, large = (render_masks(Scenes.of(pose), (side, side))[0] for pose, side in (("v", 120), ("open", 200)))
    hands = spore.estimate(np.hstack([np.pad(small, ((0, 80), (0, 0))), large]))
    assert [hand.pose for hand in hands] == ["open", "v"]
    assert hands[0].box[0] > 120 > hands[1].box[0] + hands[1].box[2]
    assert hands[0].mask.shape == hands[0].box[:1:-1]


@pytest.mark.parametrize("back", [False, True])
def test_knowing_the_hand_settles_palm_or_back(back):
    scenes = Scenes.of("open", [(35, 25), (-35, 25), (30, -30), (-30, -30)], back=back, position=(0, 0, -1500), fov=12)
    hands = [spore.estimate(mask, hand="right")[0] for mask in render_masks(scenes)]
    assert {(hand.handedness, hand.back) for hand in hands} == {("right", back)}
    assert metrics.cmae(scenes.angles, angles_of(hands)) < 12


def test_changing_one_pretrained_model_leaves_the_next_alone():
    HandEstimator.pretrained().set_params(verbose=1)
    assert HandEstimator.pretrained().verbose == 0
