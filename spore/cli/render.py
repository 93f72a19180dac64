"""Write a synthetic data set: images of our 3D hand, and their labels file."""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import count, say
from spore.cli.paths import make_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="a folder with no labels.csv")
    parser.add_argument(
        "-n", "--count", type=options.whole(1), default=1000, metavar="N", help="images (default: 1000)"
    )
    parser.add_argument("--poses", nargs="+", metavar="NAME", help="such as open, flat, v, point, fist (default: all)")
    parser.add_argument("--people", type=options.whole(1), default=20, metavar="N", help="subjects (default: 20)")
    parser.add_argument(
        "--max-angle", type=options.between(0, 90), default=60, metavar="DEGREES", help="from frontal (default: 60)"
    )
    parser.add_argument("--size", type=options.whole(32), default=160, metavar="PIXELS", help="a side (default: 160)")
    parser.add_argument("--photos", action="store_true", help="shaded colour pictures in place of masks")
    options.add_seed(parser)


def run(arguments: argparse.Namespace) -> None:
    from spore.hand.datasets import training_scenes, write_dataset

    poses = arguments.poses and [name for names in arguments.poses for name in names.lower().split(",")]
    scenes = training_scenes(
        arguments.count, arguments.seed, poses=poses, max_angle=arguments.max_angle, n_people=arguments.people
    )
    make_folder(arguments.output)
    labels = write_dataset(arguments.output, scenes, (arguments.size,) * 2, arguments.photos, verbose=True)
    say(f"rendered {count(arguments.count, 'photo' if arguments.photos else 'mask')}")
    print(labels)
