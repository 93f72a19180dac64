"""Write a synthetic data set.

Renders our 3D hand, and a labels file. By default it is either hand, palm or back, at any roll and in any pose.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import count, say
from spore.cli.paths import make_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="a folder; no file in it is replaced")
    add("-n", "--count", type=options.integer(1), metavar="N", help="images (default: 1000, or all of a paper's set)")
    add("--size", type=options.integer(32), metavar="PIXELS", help="a side (default: 160, or 320 for a paper's set)")
    add("--photos", action="store_true", help="shaded colour pictures in place of masks")
    add("--paper", choices=("one-pose", "four-poses"), help="a fixed set of upright hands, shaped as the paper's")
    options.add_jobs(parser)
    add = parser.add_argument_group("without --paper").add_argument
    add("--poses", nargs="+", metavar="NAME", help="such as open, flat, v, point, fist (default: all)")
    add("--people", type=options.integer(1), metavar="N", help="subjects (default: 20)")
    add("--max-angle", type=options.between(0, 90), metavar="DEGREES", help="from frontal (default: 60)")
    add("--seed", type=options.integer(0), metavar="N", help="the random seed (default: 0)")


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from spore.hand import datasets
    from spore.hand.rendering import SIZE

    if arguments.paper:
        if {arguments.people, arguments.max_angle, arguments.seed} != {None} or arguments.poses:
            raise ValueError("a --paper set is fixed, so it takes no --poses, --people, --max-angle or --seed")
        scenes = datasets.paper_single_pose() if arguments.paper == "one-pose" else datasets.paper_four_poses()
        scenes = scenes[np.linspace(0, len(scenes) - 1, min(arguments.count or len(scenes), len(scenes)), dtype=int)]
    else:
        scenes = datasets.training_scenes(
            arguments.count or 1000,
            arguments.seed or 0,
            poses=arguments.poses and [name for names in arguments.poses for name in names.lower().split(",")],
            max_angle=arguments.max_angle or 60,
            n_people=arguments.people or 20,
        )
    size = (arguments.size,) * 2 if arguments.size else datasets.PAPER_SIZE if arguments.paper else SIZE
    make_folder(arguments.output)
    labels = datasets.write_dataset(
        arguments.output, scenes, size, arguments.photos, verbose=True, n_jobs=arguments.jobs
    )
    say(f"rendered {count(len(scenes), 'photo' if arguments.photos else 'mask')}")
    print(labels)
