"""Reading and writing videos, and reading a camera."""

import struct
import threading
from fractions import Fraction
from pathlib import Path
from time import sleep

import av
import cv2
import numpy as np
import pytest

from spore.hand.video import Video, write_video

COUNT = 40


def frame(index, shape=(48, 64)):
    """Noise, with a flat left half that holds the index in binary stripes."""
    picture = np.random.default_rng(index).integers(0, 256, (*shape, 3), np.uint8)
    picture[:, : shape[1] // 2] = (90, 200, 30)
    picture[:, :24] = np.repeat(index >> np.arange(6) & 1, 8)[: shape[0], None, None] * 255
    return picture


def index_of(picture):
    return int((picture[4::8, 10, 1] > 127) @ 2 ** np.arange(6))


def write(path, shape=(48, 64), fps=20):
    with write_video(path, fps) as append:
        for index in range(COUNT):
            append(frame(index, shape))
    return path


@pytest.mark.parametrize("name", ["мой клип 100%d.MP4", "clip.avi", "clip.mkv", "clip.webm"])
def test_written_frames_come_back_in_order_and_on_time(name, tmp_path):
    video = Video(write(tmp_path / name))
    indices, times, images = zip(*video, strict=True)
    assert (video.fps, video.length, indices) == (20, COUNT, tuple(range(COUNT)))
    np.testing.assert_allclose(times, np.arange(COUNT) / 20, atol=1e-3)
    assert [index_of(image) for image in images] == list(range(COUNT))


def test_odd_sizes_are_padded_and_not_cropped(tmp_path):
    assert next(iter(Video(write(tmp_path / "odd.mp4", (47, 63)))))[2].shape == (48, 64, 3)


def encode(path, codec, milliseconds, sound_seconds=0, aspect=None, tick=Fraction(1, 1000)):
    """Write numbered frames at these times, without our own writer."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25, width=64, height=48, time_base=tick, bit_rate=10**7)
        if aspect:
            stream.codec_context.sample_aspect_ratio = aspect
        if sound_seconds:
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * sound_seconds), np.int16), layout="mono")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(container.add_stream("pcm_s16le", 8000, layout="mono").encode(silence))
        for index, time in enumerate(milliseconds):
            picture = av.VideoFrame.from_ndarray(frame(index), "bgr24")
            picture.pts, picture.time_base = time, Fraction(1, 1000)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize(
    ("a", "b", "c", "d"),
    [(a, 0, 0, d) for a in (1, -1) for d in (1, -1)] + [(0, b, c, 0) for b in (1, -1) for c in (1, -1)],
)
def test_each_pixel_goes_where_the_display_matrix_sends_it(a, b, c, d, tmp_path):
    data = bytearray(write(tmp_path / "plain.mp4").read_bytes())
    struct.pack_into(">5i", data, data.index(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    (tmp_path / "phone.mp4").write_bytes(data)
    stored, shown = (next(iter(Video(tmp_path / name)))[2] for name in ("plain.mp4", "phone.mp4"))
    y, x = np.indices(stored.shape[:2])
    across, down = a * x + c * y, b * x + d * y
    np.testing.assert_array_equal(shown[down - down.min(), across - across.min()], stored)


def test_pixels_are_made_square(tmp_path):
    image = next(iter(Video(encode(tmp_path / "dvd.mp4", "libx264", [0], aspect=Fraction(3, 2)))))[2]
    assert image.shape == (48, 96, 3)
    assert image[:, 39:45, 1].std() < 8 < image[:, 51:, 1].std()  # the flat half still ends in the middle


UNEVEN = [0, 20, 40, 140, 240, 1000, 1020, 1500]


@pytest.mark.parametrize(
    ("name", "codec", "times", "options"),
    [
        ("uneven.mp4", "libx264", UNEVEN, {}),
        ("uneven.webm", "libvpx", UNEVEN, {}),
        ("late start.ts", "libx264", range(9000, 9400, 40), {}),
        ("long sound.mkv", "libx264", range(0, 400, 40), {"sound_seconds": 3}),
        ("trimmed.mp4", "libx264", range(-800, 400, 40), {}),
        ("no times.h264", "libx264", range(0, 400, 20), {"tick": Fraction(1, 50)}),
        ("no rate.h264", "libx264", [0, 33, 67, 100], {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_frames_have_the_times_at_which_a_player_shows_them(name, codec, times, options, tmp_path):
    shown = np.array([time for time in times if time >= 0]) / 1000
    video = Video(encode(tmp_path / name, codec, times, **options))
    np.testing.assert_allclose([time for _, time, _ in video], shown - shown[0], atol=1e-3)


def test_time_runs_on_through_joined_recordings(tmp_path):
    part = encode(tmp_path / "part.ts", "libx264", range(0, 400, 40)).read_bytes()
    (tmp_path / "joined.ts").write_bytes(part * 2)
    np.testing.assert_allclose([time for _, time, _ in Video(tmp_path / "joined.ts")], np.arange(20) / 25, atol=1e-3)


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm", ".avi"])
@pytest.mark.parametrize(("fps", "times"), [(50, np.array(UNEVEN) / 1000), (118.033, np.arange(8) / 118.033)])
def test_written_frames_keep_their_times_and_colours(suffix, fps, times, tmp_path):
    with write_video(tmp_path / f"out{suffix}", fps) as append:
        for index, time in enumerate(times):
            append(frame(index), time)
    _, found, images = zip(*Video(tmp_path / f"out{suffix}"), strict=True)
    np.testing.assert_allclose(found, times, atol=1e-3)
    np.testing.assert_allclose(images[0][:, 27:29].mean(axis=(0, 1)), (90, 200, 30), atol=6)


def test_an_mp4_is_what_browsers_play(tmp_path):
    path = write(tmp_path / "out.mp4")
    with av.open(path) as container:
        assert (container.streams[0].codec_context.name, container.streams[0].codec_context.format.name) == (
            "h264",
            "yuv420p",
        )
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


@pytest.mark.parametrize("name", ["caf\udce9/\udce9.mp4", "http:/concat:a|b.mp4"])
def test_any_name_is_only_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).parent.mkdir()
    assert len(list(Video(write(name)))) == COUNT


@pytest.mark.parametrize("name", ["cut.avi", "cut.mp4", "cut.mkv"])
def test_a_video_cut_short_gives_what_decodes_and_says_so(name, tmp_path):
    data = write(tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(data[: len(data) * 6 // 10])
    with pytest.warns(UserWarning, match=rf"{name}: ends early, after \d+ of the 40 frames"):
        images = [image for _, _, image in Video(tmp_path / name)]
    assert len(images) > 15
    assert [index_of(image) for image in images[:15]] == list(range(15))


def test_frames_after_a_damaged_one_are_read(tmp_path):
    parts = write(tmp_path / "hole.avi").read_bytes().split(b"\xff\xd8")
    parts[10] = bytes(400) + parts[10][400:]
    (tmp_path / "hole.avi").write_bytes(b"\xff\xd8".join(parts))
    with pytest.warns(UserWarning, match="is damaged, and 1 of its frames"):
        indices = [index_of(image) for _, _, image in Video(tmp_path / "hole.avi")]
    assert indices[-25:] == list(range(15, COUNT))


def test_a_declared_length_that_is_too_low_loses_no_frames(tmp_path):
    data = bytearray(write(tmp_path / "long.avi").read_bytes())
    struct.pack_into("<I", data, data.index(b"strh") + 40, 10)
    (tmp_path / "long.avi").write_bytes(data)
    video = Video(tmp_path / "long.avi")
    assert (video.length, len(list(video))) == (10, COUNT)


def test_a_video_of_masks_gives_masks_but_a_fade_stays_photos(tmp_path):
    square = np.pad(np.full((16, 32, 3), 255, np.uint8), ((16, 16), (16, 16), (0, 0)))
    for name, pictures in {"masks.mp4": [square] * 3, "fade.avi": [square * 0, frame(1), square]}.items():
        with write_video(tmp_path / name) as append:
            for picture in pictures:
                append(picture)
    np.testing.assert_array_equal([image for *_, image in Video(tmp_path / "masks.mp4")], [square[..., 0] > 0] * 3)
    assert [image.shape for *_, image in Video(tmp_path / "fade.avi")] == [square.shape] * 3


def test_a_grey_video_gives_photos(tmp_path):
    with write_video(tmp_path / "night.mp4") as append:
        append(np.dstack([frame(1)[..., 0]] * 3))
    assert [image.shape for *_, image in Video(tmp_path / "night.mp4")] == [(48, 64, 3)]


def test_a_full_disk_is_an_error_and_the_old_video_survives(tmp_path):
    resource = pytest.importorskip("resource")
    before, limits = write(tmp_path / "out.mp4").read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        for name in ("out.mp4", "out.avi", "out.mkv"):
            with pytest.raises(OSError, match=f"{name}: could not be written in full"):
                write(tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_bad_sources_are_refused_at_once(tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    with pytest.raises(ValueError, match=r"text\.mp4: not a video"):
        Video(tmp_path / "text.mp4")
    with pytest.raises(FileNotFoundError, match=r"absent\.mp4"):
        Video(tmp_path / "absent.mp4")
    with pytest.raises(ValueError, match="one image"):
        Video(frame(0), "bgr")


def test_an_iterable_is_read_one_frame_at_a_time():
    source = (frame(index)[..., ::-1] for index in range(3))
    index, seconds, image = next(iter(Video(source, "rgb")))
    assert (index, seconds, len(list(source))) == (0, 0, 2)
    np.testing.assert_array_equal(image, frame(0))


def test_an_iterable_takes_its_times_from_the_caller():
    assert [time for _, time, _ in Video([frame(0)] * 3, "bgr", times=[100, 100.25, 102])] == [0, 0.25, 2]
    for times in ([0, 1], [0, 1, 1]):
        with pytest.raises(ValueError, match="frame 2"):
            list(Video([frame(0)] * 3, "bgr", times=times))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    before = write(tmp_path / "out.mp4").read_bytes()
    with pytest.raises(ValueError, match=r"out\.mp4: frame 1"), write_video(tmp_path / "out.mp4") as append:
        append(frame(0))
        append(frame(1, (40, 64)))
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


class Camera:
    """Stands in for cv2.VideoCapture. It delivers a frame for each `allow`, and fails after COUNT."""

    def __init__(self):
        self.allowed, self.waiting = threading.Semaphore(0), threading.Semaphore(0)
        self.released = threading.Event()
        self.release = self.released.set
        self.count, self.failing = 0, ()

    def isOpened(self):
        return True

    def get(self, *_):
        return 0

    set = get

    def read(self):
        self.waiting.release()
        self.allowed.acquire()
        self.count += 1
        return self.count <= COUNT and self.count not in self.failing, frame(self.count - 1)


@pytest.fixture
def camera(monkeypatch):
    camera = Camera()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
    monkeypatch.setattr("spore.hand.io.cameras._RETRY_SECONDS", 0)
    return camera


def test_a_camera_drops_stale_frames_and_is_released(camera):
    frames = iter(Video(0))
    camera.allowed.release()
    assert next(frames)[0] == 0
    camera.allowed.release(9)
    for _ in range(11):  # until it waits for its eleventh frame
        assert camera.waiting.acquire(timeout=10)
    index, _, image = next(frames)
    assert index == index_of(image) == 9
    camera.allowed.release()
    frames.close()
    camera.allowed.release()
    assert camera.released.wait(10)


def test_a_cameras_times_are_the_clocks(camera):
    frames = iter(Video(0))
    camera.allowed.release()
    assert next(frames)[1] == 0
    sleep(0.2)
    camera.allowed.release()
    assert next(frames)[1] >= 0.2
    camera.allowed.release(100)
    frames.close()


def test_a_camera_outlasts_failed_reads_and_ends_with_a_warning(camera):
    camera.failing = (1, 5, 6)
    camera.allowed.release(100)
    with pytest.warns(UserWarning, match="camera 0: stopped"):
        *_, (_, _, image) = Video(0)
    assert index_of(image) == COUNT - 1


def test_a_camera_that_never_delivers_is_an_error(camera):
    camera.failing = range(100)
    camera.allowed.release(100)
    with pytest.raises(OSError, match="camera 0: delivers no frames"):
        list(Video(0))


def test_a_tag_that_is_not_utf8_does_no_harm(tmp_path):
    path = tmp_path / "tagged.mp4"
    with write_video(path, comment="cafe au lait") as write:
        write(np.zeros((64, 64, 3), np.uint8))
    path.write_bytes(path.read_bytes().replace(b"cafe au lait", b"caf\xe9 au lait"))
    assert len(list(Video(path))) == 1
