"""Reading and writing videos, and reading a camera."""

import struct
import threading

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


def test_rotation_metadata_is_applied(tmp_path):
    data = write(tmp_path / "phone.mp4").read_bytes()
    matrix = data.index(b"tkhd") + 44
    quarter_clockwise = struct.pack(">9i", 0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    (tmp_path / "phone.mp4").write_bytes(data[:matrix] + quarter_clockwise + data[matrix + 36 :])
    image = next(iter(Video(tmp_path / "phone.mp4")))[2]
    assert image.shape == (64, 48, 3)
    assert image[:22, :, 1].std() < 5 < image[36:, :, 1].std()  # the flat left half is now on top


def test_a_video_cut_short_gives_what_decodes_and_says_so(tmp_path):
    data = write(tmp_path / "cut.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(data[: len(data) * 6 // 10])
    with pytest.warns(UserWarning, match=r"cut\.avi: ends early, after \d+ of the 40 frames"):
        images = [image for _, _, image in Video(tmp_path / "cut.avi")]
    assert len(images) > 15
    assert [index_of(image) for image in images[:15]] == list(range(15))


def test_frames_after_a_damaged_one_are_read(tmp_path):
    parts = write(tmp_path / "hole.avi").read_bytes().split(b"\xff\xd8")
    parts[10] = bytes(400) + parts[10][400:]
    (tmp_path / "hole.avi").write_bytes(b"\xff\xd8".join(parts))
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
        self.count = 0

    def isOpened(self):
        return True

    def get(self, *_):
        return 0

    set = get

    def read(self):
        self.waiting.release()
        self.allowed.acquire()
        self.count += 1
        return self.count <= COUNT, frame(self.count - 1)


@pytest.fixture
def camera(monkeypatch):
    camera = Camera()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: camera)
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


def test_a_camera_that_stops_is_an_error(camera):
    camera.allowed.release(COUNT + 1)
    with pytest.raises(OSError, match="camera 0: stopped"):
        list(Video(0))
