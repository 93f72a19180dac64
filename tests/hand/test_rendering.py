"""The renderer, the conventions of its scenes, and the data sets made of them."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from spore.hand import datasets
from spore.hand.anatomy import plane_axes, skeleton
from spore.hand.evaluation import mask_iou
from spore.hand.images import read_image
from spore.hand.labels import read_labels
from spore.hand.rendering import iterate_masks, render_depth, render_masks
from spore.hand.rendering.flesh import CONES, flesh
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

PLANE = [0, 5, 9, 13, 17]


@pytest.mark.parametrize(
    ("angles", "roll", "axis", "degrees"),
    [((30, 0), 0, "y", 30), ((0, 30), 0, "x", -30), ((0, 0), 30, "z", 30)],
)
def test_angles_are_known_rotations(angles, roll, axis, degrees):
    frontal, turned = (
        scene.landmarks_3d()[0] - scene.position for scene in (Scenes.of(), Scenes.of("open", angles, roll))
    )
    np.testing.assert_allclose(turned, Rotation.from_euler(axis, degrees, degrees=True).apply(frontal), atol=1e-9)


def test_labels_are_those_of_the_plane_through_wrist_and_knuckles():
    scenes = datasets.training_scenes(200)
    points = scenes.landmarks_3d()[:, PLANE]
    normals = np.linalg.svd(points - points.mean(axis=1, keepdims=True))[2][:, 2]
    x, y, z = (normals * np.sign(normals[:, 2:])).T
    np.testing.assert_allclose(np.degrees([np.arctan2(x, z), np.arcsin(y)]).T, scenes.angles, atol=1)


def test_a_positive_azimuth_pushes_the_right_side_away_and_a_positive_elevation_the_top():
    right, top = render_depth(Scenes.of("flat", [(35, 0), (0, 35)]))
    assert right[80, 90] > right[80, 70] + 8
    assert top[60, 80] > top[90, 80] + 20


def test_a_positive_roll_points_the_fingers_left():
    rows, columns = np.nonzero(render_masks(Scenes.of("point", roll=90))[0])
    assert 80 - columns.min() > 1.5 * max(columns.max() - 80, 80 - rows.min())


@pytest.mark.parametrize(("left", "back", "right"), [(0, 0, True), (1, 0, False), (0, 1, False), (1, 1, True)])
def test_the_thumb_is_where_it_is_on_a_real_hand(left, back, right):
    scene = Scenes.of("thumb_up", left=bool(left), back=bool(back))
    landmarks = scene.landmarks_3d()[0]
    assert (landmarks[4, 0] > 0) == scene.thumb_right[0] == right
    assert (landmarks[10, 2] < landmarks[9, 2]) == back


@pytest.mark.parametrize("left", [False, True])
def test_viewpoints_face_the_palm_the_thumb_the_back_and_the_fingertips(left):
    scenes = Scenes.of(["open"] * 4, left=left).viewed_from(np.array([(0, 0), (90, 0), (180, 0), (0, 90)]))
    np.testing.assert_allclose(
        (scenes.axes @ plane_axes(scenes.skeleton))[:, 2], [(0, 0, 1), (1, 0, 0), (0, 0, -1), (0, 1, 0)], atol=1e-9
    )
    np.testing.assert_allclose(np.linalg.det(scenes.axes), -1 if left else 1)


def test_a_silhouette_is_what_rays_through_the_pixels_hit():
    scene = Scenes.of("v", (25, -30), 40, forearm=np.inf)
    centres, radii = flesh(skeleton(scene.joints), scene.joints, scene.people)
    spheres = np.column_stack([scene.place(centres)[0], radii[0]])
    swept = np.linspace(spheres[CONES[:, 0]], spheres[CONES[:, 1]], 16).reshape(-1, 4)
    y, x = (np.mgrid[:64, :64] - 31.5) / 32 * np.tan(np.radians(scene.fov[0]) / 2)
    rays = np.dstack([x, -y, -np.ones_like(x)])
    along = rays @ swept[:, :3].T / np.linalg.norm(rays, axis=2, keepdims=True)
    hit = ((swept[:, :3] ** 2).sum(axis=1) - along**2 < swept[:, 3] ** 2).any(axis=2)
    assert mask_iou(render_masks(scene, (64, 64))[0], hit) > 0.98


def test_the_average_hand_has_an_adults_size():
    # From far away, and a pixel a millimetre.
    scene = Scenes.of("flat_thumb_out", position=(0, 0, -1e5), fov=np.degrees(2 * np.arctan(150 / 1e5)), forearm=0)
    mask, landmarks = render_masks(scene, (300, 300))[0], scene.landmarks((300, 300))[0]
    assert 178 < landmarks[0, 1] - np.flatnonzero(mask.any(axis=1))[0] < 192
    assert 80 < mask[round(landmarks[13, 1]), : round(landmarks[5, 0]) + 20].sum() < 90
    assert 56 < mask[round(landmarks[0, 1])].sum() < 68


def test_landmarks_lie_on_the_hand_and_a_sleeve_hides_only_the_arm():
    scenes = datasets.training_scenes(60).replace(roughness=0, forearm=20)
    points = scenes.landmarks((160, 160)).round().astype(int).clip(0, 159)
    bare = render_masks(scenes.replace(forearm=np.inf))
    for mask, whole, (x, y) in zip(render_masks(scenes), bare, points.swapaxes(1, 2), strict=True):
        assert cv2.dilate(mask.view(np.uint8), None, iterations=2)[y, x].all()
        assert not (mask & ~whole).any()
    assert bare.sum() > 1.2 * render_masks(scenes).sum()


def test_a_scene_renders_the_same_alone_in_a_batch_and_streamed():
    scenes = datasets.training_scenes(300)
    masks = render_masks(scenes, (48, 40))
    np.testing.assert_array_equal(masks, list(iterate_masks(scenes, (48, 40))))
    np.testing.assert_array_equal(masks[280], render_masks(scenes[280], (48, 40))[0])


def test_roughness_moves_only_the_edge():
    exact, rough = render_masks(Scenes.of(["open"] * 2, roughness=[0, 1]))
    assert 0.85 < mask_iou(exact, rough) < 0.995


def test_depth_and_photo_cover_the_silhouette():
    scene = Scenes.of("ok", (-30, 10), forearm=np.inf)
    mask, depth = render_masks(scene)[0], render_depth(scene)[0]
    np.testing.assert_array_equal(depth > 0, mask)
    assert 400 < depth[mask].min() < np.median(depth[mask]) < 520
    photo = render_photos(scene)[0].astype(int)
    assert mask_iou(photo[..., 2] > photo[..., 0], mask) > 0.9


@pytest.mark.parametrize("position", [(1e7, 0, -500), (0, 0, 300), (np.nan, 0, -500)])
def test_a_hand_out_of_view_is_no_crash(position):
    assert render_masks(Scenes.of(position=position), (20, 10)).shape == (1, 10, 20)


def test_an_impossible_size_is_refused():
    with pytest.raises(ValueError, match="from 1 to 8192"):
        render_masks(Scenes.of(), (100_000, 100_000))


@pytest.mark.parametrize(
    ("make", "n", "people", "poses"),
    [(datasets.paper_single_pose, 9414, 22, 1), (datasets.paper_four_poses, 8675, 10, 4)],
)
def test_the_paper_sets_have_the_papers_shape(make, n, people, poses):
    scenes = make()
    assert (len(scenes), len(np.unique(scenes.people, axis=0)), len(set(scenes.poses))) == (n, people, poses)
    assert 44 < np.hypot(*scenes.angles.T).max() <= 45


def test_the_out_of_range_set_is_out_of_range():
    seen, unseen = datasets.training_scenes(5000), datasets.out_of_range_scenes(200)
    assert ((unseen.people < seen.people.min(axis=0)) | (unseen.people > seen.people.max(axis=0))).any(axis=1).all()
    distance = unseen.position[:, 2]
    assert ((distance < seen.position[:, 2].min()) | (distance > seen.position[:, 2].max())).all()


def test_the_clip_turns_smoothly():
    frames, angles = zip(*datasets.turning_clip(4, (96, 64)), strict=True)
    assert frames[0].shape == (64, 96, 3)
    assert 0 < np.abs(np.diff(angles, axis=0)).max() < 2.5
    assert 0 < cv2.absdiff(frames[0], frames[1]).mean() < 3


def test_a_written_set_reads_back_and_is_not_overwritten(tmp_path):
    scenes = datasets.training_scenes(5, n_people=2)
    labels = read_labels(datasets.write_dataset(tmp_path / "set", scenes))
    np.testing.assert_allclose(labels.angles, scenes.angles, atol=0.006)
    assert labels.poses.tolist() == scenes.poses.tolist()
    np.testing.assert_array_equal(read_image(labels.images[3]), render_masks(scenes[3])[0])
    with pytest.raises(FileExistsError, match=r"labels\.csv"):
        datasets.write_dataset(tmp_path / "set", scenes)
