"""The commands other than `estimate`, run as a user would run them."""

import itertools
import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from spore import ForestRegressor, load
from spore.cli import COMMANDS
from spore.hand.datasets import paper_single_pose, training_scenes, write_dataset
from spore.hand.images import read_image, write_image
from spore.hand.labels import Labels, read_labels, write_labels
from spore.hand.rendering import render_depth
from spore.hand.shading import render_photos


def test_help_lists_every_command_without_loading_numpy():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "spore", "--help"], capture_output=True, text=True)
    assert all(f"    {command} " in run.stdout for command in COMMANDS)
    assert "numpy" not in run.stderr


def test_the_demo_beats_a_constant_and_writes_a_picture(spore):
    code, out, _ = spore("demo")
    line = next(line for line in out.splitlines() if "CMAE" in line).split()
    assert code == 0
    assert float(line[2]) < float(line[-1].rstrip(")")) / 2
    assert read_image("spore-demo.png").ndim == 3


def test_render_writes_a_labels_file_that_its_seed_fixes(spore, refusal):
    for folder in "ab":
        assert spore("render", "-o", folder, "-n", 6, "--poses", "v,fist", "--max-angle", 20, "--size", 96).code == 0
    labels = read_labels("a/labels.csv")
    assert Path("a/labels.csv").read_text() == Path("b/labels.csv").read_text()
    assert set(labels.poses) == {"v", "fist"}
    assert np.hypot(*labels.angles.T).max() <= 20.01
    assert read_image(labels.images[5]).shape == (96, 96)
    assert "already exists" in refusal("render", "-o", "a")


def test_render_spreads_a_part_of_a_papers_set_over_its_people(spore, refusal):
    assert spore("render", "-o", "a", "--paper", "one-pose", "-n", 3).code == 0
    assert read_labels("a/labels.csv").angles == pytest.approx(paper_single_pose().angles[[0, 4706, -1]], abs=0.006)
    assert "is fixed" in refusal("render", "-o", "b", "--paper", "one-pose", "--seed", 0)


def test_evaluate_counts_a_missed_hand_as_zero_angles_and_a_wrong_pose(spore, paper_model, test_csv):
    labels = read_labels(test_csv)
    labels.images[0] = Path("empty.png")
    write_image("empty.png", np.zeros((50, 50), bool))
    write_labels("labels.csv", labels)
    hands = list(load(paper_model).predict_hands(labels.images[1:]))
    errors = np.abs([(0, 0)] + [(hand.azimuth, hand.elevation) for hand in hands] - labels.angles).mean(0)
    n_right = sum(hand.pose == pose for hand, pose in zip(hands, labels.poses[1:], strict=True))

    figures = json.loads(spore("evaluate", "labels.csv", "--model", paper_model, "--json", "--plots", "plots").out)
    assert (figures["samples"], figures["found"]) == (len(hands) + 1, len(hands))
    assert [figures["azimuth_mae"], figures["elevation_mae"]] == pytest.approx(errors)
    assert figures["cmae"] == pytest.approx(errors.mean())
    assert figures["cmae"] < figures["constant_cmae"]
    assert figures["pose_accuracy"] == n_right / (len(hands) + 1)
    own = figures["poses"][labels.poses[0]]
    assert own["samples"] == np.sum(labels.poses == labels.poses[0]) and own["accuracy"] < 1
    assert len(list(Path("plots").glob("*.png"))) == 4


def test_a_model_of_poses_alone_keeps_the_shipped_angles(spore, refusal, train_csv, test_csv):
    labels = read_labels(train_csv)
    write_labels("poses.csv", Labels(labels.images, poses=labels.poses))
    write_labels("angles.csv", Labels(labels.images[:3], labels.angles[:3]))
    trained = spore("train", "poses.csv", "-o", "models/m.spore", "--recipe", "paper", "-j", 1)
    assert "by single rows" in trained.out
    figures = json.loads(spore("evaluate", test_csv, "--model", "models/m.spore", "--json").out)
    assert figures["cmae"] == json.loads(spore("evaluate", test_csv, "--json").out)["cmae"]
    assert figures["pose_accuracy"] > 0.7
    assert spore("train", "angles.csv", "-o", "angles.spore", "--recipe", "paper", "-j", 1).code == 0
    assert "has no angles" in refusal("evaluate", "poses.csv", "--model", "angles.spore")


def test_train_refuses_to_overwrite_its_labels(refusal, train_csv):
    assert "is also an input" in refusal("train", train_csv, "-o", train_csv)
    assert "is a folder" in refusal("train", train_csv, "-o", ".")
    assert "gone.csv: no such file" in refusal("train", "gone.csv", "-o", "m.spore")


def test_compare_scores_spore_as_evaluate_does(spore, paper_model, train_csv, test_csv):
    rows = [
        [cell.strip() for cell in line.split("|")] for line in spore("compare", train_csv, test_csv).out.splitlines()
    ]
    errors = {row[1]: row[rows[0].index("CMAE")] for row in rows[2:]}
    figures = json.loads(spore("evaluate", test_csv, "--model", paper_model, "--json").out)
    assert len(errors) == 12
    assert float(errors["default recipe"]) < float(errors["SPORE"])
    assert float(errors["SPORE"]) == pytest.approx(figures["cmae"], rel=0.25)
    assert float(errors["best constant"]) == pytest.approx(figures["constant_cmae"], abs=0.006)


def test_compare_takes_one_folder_and_says_when_a_method_is_no_better_than_a_constant(spore, train_csv):
    image = read_labels(train_csv).images[0]
    for pose, number in itertools.product("ab", range(6)):
        Path("same", pose).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, f"same/{pose}/{number}.png")
    code, out, err = spore("compare", "same")
    assert code == 0 and "| default recipe" in out
    assert "default recipe does not beat the constant guess on poses" in err


def test_train_draws_what_it_learned_from_and_info_says_it(spore, refusal):
    scenes = training_scenes(12, seed=5, poses=["v", "fist"], max_angle=20)
    labels = read_labels(write_dataset("set", scenes, photos=True))
    write_image(labels.images[3], render_photos(scenes[3].replace(position=(9000, 0, -500)))[0])
    write_labels("poses.csv", Labels(labels.images, poses=labels.poses))
    code, out, err = spore("train", "poses.csv", "-o", "m.spore", "--sheet", "sheet.png")
    assert code == 0 and "left out 1 image with no hand" in err
    assert "  fist " in out and "  v    " in out
    assert read_image("sheet.png").shape == (3 * 130, 5 * 114, 3)
    info = spore("info", "m.spore").out
    assert "the photos of 11 hands" in info and "out-of-bag poses" in info
    assert "is also an input" in refusal("train", "poses.csv", "-o", "m.spore", "--sheet", labels.images[0])


def test_info_describes_any_model_but_only_a_hand_model_can_estimate(spore, refusal, paper_model):
    ForestRegressor(3, max_depth=1, bootstrap=False).fit([[0], [1]], [0, 1]).save("table.spore")
    assert "3 trees, 6 leaves, depth 1" in spore("info", "table.spore").out
    assert "100 trees" in spore("info", paper_model).out
    assert "holds a ForestRegressor" in refusal("estimate", "photo.jpg", "--model", "table.spore")


@pytest.fixture
def depth_scenes(tmp_path):
    scenes = paper_single_pose()[:3].replace(position=(0, 0, -600), fov=30)
    for name in ("depth", "colour"):
        (tmp_path / name).mkdir()
    for number, depth in zip((1, 2, 10), render_depth(scenes, (160, 160)), strict=True):
        cv2.imwrite(tmp_path / f"depth/d{number}.png", depth.round().astype(np.uint16))
        cv2.imwrite(tmp_path / f"colour/c{number:03}.jpg", np.zeros((320, 320, 3), np.uint8))
    return scenes


def test_label_recovers_rendered_hands_and_names_the_frame_that_fails(spore, depth_scenes):
    cv2.imwrite("depth/d11.png", np.zeros((160, 160), np.uint16))
    code, _, err = spore("label", "depth", "-o", "out", "--focal", 80 / np.tan(np.radians(15)), "--pose", "open")
    labels = read_labels("out/labels.csv")
    assert code == 2
    assert "d11.png: no hand" in err
    assert np.abs(labels.angles - depth_scenes.angles).mean() < 8  # skin is not the plane of the knuckles
    assert [path.name for path in labels.images] == ["d1.png", "d2.png", "d10.png"]
    assert read_image(labels.images[0]).dtype == bool


def test_label_names_registered_colour_frames(spore, refusal, depth_scenes):
    assert spore("label", "depth", "--colour", "colour", "-o", "out").code == 0
    assert [path.name for path in read_labels("out/labels.csv").images] == ["c001.jpg", "c002.jpg", "c010.jpg"]
    assert "3 depth frames, but 1 colour" in refusal("label", "depth", "--colour", "colour/c001.jpg", "-o", "other")


def test_render_never_replaces_a_users_image(refusal):
    Path("mine/images").mkdir(parents=True)
    Path("mine/images/000002.png").write_text("precious")
    assert "000002.png: already exists" in refusal("render", "-o", "mine", "-n", 5)
    assert [path.read_text() for path in Path("mine/images").iterdir()] == ["precious"]


def test_a_folder_for_each_pose_serves_as_labels(spore, refusal, train_csv):
    labels = read_labels(train_csv)
    for image, pose in zip(labels.images[::2], labels.poses[::2], strict=True):
        Path("my photos", pose).mkdir(parents=True, exist_ok=True)
        shutil.copy(image, Path("my photos", pose))
    assert spore("train", "my photos", "-o", "mine.spore", "--recipe", "paper").code == 0
    assert json.loads(spore("evaluate", train_csv.parent, "-m", "mine.spore", "--json").out)["pose_accuracy"] > 0.8
    shutil.copy(labels.images[0], "my photos")
    assert "one for each pose" in refusal("train", "my photos", "-o", "mine.spore")


def test_a_phones_heic_photo_in_a_folder_is_read(spore, train_csv):
    shutil.copy(read_labels(train_csv).images[0], "a.jfif")
    pillow_heif.from_pillow(Image.open("a.jfif").convert("RGB")).save("b.HEIC", enc_params={"preset": "ultrafast"})
    code, out, _ = spore("estimate", ".")
    assert code == 0 and "a.jfif" in out and "b.HEIC" in out
