"""Try the shipped model on a rendered clip.

Prints the error on a turning hand, and writes a picture of six frames.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import progress, say
from spore.cli.paths import check_outputs, make_folder

N_FRAMES = 90
FOV = 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default="spore-demo.png", metavar="PICTURE", help="(default: spore-demo.png)"
    )
    parser.add_argument("--joints", action="store_true", help="estimate and draw the joints too")


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from spore.cli.evaluate import format_summary
    from spore.hand.datasets import turning_clip, turning_scenes
    from spore.hand.drawing import draw
    from spore.hand.evaluation import Evaluation
    from spore.hand.images import write_image

    check_outputs([arguments.output], [])
    make_folder(arguments.output.parent)
    clip = (image for image, _ in turning_clip(N_FRAMES))
    frames = options.hand_model(None).track(clip, order="bgr", fov=FOV, joints=arguments.joints)
    hands, pictures = [], []
    for frame in progress(frames, N_FRAMES, "frame"):
        hands.append(frame.hands[0] if frame.hands else None)
        if frame.index % (N_FRAMES // 6) == 0:
            pictures.append(draw(frame.image, frame.hands))
    write_image(arguments.output, np.vstack([np.hstack(pictures[:3]), np.hstack(pictures[3:])]))

    print(f"The shipped model, on {N_FRAMES} rendered frames of a turning hand:")
    print(format_summary(Evaluation.of(hands, turning_scenes(N_FRAMES).angles, None).summary()))
    say(f"wrote {arguments.output}")
    say("next: spore estimate photo.jpg --overlay out.png, or for a camera: spore estimate 0 --show")
