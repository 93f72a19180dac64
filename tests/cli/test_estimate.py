"""`spore estimate` prints what the library answers, and takes care with folders and outputs."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from spore.hand import estimate, track
from spore.hand.datasets import turning_clip
from spore.hand.images import read_image, write_image
from spore.hand.labels import read_labels
from spore.hand.video import Video, write_video


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "clip.mp4"
    with write_video(path) as write:
        for image, _ in turning_clip(6, (320, 240)):
            write(image)
    return path


@pytest.fixture
def folder(tmp_path, test_csv):
    for image, name in zip(read_labels(test_csv).images, ["10.png", "2.PNG", "é b/2.png"], strict=False):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(image, tmp_path / "in" / name)
    (tmp_path / "in/notes.txt").write_text("not an image")
    (tmp_path / "in/._2.png").write_text("what macOS leaves behind")
    return Path("in")


def test_a_folder_gives_the_librarys_answers_in_natural_order(spore, folder):
    code, out, err = spore("estimate", folder)
    assert (code, err) == (0, "")
    assert out.startswith("source,frame,hand,azimuth,elevation,roll,pose,")
    assert [Path(row["source"]).as_posix() for row in table(out)] == ["in/2.PNG", "in/10.png", "in/é b/2.png"]
    for row in table(out):
        (hand,) = estimate(row["source"])
        assert [float(row[name]) for name in ("azimuth", "elevation", "roll")] == pytest.approx(
            [hand.azimuth, hand.elevation, hand.roll], abs=0.006
        )
        assert (row["pose"], int(row["width"])) == (hand.pose, hand.box[2])


def test_one_core_threads_and_processes_print_the_same(spore, folder, request):
    for number in range(8):
        shutil.copy(folder / "10.png", folder / f"copy{number}.png")
    alone, threads = (spore("estimate", folder, "--jobs", jobs) for jobs in (1, 2))
    request.getfixturevalue("eager_processes")
    assert (alone.code, len(table(alone.out))) == (0, 11)
    assert alone == threads == spore("estimate", folder, "--jobs", 2)


def test_an_unreadable_file_is_named_and_the_rest_are_done(spore, folder):
    (folder / "3.jpg").write_text("damaged")
    (folder / "4.mp4").write_text("damaged")
    code, out, err = spore("estimate", folder)
    assert (code, len(table(out))) == (2, 3)
    assert "3.jpg: not an image" in err
    assert "4.mp4: not a video" in err


def test_an_image_with_no_hand_is_no_error(spore):
    write_image("empty.png", np.zeros((50, 50), bool))
    code, out, err = spore("estimate", "empty.png")
    assert (code, table(out), err) == (0, [], "empty.png: no hand found\n")


def test_an_awkward_file_name_stays_text(spore, folder):
    shutil.copy(folder / "10.png", "=a,b.png")
    assert table(spore("estimate", "=a,b.png").out)[0]["source"] == "'=a,b.png"
    assert json.loads(spore("estimate", "=a,b.png", "--json").out)["source"] == "=a,b.png"


def test_joints_are_the_same_in_csv_and_json(spore, folder):
    (row,) = table(spore("estimate", folder / "10.png", "--joints").out)
    record = json.loads(spore("estimate", folder / "10.png", "--joints", "--json").out)
    assert np.shape(record["landmarks"]) == (21, 2)
    assert [float(row[f"wrist_3d_{axis}"]) for axis in "xyz"] == record["landmarks_3d"][0]
    assert [float(row[f"thumb_tip_{axis}"]) for axis in "xy"] == record["landmarks"][4]
    assert {name: float(row[name]) for name in record["joints"]} == record["joints"]


def test_a_video_is_tracked_and_its_overlay_has_every_frame(spore, clip):
    code, out, _ = spore("estimate", clip, "--fov", 60, "--overlay", "new/out.mp4")
    expected = [(frame.index, hand.id, hand.azimuth) for frame in track(clip, fov=60) for hand in frame.hands]
    printed = [(int(row["frame"]), int(row["hand"]), float(row["azimuth"])) for row in table(out)]
    assert code == 0
    assert len(printed) >= 5
    assert np.array(printed) == pytest.approx(np.array(expected), abs=0.006)
    assert len(list(Video("new/out.mp4"))) == 6


def test_the_hand_the_mirror_and_the_smoothing_reach_the_library(spore, clip):
    rows = table(spore("estimate", clip, "--hand", "left", "--mirrored", "--smoothing", 0).out)
    hands = [frame.hands[0] for frame in track(clip, smoothing=0)]
    assert {(row["handedness"], row["back"], row["doubt"]) for row in rows} == {("left", "false", "")}
    assert [float(row["azimuth"]) for row in rows] == pytest.approx([hand.azimuth for hand in hands], abs=0.006)


def test_an_overlay_keeps_its_sources_times_and_is_known_again(spore, folder):
    times = [0, 0.02, 0.5, 0.6, 2]
    with write_video("in/uneven.webm") as write:
        for time in times:
            write(np.zeros((64, 64, 3), np.uint8), time)
    first, second = (spore("estimate", folder, "--overlay", "in/drawn") for _ in range(2))
    assert first == second
    assert [time for _, time, _ in Video("in/drawn/uneven.webm.mp4")] == pytest.approx(times, abs=1e-3)


def test_an_overlay_never_replaces_a_photo_in_its_folder(refusal, folder):
    shutil.copy("in/10.png", "in/é b/10.png")
    assert "10.png: is also an input" in refusal("estimate", folder, "--overlay", "in/é b")
    assert Path("in/é b/10.png").read_bytes() == Path("in/10.png").read_bytes()


def test_every_source_gets_an_overlay_of_its_own(spore):
    names = ["a.bmp", "a.bmp.png", "A.BMP.png.png", "b.bmp", "b.bmp.png/c.png"]
    Path("in/b.bmp.png").mkdir(parents=True)
    for width, name in enumerate(names, 50):
        write_image(f"in/{name}", np.zeros((50, width), bool))
    assert spore("estimate", "in", "--overlay", "out").code == 0
    assert sorted(read_image(path).shape[1] for path in Path("out").rglob("*") if path.is_file()) == [*range(50, 55)]


def test_overlays_mirror_the_folder_and_are_not_read_back_next_time(spore, folder):
    first, second = (spore("estimate", folder, "--overlay", "in/drawn") for _ in range(2))
    assert first == second
    names = sorted(path.relative_to("in/drawn").as_posix() for path in Path("in/drawn").rglob("*.*"))
    assert names == ["10.png", "2.PNG", "é b/2.png"]
    assert read_image("in/drawn/10.png").ndim == 3


@pytest.mark.parametrize("arguments", [("in", "in"), ("in/10.png", "in/../in/10.png"), ("in/10.png", "link.png")])
def test_an_overlay_never_replaces_an_input(refusal, folder, arguments):
    before = Path("in/10.png").read_bytes()
    Path("link.png").symlink_to("in/10.png")
    assert "is also an input" in refusal("estimate", arguments[0], "--overlay", arguments[1])
    assert Path("in/10.png").read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gone.jpg", "gone.jpg: no such file"),
        ("in --overlay out.png", "3 sources need a folder"),
        ("in/10.png --overlay out.mp4", "must be an image, such as out.png"),
        ("in/10.png --model in/notes.txt", "notes.txt is damaged, or is not a spore model"),
        ("in/10.png --fov 200", "below 180"),
        ("in/10.png --smoothing -1", "0 or more seconds"),
        ("in/10.png --box 1,2,3", "4 numbers"),
    ],
)
def test_a_mistake_gets_one_line(refusal, folder, arguments, message):
    assert message in refusal("estimate", *arguments.split())
