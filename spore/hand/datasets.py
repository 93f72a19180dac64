"""Synthetic data sets: the papers' own shapes, a wide one for training, and one outside its range."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from spore.atomic import adding
from spore.hand.anatomy import JOINT_NAMES, TRAITS, WRIST, people_from_scores, sample_people
from spore.hand.geometry import hand_rotation
from spore.hand.images import write_image
from spore.hand.io.tables import write_table
from spore.hand.poses import FREE_POSE, PLANAR_POSES, POSES, sample_joints
from spore.hand.rendering import SIZE, render_masks
from spore.hand.rendering.views import check_size
from spore.hand.scenes import Scenes, framing_fov
from spore.hand.shading import render_photos
from spore.parallel.streams import map_in_order

PAPER_SIZE = (320, 320)  # makes the paper's sets' outlines about 950 pixels long; the paper's are 800 to 1,400
_SMALL_BATCH = 200_000  # pixels of masks that are rendered in one call

# Open hands are what people show a camera most, and what a silhouette says most about.
_TRAINING_POSES = ("open",) * 5 + ("flat", "flat_thumb_out", "v") + tuple(POSES) + (FREE_POSE,) * 10


def paper_single_pose() -> Scenes:
    """The shape of the SPORE paper's first set: 9,414 open right hands of 22 people.

    Returns
    -------
    scenes : Scenes
        The same at every call. Render them at `PAPER_SIZE`.
    """
    return _paper_scenes(9414, 22, ("open",), seed=1)


def paper_four_poses() -> Scenes:
    """The shape of the SPORE paper's second set: 8,675 right hands of 10 people in four planar poses.

    Returns
    -------
    scenes : Scenes
        The same at every call. Render them at `PAPER_SIZE`.
    """
    return _paper_scenes(8675, 10, PLANAR_POSES, seed=2)


def _paper_scenes(n: int, n_people: int, poses: Sequence[str], seed: int) -> Scenes:
    """Palms within 45 degrees of frontal, cut at a straight wrist, as far and as ragged as a depth camera's."""
    rng = np.random.default_rng(seed)
    subjects, kinds = np.arange(n) * n_people // n, rng.integers(len(poses), size=n)
    # People differ in how they hold a pose by more than each one does from frame to frame.
    habits = sample_joints(np.tile(poses, n_people), rng, looseness=0.6).reshape(n_people, len(poses), 22)
    names = np.array(poses)[kinds]
    tremor = sample_joints(names, rng, looseness=0.3) - sample_joints(names, rng, looseness=0)
    joints = habits[subjects, kinds] + tremor
    joints[:, WRIST] = 0
    distance = rng.uniform(550, 900, n)
    return Scenes.of(
        names,
        _within(45, n, rng),
        rng.normal(0, 15, n).clip(-90, 90),
        joints=joints,
        people=sample_people(n_people, rng)[subjects],
        subjects=subjects,
        position=distance[:, None] * [0, 0, -1],
        fov=framing_fov(distance),
        forearm=rng.uniform(0, 10, n),
        roughness=0.5,
        hinge=0,
        seed=rng.integers(2**31, size=n),
    )


def training_scenes(
    n: int, seed: int = 0, *, poses: Sequence[str] | None = None, max_angle: float = 60.0, n_people: int | None = None
) -> Scenes:
    """Draw a wide variety of hands. The shipped models' training sets start from it.

    Either hand, palm or back, at any roll, 0.25 to 2 metres away, with a sleeve or a bare arm and a clean or ragged
    edge. The palm is on the camera's axis, so the angles are also those against the line of sight.

    Parameters
    ----------
    n : int
        The number of scenes.
    seed : int
        It fixes them all.
    poses : names, optional
        Drawn evenly. By default all of `POSES`, open hands more often, and about a quarter "other".
    max_angle : float
        The largest hypot(azimuth, elevation), in degrees; below 90.
    n_people : int, optional
        By default every hand is a new person's.

    Returns
    -------
    scenes : Scenes
        With their `angles`, `poses` and `subjects` as labels.

    Examples
    --------
    >>> from spore.hand.datasets import training_scenes
    >>> scenes = training_scenes(4, poses=["v"], n_people=2)
    >>> scenes.angles.shape, scenes.subjects.tolist()
    ((4, 2), [0, 0, 1, 1])
    """
    if n < 1 or (n_people is not None and n_people < 1):
        raise ValueError("a data set needs at least one hand and one person")
    if not 0 <= max_angle < 90:
        raise ValueError(f"the largest angle must be from 0 to below 90 degrees, not {max_angle}")
    rng = np.random.default_rng(seed)
    names = rng.choice(_TRAINING_POSES if poses is None else poses, n)
    subjects = np.arange(n) * (n_people or n) // n
    distance = 1 / rng.uniform(1 / 2000, 1 / 250, n)  # perspective grows with the inverse of distance
    return Scenes.of(
        names,
        _within(max_angle, n, rng),
        rng.uniform(-180, 180, n),
        joints=sample_joints(names, rng, looseness=1.15),
        people=sample_people(n_people or n, rng, variety=1.2)[subjects],
        subjects=subjects,
        left=rng.random(n) < 0.5,
        back=rng.random(n) < 0.35,
        position=distance[:, None] * [0, 0, -1],
        fov=framing_fov(distance / rng.uniform(1, 1.2, n)),
        forearm=np.where(rng.random(n) < 0.5, np.inf, rng.uniform(-5, 80, n)),
        roughness=rng.uniform(-0.3, 1.5, n).clip(0),
        seed=rng.integers(2**31, size=n),
    )


def out_of_range_scenes(n: int = 1000, seed: int = 0) -> Scenes:
    """Open hands within 45 degrees whose proportions and cameras `training_scenes` never draws.

    Each person has two of the main proportions 3.1 to 3.6 deviations from the mean, where training stops at 3.
    Half are 0.2 to 0.24 metres from the lens, and half 2.2 to 4 metres.

    Parameters
    ----------
    n : int
        The number of scenes.
    seed : int
        It fixes them all.

    Returns
    -------
    scenes : Scenes
        To test how a model copes with what it never saw.
    """
    rng = np.random.default_rng([seed, 1])
    main = [TRAITS[name] for name in ("palm_length", "palm_width", "finger_length", "finger_girth", "thumb_length")]
    scores = rng.standard_normal((n, len(TRAITS))).clip(-2.5, 2.5)
    extreme = rng.permuted(np.tile(main, (n, 1)), axis=1)[:, :2]
    np.put_along_axis(scores, extreme, rng.choice([-1, 1], (n, 2)) * rng.uniform(3.1, 3.6, (n, 2)), axis=1)
    distance = np.where(rng.random(n) < 0.5, rng.uniform(200, 240, n), rng.uniform(2200, 4000, n))
    return training_scenes(n, int(rng.integers(2**31)), poses=["open"], max_angle=45).replace(
        people=people_from_scores(scores), position=distance[:, None] * [0, 0, -1], fov=framing_fov(distance / 1.25)
    )


def turning_scenes(
    n_frames: int = 90, pose: str = "open", fov: float = 60.0, seed: int = 0, *, period: float = 90
) -> Scenes:
    """One hand that turns and sways smoothly before a webcam.

    Parameters
    ----------
    n_frames : int
        The number of scenes.
    pose : str
        A name from `POSES`.
    fov : float
        The camera's field of view in degrees.
    seed : int
        It picks the skin, the sleeve and the light.
    period : float
        The frames in which the hand goes round once.

    Returns
    -------
    scenes : Scenes
        One for each frame.
    """
    phase = 2 * np.pi * np.arange(n_frames) / period
    angles = np.column_stack([32 * np.cos(phase), 24 * np.sin(phase)])
    joints = sample_joints([pose] * n_frames, np.random.default_rng(seed), looseness=0)
    joints[:, WRIST] = np.column_stack([-10 + 0.5 * angles[:, 1], 6 * np.sin(phase)])
    position = np.column_stack([25 * np.sin(phase), 8 * np.cos(phase) - 30, np.full(n_frames, -430)])
    rotation = hand_rotation(angles[:, 0], angles[:, 1], 12 * np.sin(phase))
    return Scenes.of(
        [pose] * n_frames, joints=joints, rotation=rotation, position=position, fov=fov, forearm=45, seed=seed
    )


def turning_clip(
    n_frames: int = 90, size: tuple[int, int] = (640, 480), seed: int = 0
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Render `turning_scenes` as photos, with a field of view of 60 degrees.

    Parameters
    ----------
    n_frames : int
        The length of the clip.
    size : (width, height)
        Pixels.
    seed : int
        It picks the skin, the sleeve and the light.

    Yields
    ------
    photo : (height, width, 3) uint8 array
        A frame, in BGR order.
    angles : (2,) array
        Its true azimuth and elevation, in degrees.
    """
    scenes = turning_scenes(n_frames, seed=seed)
    for frame, angles in enumerate(scenes.angles):
        yield render_photos(scenes[frame], size)[0], angles


def write_dataset(
    folder: str | os.PathLike[str],
    scenes: Scenes,
    size: tuple[int, int] = SIZE,
    photos: bool = False,
    verbose: bool = False,
    n_jobs: int | None = -1,
) -> Path:
    """Render scenes into a folder, with a labels file. The set appears whole, or not at all.

    Parameters
    ----------
    folder : path
        No file in it is ever replaced: one that holds any of the names already is refused.
    scenes : Scenes
        An image is written for each.
    size : (width, height)
        Pixels.
    photos : bool
        Whether to render colour photos, or else masks.
    verbose : bool
        Whether to show a progress bar on a terminal.
    n_jobs : int or None
        Threads; -1 is one for each core.

    Returns
    -------
    labels : Path
        The labels file. Its columns are image, azimuth, elevation, pose, subject, roll, thumb, hand and the 22 joint
        angles.
    """
    check_size(size)
    names = [f"images/{row:06d}.png" for row in range(len(scenes))]
    render = render_photos if photos else render_masks
    step = 1 if photos else 1 + _SMALL_BATCH // (size[0] * size[1])

    def write(task: tuple[Scenes, list[str]]) -> int:
        for image, name in zip(render(task[0], size), task[1], strict=True):
            write_image(draft / name, image)
        return len(task[1])

    tasks = [(scenes[start : start + step], names[start : start + step]) for start in range(0, len(scenes), step)]
    columns = {
        "image": names,
        **dict(zip(("azimuth", "elevation"), scenes.angles.round(2).T, strict=True)),
        "pose": scenes.poses,
        "subject": scenes.subjects,
        "roll": scenes.roll.round(2),
        "thumb": np.where(scenes.thumb_right, "right", "left"),
        "hand": np.where(scenes.left, "left", "right"),
        **dict(zip(JOINT_NAMES, scenes.joints.round(1).T, strict=True)),
    }
    with (
        adding(Path(folder), ["labels.csv", *names]) as draft,
        tqdm(desc="rendering", total=len(scenes), leave=False, disable=None if verbose else True) as bar,
    ):
        for n_written in map_in_order(write, tasks, n_jobs):
            bar.update(n_written)
        write_table(draft / "labels.csv", list(columns), zip(*columns.values(), strict=True))
    return Path(folder, "labels.csv")


def _within(max_angle: float, n: int, rng: np.random.Generator) -> np.ndarray:
    """(n, 2) azimuths and elevations, spread evenly over a disc."""
    radius, direction = max_angle * np.sqrt(rng.random(n)), rng.uniform(0, 2 * np.pi, n)
    return radius[:, None] * np.column_stack([np.cos(direction), np.sin(direction)])
