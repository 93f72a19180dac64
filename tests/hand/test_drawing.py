"""The overlay, and the window that shows it."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spore
from spore.forests import Grid
from spore.hand.datasets import turning_clip
from spore.hand.drawing import draw
from spore.hand.hand import Hand
from spore.hand.video import write_video
from spore.hand.window import Window

PHOTO = np.full((600, 600, 3), (60, 20, 0), np.uint8)
GRID = Grid((-60, -60), (60, 60), (31, 31))
HAND = Hand(
    azimuth=40.0,
    elevation=30.0,
    roll=0.0,
    pose="open",
    thumb="left",
    box=(200, 200, 200, 200),
    centre=(300.0, 300.0),
    handedness="left",
    back=False,
    doubt=None,
    pose_probabilities={"open": 1.0},
    posterior=GRID.gaussian(np.array([[40.0, 30.0]]), 8)[0],
    grid=GRID,
    mask=np.ones((200, 200), bool),
    outline=np.array([(200.0, 200), (400, 200), (400, 400), (200, 400)]),
)


def test_the_input_is_left_alone_and_its_order_is_kept():
    photo = PHOTO.copy()
    np.testing.assert_array_equal(draw(photo[..., ::-1], [HAND], "rgb"), draw(photo, [HAND])[..., ::-1])
    np.testing.assert_array_equal(draw(photo, []), PHOTO)


def test_the_arrow_and_the_posterior_point_right_and_up_for_positive_angles():
    picture = draw(PHOTO, [HAND])
    y, x = np.nonzero((picture[200:500] > 240).all(axis=2))
    assert x.min() >= 298 and x.max() > 400 and y.max() <= 102
    row, column = np.unravel_index(picture[503:589, 11:97].sum(axis=2).argmax(), (86, 86))
    assert row < 30 and column > 60


def test_a_mirror_turns_the_picture_and_its_arrow_but_not_the_label():
    plain, mirrored = draw(PHOTO, [HAND]), draw(PHOTO, [HAND], mirror=True)
    np.testing.assert_array_equal(mirrored[200:490], plain[200:490, ::-1])
    np.testing.assert_array_equal(mirrored[:175, 215:385], plain[:175, 215:385])


def test_landmarks_are_drawn_where_they_are():
    landmarks = np.column_stack([np.linspace(50, 550, 21), np.full(21, 470)])
    changed = (draw(PHOTO, [replace(HAND, landmarks=landmarks)]) != draw(PHOTO, [HAND])).any(axis=2)
    assert changed[470, 50:550].all()
    assert not changed[:460].any()


@pytest.mark.parametrize("side", [3, 40, 600])
def test_a_doubtful_hand_is_drawn_on_a_mask_of_any_size(side):
    outline = HAND.outline * side / 600
    hand = replace(HAND, outline=outline, doubt="cut off")
    assert draw(np.zeros((side, side), bool), [hand])[side // 3, side // 2].min() > 60


@pytest.fixture
def display(monkeypatch):
    pytest.importorskip("tkinter")
    if shutil.which("Xvfb") is None:
        pytest.skip("Xvfb is not installed")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "400x300x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        yield
        server.terminate()


# Tk ends its process when the display goes, so each window gets a process of its own.
WINDOW_CHECK = """
import numpy as np
from spore.hand.window import Window

with Window() as window:
    assert window.show(np.full((600, 1200, 3), (10, 20, 200), np.uint8))
    assert (window._image.width(), window._image.height(), window._image.get(5, 5)) == (360, 180, (200, 20, 10))
    window._root.focus_force()
    window._root.event_generate("<Escape>")
    assert not window.show(np.zeros((4, 4, 3), np.uint8))
"""
ROOT = Path(__file__).parents[2]


def run_python(*arguments):
    environment = os.environ | {"PYTHONPATH": str(Path(spore.__file__).parents[1])}
    subprocess.run([sys.executable, *arguments], env=environment, check=True, timeout=120)


def test_the_window_fits_the_screen_and_closes_on_escape(display):
    run_python("-c", WINDOW_CHECK)


def test_the_webcam_example_plays_a_video(display, tmp_path):
    with write_video(tmp_path / "clip.mp4") as write:
        for photo, _ in turning_clip(4, (320, 240)):
            write(photo)
    run_python(ROOT / "examples" / "webcam.py", tmp_path / "clip.mp4")


def test_a_python_without_tkinter_is_told_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tkinter", None)
    with pytest.raises(OSError, match="python3-tk"):
        Window()
