"""Each way in works as a program's first act. Within the suite, an earlier test's imports would hide a missing one."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import spore
from spore.hand.images import write_image
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.shading import render_photos

MODELS = Path(__file__).parents[1] / "models"
PROGRAMS = {
    "estimate": "spore.estimate('photo.png', joints=True)[0].pose",
    "a mask's joints": "spore.estimate('mask.png', joints=True)[0].pose",
    "a mask's side": "spore.estimate('mask.png', hand='right')[0].pose",
    "track": "next(spore.track(['mask.png'], joints=True)).hands[0].pose",
    "pretrained": "next(spore.HandEstimator.pretrained().predict_hands(['photo.png'])).pose",
    "load": "spore.load('mine.spore').estimate('photo.png')[0].pose",
    "own joints": f"spore.estimate('mask.png', joints=spore.load({str(MODELS / 'joints/default.spore')!r}))[0].pose",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, scenes = tmp_path_factory.mktemp("new"), Scenes.of(["open", "v"] * 2)
    photos = render_photos(scenes)
    write_image(folder / "photo.png", photos[0])
    write_image(folder / "mask.png", render_masks(scenes)[0])
    spore.HandEstimator().fit(photos, np.zeros((4, 2)), scenes.poses, order="bgr").save(folder / "mine.spore")
    return folder


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_new_process_reads_an_open_hand(name, folder):
    program = f"import spore; print({PROGRAMS[name]})"
    assert subprocess.check_output([sys.executable, "-c", program], cwd=folder, text=True).strip() == "open"
