"""Streams and cameras are sources, and what was recorded of one is kept."""

import threading
import time
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from spore.hand.datasets import turning_clip
from spore.hand.video import Video, write_video

PHOTO = next(turning_clip(1, (320, 240)))[0]
PERIOD = 0.1


class Handler(SimpleHTTPRequestHandler):
    """Serves a folder, a network camera's Motion JPEG at /camera, and nothing at all at /silent."""

    def do_GET(self):
        if self.path == "/silent":
            self.rfile.read(1)
        elif self.path == "/camera":
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            jpeg = cv2.imencode(".jpg", PHOTO)[1].tobytes()
            for _ in range(8):
                head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                self.wfile.write(head + jpeg + b"\r\n")
                time.sleep(PERIOD)
        else:
            with suppress(ConnectionError):
                super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize("name", ["clip.mp4", "clip.webm"])
def test_a_url_gives_its_files_rows_and_never_shows_its_password(spore, host, name):
    with write_video(name) as write:
        for seconds in (0, 0.1, 0.7):
            write(PHOTO, seconds)
    local = spore("estimate", name)
    served = spore("estimate", f"http://me:secret@{host}/{name}", "--overlay", "drawn")
    assert served == (0, local.out.replace(name, f"http://{host}/{name}"), "")
    (overlay,) = Path("drawn").iterdir()
    assert "secret" not in overlay.name
    assert [seconds for _, seconds, _ in Video(overlay)] == pytest.approx([0, 0.1, 0.7])


def test_a_network_camera_is_timed_by_the_clock(host):
    with pytest.warns(UserWarning, match="ends early"):
        *_, (index, seconds, image) = Video(f"http://{host}/camera")
    assert (index, image.shape) == (7, PHOTO.shape)
    assert seconds > 4 * PERIOD  # at the 25 frames a second that FFmpeg assumes, it would be 0.28


def test_a_stream_that_cannot_be_opened_gets_one_line(refusal, host, monkeypatch):
    assert f"http://{host}/gone.mp4: server returned 404" in refusal("estimate", f"http://me:secret@{host}/gone.mp4")
    monkeypatch.setattr("spore.hand.io.playback._TIMEOUT", 0.2)
    assert "no answer" in refusal("estimate", f"http://{host}/silent")


@pytest.mark.parametrize("ending", [None, KeyboardInterrupt, OSError("the pipe is full")], ids=repr)
@pytest.mark.filterwarnings("default")
def test_a_cameras_overlay_is_kept_however_it_ends(spore, monkeypatch, ending):
    printed, reads = threading.Semaphore(1), iter([True, False, True, True])

    def read():
        delivered = next(reads, False)
        return delivered and printed.acquire(timeout=10), PHOTO

    def print_rows(_, rows):
        printed.release()
        times.append(rows[0]["time"])
        if ending and len(times) == 3:
            raise ending

    times = []
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: Mock(read=read, get=lambda _: 0))
    monkeypatch.setattr("spore.hand.io.cameras._RETRY_SECONDS", 0.01)
    monkeypatch.setattr("spore.cli.estimate.rows.RowFormat.print", print_rows)
    assert spore("estimate", 0, "--overlay", "out.mp4").code == (2 if isinstance(ending, OSError) else 0)
    np.testing.assert_allclose([seconds for _, seconds, _ in Video("out.mp4")], times[: 2 if ending else 3], atol=2e-3)
