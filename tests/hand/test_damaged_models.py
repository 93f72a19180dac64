"""A damaged hand model is refused when it is loaded, or else it works."""

import random
import runpy
from pathlib import Path

import pytest

import spore
from spore.hand.datasets import training_scenes
from spore.hand.rendering import render_masks
from spore.hand.shading import render_photos

damage = runpy.run_path(str(Path(__file__).parents[1] / "forests" / "fuzzing.py"))["damage"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("recipe", "render"), [("default", render_masks), ("default", render_photos), ("paper", render_masks)]
)
def test_a_damaged_model_is_refused_or_answers(recipe, render, tmp_path):
    scenes, path = training_scenes(12, poses=["open", "v"]), tmp_path / "model.spore"
    images = render(scenes)
    spore.HandEstimator(recipe, n_jobs=1).fit(images, scenes.angles, scenes.poses, order="bgr").save(path)
    original, n_loaded = path.read_bytes(), 0
    for seed in range(60):
        path.write_bytes(damage(original, random.Random(seed)))
        try:
            model = spore.load(path)
        except ValueError as error:
            assert "model.spore" in str(error)
            continue
        n_loaded += 1
        assert spore.draw(images[0], model.estimate(images[0], order="bgr", fov=60)).shape[:2] == images.shape[1:3]
    assert 0 < n_loaded < 60
