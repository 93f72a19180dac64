"""Each script in training/ runs on a few samples. Renders stand in for the photos, and spore for MediaPipe."""

import importlib
import re
from pathlib import Path
from types import SimpleNamespace as Fields

import cv2
import numpy as np
import pytest

import spore
from spore.hand.anatomy import BONES, skeleton
from spore.hand.datasets import training_scenes
from spore.hand.finding import find_hands
from spore.hand.finding.palms import INPUTS
from spore.hand.joint_examples import joint_scenes
from spore.hand.joints import JointEstimator
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

TRAINING = Path(__file__).parents[1] / "training"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(TRAINING)
    return importlib.import_module


def as_mediapipe(rgb):
    hands = [hand.sighting for hand in find_hands(rgb[..., ::-1])]
    points = [np.column_stack([hand.landmarks, -hand.points[:, 2] * hand.crop.side]) / len(rgb) for hand in hands]
    return Fields(
        multi_hand_landmarks=[Fields(landmark=[Fields(x=x, y=y, z=z) for x, y, z in own]) for own in points],
        multi_handedness=[
            Fields(classification=[Fields(label="Right" if hand.left > 0 else "Left")]) for hand in hands
        ],
    )


def as_scan(scanned_hand):
    """Specks of skin round our own skeleton, in the scan's axes and with its bones' names."""
    rng, joints = np.random.default_rng(0), skeleton(Scenes.of().joints)[0]
    bones = np.array([bone for bone in BONES if bone[1] - bone[0] == 1 or bone[0] == 0]).repeat(300, axis=0)
    normals = rng.normal(size=(len(bones), 3))
    points = joints[bones[:, 0]] + rng.random((len(bones), 1)) * np.diff(joints[bones], axis=1)[:, 0] + 4 * normals
    names = {4 * digit + joint: f"finger{5 - digit}joint{joint}" for digit in range(5) for joint in (1, 2, 3)}
    weights = {name: 1.0 * (bones[:, 0] == start) for start, name in names.items()}
    weights |= {"carpals": np.zeros(len(bones)), "metacarpals": 1.0 * (bones[:, 0] == 0)}
    points, joints = (
        own / scanned_hand._MILLIMETRES @ scanned_hand._TO_OWN + scanned_hand._WRIST for own in (points, joints)
    )
    triangles, roots = np.arange(len(bones)).reshape(-1, 3), {name: joints[start] for start, name in names.items()}
    return scanned_hand.Mesh(points, normals, np.full(points.shape, 150), triangles, weights, roots)


def test_the_networks_and_their_forest(script, tmp_path, monkeypatch):
    torch = pytest.importorskip("torch", reason="the `train` extra is not installed")
    sources, clones, work = script("sources"), tmp_path / "clones", tmp_path / "work"
    photos = iter(render_photos(training_scenes(48, 1, poses=["open", "v"], max_angle=30), (200, 200)))
    for source in [*sources.HANDS.values(), sources.FACES, sources.SCENES, sources.SCANNED_HAND]:
        for number in range(6 if source in sources.HANDS.values() else 1):
            name = source.pattern.replace("*/", "peace/").replace("*", str(number))
            (path := source.folder(clones) / name).parent.mkdir(parents=True, exist_ok=True)
            photo = next(photos) if source in sources.HANDS.values() else np.full((512, 512, 3), 90, np.uint8)
            path.write_bytes(cv2.imencode(".png", photo)[1])
    monkeypatch.setattr("scanned_hand.read_mesh", lambda _: as_scan(script("scanned_hand")))
    monkeypatch.setattr("augmentation.is_held_out", lambda groups: groups % 2 == 0)
    torch.set_num_threads(1)

    for name in "probes", "renders":
        script("render_hands").render(clones, work / name, 16, seed=0, scanned_share=0.2)
    script("label_photos").read_photos(clones, work, lambda _: Fields(process=as_mediapipe))
    script("label_photos").read_probes(clones, work, Fields(process=as_mediapipe))
    script("cut_photos").main(clones, work, lifter_steps=20, n_backgrounds=20)
    for name in "detector", "reader":
        for steps in 1, 2:  # the second run resumes
            script("train_networks").main(name, clones, work, steps, pretrained=False, batch_size=4)
        assert torch.load(work / f"{name}.pt")["step"] == 2
        script("export_networks").export(name, clones, work, tmp_path, n_pictures=2)
    script("train_forest").main(work, tmp_path / "hands.spore", n=80)
    script("find_mistakes").main(clones, work)

    assert (work / "mistakes.npy").exists()
    for name in "detector.onnx", "reader-1.onnx":  # the same graphs as the shipped ones, with other weights
        shipped = Path(spore.__file__).with_name("data") / name
        assert (tmp_path / name).stat().st_size == pytest.approx(shipped.stat().st_size, rel=0.01)
    (hand,) = spore.load(tmp_path / "hands.spore").estimate(render_photos(Scenes.of())[0], order="bgr")
    assert abs(hand.azimuth) < 30


def test_the_finder_for_masks(script):
    shapes = [*script("finder_shapes").hands(20, seed=0), *script("finder_shapes").other_shapes(20, seed=0)]
    layers = script("train_finder").train(shapes, steps=3)
    assert layers[0].shape[0] == INPUTS and all(np.isfinite(layer).all() for layer in layers)


def test_the_orientation_model_for_masks(script):
    recipe = script("train_orientation").train_projection(240)
    recipe.fit_forest(*script("train_orientation").forest_examples(30, 3))
    assert recipe.read_largest(render_masks(Scenes.of())[0]).density.sum() == pytest.approx(1)


def test_the_joint_model_for_masks(script):
    model = JointEstimator(2, hidden=(16,), epochs=1).fit(joint_scenes(600))
    script("train_joints").shorten(model)
    assert all((layer == layer.astype(np.float16)).all() for layer in model.guess_.layers_)


def test_the_skin_histograms(script):
    counts = script("skin_histograms").count(np.array([(0, 8, 255), (7, 15, 248)]))
    assert counts[0, 1, 31] == counts.sum() == 2


def test_the_manifest_names_every_shipped_file_and_every_source(script):
    manifest = (TRAINING / "README.md").read_text(encoding="utf-8")
    sources = script("sources")
    wanted = [path.name for path in Path(spore.__file__).with_name("data").iterdir()]
    wanted += [
        source.commit for source in (*sources.HANDS.values(), sources.FACES, sources.SCENES, sources.SCANNED_HAND)
    ]
    assert not set(wanted) - set(re.findall(r"[\w.-]+", manifest))
