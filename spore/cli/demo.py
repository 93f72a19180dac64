"""Try the shipped model on our own renders.

Prints the error on a turning hand, and writes a picture: three frames of it, and three other hands.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import progress, say
from spore.cli.paths import check_outputs, make_folder

N_FRAMES = 90
FOV = 60.0
SIZE = (480, 360)
OTHER_HANDS = {
    "poses": ["v", "fist", "ok"],
    "angles": [(-30, 15), (25, -20), (-20, 10)],
    "roll": [25, -50, 0],
    "left": [True, False, True],
    "back": [True, True, False],
    "seed": [3, 7, 11],
}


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
    from spore.hand.scenes import Scenes
    from spore.hand.shading import render_photos

    check_outputs([arguments.output], [])
    make_folder(arguments.output.parent)
    model, clip = options.hand_model(None), (image for image, _ in turning_clip(N_FRAMES, SIZE))
    frames = model.track(clip, order="bgr", fov=FOV, joints=arguments.joints)
    hands, pictures = [], []
    for frame in progress(frames, N_FRAMES, "frame"):
        hands.append(frame.hands[0] if frame.hands else None)
        if frame.index % (N_FRAMES // 3) == 0:
            pictures.append(draw(frame.image, frame.hands))
    for photo in render_photos(Scenes.of(**OTHER_HANDS, fov=46, forearm=70), SIZE):
        pictures.append(draw(photo, model.estimate(photo, order="bgr", joints=arguments.joints)))
    write_image(arguments.output, np.vstack([np.hstack(pictures[:3]), np.hstack(pictures[3:])]))

    print(f"The shipped model, on {N_FRAMES} rendered frames of a turning hand:")
    print(format_summary(Evaluation.of(hands, turning_scenes(N_FRAMES).angles, None).summary()))
    say(f"wrote {arguments.output}")
    say("next: spore estimate photo.jpg --overlay out.png, or for a camera: spore estimate 0 --show")
