"""Turn depth frames into masks and a labels file.

The nearest large thing in each frame is the hand, and its label is the plane that fits its points.
"""

import argparse
from functools import partial
from itertools import zip_longest
from pathlib import Path

from spore.cli import options
from spore.cli.messages import USAGE_ERROR, count, describe, progress, say
from spore.cli.paths import files_in, is_inside, make_folder, output_paths

KINECT_FOCAL = 575.8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, positive = parser.add_argument, options.between(0)
    add("depth", type=Path, nargs="+", metavar="DEPTH", help="16-bit or float depth images, or folders of them")
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a folder; no file in it is replaced")
    add("--focal", type=options.numbers(1, 2), metavar="F[,FY]", help=f"in pixels (default: Kinect's {KINECT_FOCAL})")
    add("--centre", "--center", type=options.numbers(2), metavar="X,Y", help="principal point (default: the middle)")
    add("--scale", type=positive, default=1, metavar="MM", help="millimetres in a unit of depth (default: 1)")
    add("--reach", type=positive, default=100, metavar="MM", help="the hand's depth, front to back (default: 100)")
    add(
        "--colour",
        "--color",
        type=Path,
        nargs="+",
        metavar="PHOTO",
        help="registered colour frames, or folders of them, in the same order; the labels then name these",
    )
    add("--pose", help="a pose name for every row")
    add("--subject", help="a person's name for every row")
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> int:
    import numpy as np

    from spore.atomic import adding
    from spore.hand.images import IMAGE_SUFFIXES
    from spore.hand.labels import Labels, write_labels
    from spore.hand.video import silence_opencv
    from spore.parallel.streams import map_in_order

    silence_opencv()
    is_earlier_mask = partial(is_inside, folder=arguments.output / "masks")
    frames, photos = (
        [file for path in paths for file in files_in(path, IMAGE_SUFFIXES, is_earlier_mask)]
        for paths in (arguments.depth, arguments.colour or [])
    )
    if photos and len(photos) != len(frames):
        raise ValueError(f"{count(len(frames), 'depth frame')}, but {count(len(photos), 'colour frame')}")
    if arguments.focal and min(arguments.focal) <= 0:
        raise ValueError("--focal must be above 0")
    labels_path = arguments.output / "labels.csv"
    masks = output_paths(frames, Path("masks"), [".png"] * len(frames))
    make_folder(arguments.output)

    images, angles = [], []
    with adding(arguments.output, [labels_path.name, *masks]) as draft:
        tasks = list(zip_longest(frames, [draft / mask for mask in masks], photos))
        outcomes = progress(map_in_order(partial(_label, arguments), tasks, arguments.jobs), len(frames), "frame")
        for outcome, image in zip(outcomes, photos or [arguments.output / mask for mask in masks], strict=True):
            if isinstance(outcome, Exception):
                say(f"spore: {describe(outcome)}")
            else:
                images.append(image)
                angles.append(outcome)
        if images:
            poses, subjects = (
                np.full(len(images), name) if name else None for name in (arguments.pose, arguments.subject)
            )
            labels = Labels(images, np.array(angles), poses, subjects)
            write_labels(draft / labels_path.name, labels, relative_to=arguments.output)

    if images:
        assumed = "" if arguments.focal else f", taking the focal length as {KINECT_FOCAL} pixels (see --focal)"
        say(f"labelled {len(images):,} of {count(len(frames), 'frame')}{assumed}")
        print(labels_path)
    return 0 if len(images) == len(frames) else USAGE_ERROR


def _label(arguments: argparse.Namespace, paths: tuple[Path, Path, Path | None]) -> tuple[float, float] | Exception:
    """Write one frame's mask. Returns its angles, or what is wrong with the frame or its photo."""
    from spore.hand.depth import check_registered, label_depth
    from spore.hand.images import write_image

    frame, mask, photo = paths
    focal = arguments.focal or KINECT_FOCAL
    try:
        label = label_depth(frame, focal, arguments.centre, reach=arguments.reach, scale=arguments.scale)
        if photo:
            check_registered(photo, label.mask.shape)
    except (ValueError, OSError) as error:
        return error
    write_image(mask, label.mask)
    return label.azimuth, label.elevation
