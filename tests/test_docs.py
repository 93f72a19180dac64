"""The manual's Python samples run, its links lead somewhere, and help() names every parameter."""

import inspect
import re
import tomllib
from pathlib import Path

import pytest

import spore
from spore.estimator import Estimator
from spore.forests import converted
from spore.hand import joints, paper_joints
from spore.hand.datasets import turning_clip
from spore.hand.images import write_image
from spore.hand.video import write_video

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "training" / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def samples(page):
    return re.findall(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def frames():
    return [frame for frame, _ in turning_clip(6)]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if samples(page)], ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_a_pages_samples_run_from_top_to_bottom(page, frames, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_image("photo.jpg", frames[0])
    with write_video("clip.mp4", 30) as write:
        for frame in frames:
            write(frame)
    exec(compile("\n".join(samples(page)), str(page), "exec"), {"__name__": "sample"})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages_lead_to_files_and_headings():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page} links to {path}#{anchor}"


ESTIMATORS = [
    *(
        kind
        for module in (spore, spore.baselines)
        for kind in (getattr(module, name) for name in module.__all__)
        if isinstance(kind, type) and issubclass(kind, Estimator)
    ),
    converted.ConvertedRegressor,
    converted.ConvertedClassifier,
    converted.ConvertedIsolationForest,
    joints.JointEstimator,
    paper_joints.PaperJointEstimator,
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda kind: kind.__name__)
def test_an_estimators_docstring_lists_exactly_its_parameters(estimator):
    section = re.split(r"\n[\w ]+\n-+\n", inspect.getdoc(estimator).partition("Parameters\n----------\n")[2])[0]
    entries = re.findall(r"^\w+(?:, \w+)*(?= :|$)", section, re.M)
    assert sorted(name for entry in entries for name in entry.split(", ")) == sorted(
        inspect.signature(estimator).parameters
    )


def test_the_package_its_metadata_and_the_changelog_name_one_version():
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
    newest = re.search(r"^## (.*)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.M)[1]
    assert spore.__version__ == declared == newest
