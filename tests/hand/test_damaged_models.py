"""A damaged hand model is refused when it is loaded, or else it works."""

import random
import runpy
from pathlib import Path

import pytest

import spore
from spore.hand.datasets import training_scenes
from spore.hand.rendering import render_masks

damage = runpy.run_path(str(Path(__file__).parents[1] / "forests" / "fuzzing.py"))["damage"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_a_damaged_model_is_refused_or_answers(recipe, tmp_path):
    scenes, path = training_scenes(12, poses=["open", "v"]), tmp_path / "model.spore"
    masks = render_masks(scenes)
    spore.HandEstimator(recipe, n_jobs=1).fit(masks, scenes.angles, scenes.poses).save(path)
    original, n_loaded = path.read_bytes(), 0
    for seed in range(60):
        path.write_bytes(damage(original, random.Random(seed)))
        try:
            model = spore.load(path)
        except ValueError as error:
            assert "model.spore" in str(error)
            continue
        n_loaded += 1
        assert spore.draw(masks[0], model.estimate(masks[0], fov=60)).shape == (*masks[0].shape, 3)
    assert 0 < n_loaded < 60
