"""Find the hands in photos, masks, folders, videos, streams or a camera.

Prints one CSV row a hand, as each frame is done. Angles are in degrees.
"""

import argparse
from pathlib import Path

from spore.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, box = parser.add_argument, options.numbers(4)
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="an image, a video, a folder of them, a stream's URL, or a camera's number",
    )
    options.add_model(parser)
    add("--overlay", type=Path, metavar="OUT", help="draw the answers into an image, a video, or for several a folder")
    add("--show", action="store_true", help="draw the answers in a window; a camera shows as a mirror does")
    add("--json", action="store_true", help="print one JSON object a line in place of CSV")
    add("--joints", action="store_true", help="add 22 joint angles, and 21 landmarks in the image and in 3D")
    options.add_fov(parser)
    add("--hand", choices=("left", "right"), help="which hand it is, if you know; that settles palm or back")
    add("--mirrored", action="store_true", help="the picture is a mirror image, as a selfie often is")
    add("--smoothing", type=options.seconds, metavar="SECONDS", help="in video; 0 is frame by frame (default: 0.15)")
    add("--box", type=box, metavar="X,Y,W,H", help="a patch of a glove, to find it by colour if no hand is seen")
    add("--face", type=box, metavar="X,Y,W,H", help="in a mask, a face that is not to be taken for a hand")
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> int:
    from spore.cli.estimate.running import estimate_all
    from spore.cli.estimate.sources import list_sources

    return estimate_all(list_sources(arguments.sources, arguments.overlay, arguments.model), arguments)
