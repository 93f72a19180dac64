"""Rebuild the detector, the reader and the forest on them: python training/rebuild.py CLONES WORK --mediapipe PYTHON

It takes about three hours of one core. Run again after a stop, it goes on from the last finished step or checkpoint.
"""

import argparse
import subprocess
import sys
from pathlib import Path

STEPS = (
    "render_hands.py",
    "label_photos.py",
    "cut_photos.py",
    "find_mistakes.py",
    "train_networks.py detector",
    "export_networks.py detector",
    "train_networks.py reader",
    "export_networks.py reader",
    "train_forest.py",
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder that holds the repositories of sources.py")
    parser.add_argument("work", type=Path, help="a folder for 12 GB of examples and checkpoints")
    parser.add_argument("--mediapipe", required=True, metavar="PYTHON", help="an interpreter with mediapipe==0.10.21")
    arguments = parser.parse_args()
    for step in STEPS:
        script, *names = step.split()
        if not (done := arguments.work / f"{step}.done").exists():
            python = arguments.mediapipe if script == "label_photos.py" else sys.executable
            subprocess.run(
                [python, Path(__file__).with_name(script), *names, arguments.clones, arguments.work], check=True
            )
            done.touch()
