"""The manual's Python samples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

from spore.hand.datasets import turning_clip
from spore.hand.images import write_image
from spore.hand.video import write_video

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "training" / "README.md",
    ROOT / "LICENSE-WEIGHTS.md",
    *sorted((ROOT / "docs").rglob("*.md")),
]


def samples(page):
    return re.findall(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def frames():
    return [frame for frame, _ in turning_clip(6)]


@pytest.mark.parametrize("page", [page for page in PAGES if samples(page)], ids=lambda page: page.name)
def test_a_pages_samples_run_from_top_to_bottom(page, frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("photo.jpg", frames[0])
    with write_video("clip.mp4", 30) as write:
        for frame in frames:
            write(frame)
    exec(compile("\n".join(samples(page)), str(page), "exec"), {"__name__": "sample"})


def test_links_between_pages_lead_to_files():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
