"""Images, videos and labels as people really have them give the same answers through the commands."""

import io
import json
import resource
import shutil
import struct
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

from spore.hand.datasets import turning_clip
from spore.hand.images import write_image
from spore.hand.labels import read_labels
from spore.hand.rendering import render_masks
from spore.hand.scenes import Scenes
from spore.hand.video import write_video

MASK = render_masks(Scenes.of("open", (25, -15), 20, forearm=np.inf), (240, 240))[0]
LEVELS = MASK * np.uint8(255)


def answers(out):
    rows = [json.loads(line) for line in io.StringIO(out)]
    return {Path(row["source"]).name: (row["azimuth"], row["elevation"], row["roll"]) for row in rows}


def test_a_mask_gives_the_same_answer_however_it_is_stored(spore):
    forms = {
        "plain.png": LEVELS,
        "ones.png": MASK.astype(np.uint8),
        "16 bits.png": MASK * np.uint16(65535),
        "float.tif": MASK.astype(np.float32),
        "ЦВЕТ.PNG": np.dstack([LEVELS] * 3),
        "alpha.png": np.dstack([0 * LEVELS] * 3 + [LEVELS]),
        "dark.bmp": 255 - LEVELS,
        "blurred.jpg": cv2.GaussianBlur(LEVELS, (0, 0), 0.8),
        "specks.png": LEVELS ^ (np.random.default_rng(0).random(MASK.shape) < 0.002) * np.uint8(255),
        "large.png": cv2.resize(LEVELS, (2400, 2400)),
    }
    for name, picture in forms.items():
        write_image(name, picture)
    code, out, err = spore("estimate", ".", "--json")
    assert (code, err) == (0, "")
    assert answers(out) == dict.fromkeys(forms, pytest.approx(answers(out)["plain.png"], abs=3))


def test_a_phones_photo_is_read_and_drawn_upright(spore):
    photo, _ = next(turning_clip(1, (320, 240)))
    write_image("upright.jpg", photo)
    jpeg = cv2.imencode(".jpg", np.rot90(photo))[1].tobytes()
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    Path("phone.JPG").write_bytes(jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:])
    found = answers(spore("estimate", "upright.jpg", "phone.JPG", "--json", "--overlay", "drawn").out)
    assert found["phone.JPG"] == pytest.approx(found["upright.jpg"], abs=3)
    assert cv2.imread("drawn/phone.JPG").shape == photo.shape


@pytest.mark.filterwarnings("default")
def test_a_video_cut_short_gives_its_rows_and_one_warning(spore):
    with write_video("cut.avi") as write:
        for _ in range(20):
            write(np.dstack([LEVELS] * 3))
    Path("cut.avi").write_bytes(Path("cut.avi").read_bytes()[: Path("cut.avi").stat().st_size * 6 // 10])
    code, out, err = spore("estimate", "cut.avi", "--json")
    assert code == 0
    assert err == f"spore: warning: cut.avi: ends early, after {len(out.splitlines())} of the 20 frames it declares\n"


@pytest.mark.parametrize("name", ["clip.h264", "clip.VOB", "clip.camera", "caf\udce9.mp4"])
def test_a_video_is_a_video_under_any_name(spore, name):
    with write_video("clip.mkv") as write:
        for _ in range(3):
            write(np.dstack([LEVELS] * 3))
    Path("clip.mkv").rename(name)
    code, out, _ = spore("estimate", name, "--json", "--overlay", "drawn")
    assert (code, len(out.splitlines()), len(list(Path("drawn").iterdir()))) == (0, 3, 1)


def test_poses_may_be_folders_named_in_latin_1(spore, train_csv):
    labels = read_labels(train_csv)
    for image, pose in zip(labels.images[::3], labels.poses[::3], strict=True):
        folder = Path("signs", "tea" if pose.startswith("flat") else "caf\udce9")
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(image, folder)
    assert spore("train", "signs", "-o", "m.spore", "--recipe", "paper", "--jobs", 1).code == 0
    code, out, _ = spore("estimate", "signs", "-m", "m.spore", "--overlay", "drawn", "--jobs", 1, "--json")
    assert (code, {json.loads(line)["pose"] for line in out.splitlines()}) == (0, {"caf\\xe9", "tea"})


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_closed_stream_is_no_failure(spore, stream, monkeypatch):
    write_image("hand.png", MASK)
    write_image("none.png", MASK & False)
    monkeypatch.setattr(sys, stream, None)
    assert spore("estimate", "hand.png", "none.png", "--overlay", "drawn").code == 0
    getattr(sys, stream).close()


def test_plots_without_matplotlib_are_refused_before_any_work(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert "need matplotlib" in refusal("evaluate", "not even read.csv", "--plots", "plots")


def test_a_spreadsheets_labels_file_scores_as_the_clean_one(spore, paper_model, test_csv):
    shutil.copytree(test_csv.parent, "set")
    text = test_csv.read_text().replace(",", ";").replace(".", ",").replace(",png", ".png").replace("/", "\\")
    text = text.replace("image;", "Image;").replace("open", "OPEN")
    Path("set/saved.csv").write_text(f"My hands\n\n{text}", encoding="utf-8-sig", newline="\r\n")
    clean, saved = (spore("evaluate", path, "--model", paper_model) for path in (test_csv, "set/saved.csv"))
    assert clean == saved
    assert "poses right" in saved.out


def test_a_full_disk_leaves_the_old_model(refusal, test_csv):
    Path("mine.spore").write_text("the old model")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        assert "mine.spore" in refusal("train", test_csv, "-o", "mine.spore", "--recipe", "paper")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_text() for path in Path().iterdir()] == ["the old model"]
