"""What the benchmarks on hands share: the data's folder, boxes, and a command line that prints tables."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from mediapipe_server import MediaPipe

from spore import Hand
from spore.methods.comparison import markdown_table

MATCH = 0.4  # the IoU at which two boxes are of one hand
Part = Callable[[MediaPipe | None], Iterable[Sequence[str]]]


def data(*parts: str) -> Path:
    return Path(os.environ["SPORE_DATA"], *parts)


def share(flags: Iterable[object]) -> str:
    return f"{np.mean([bool(flag) for flag in flags]):.1%}"


def coverage(hands: Sequence[Hand | None], truth: np.ndarray) -> str:
    """The share of true angles inside the 90% credible region. A missed hand's are not."""
    return share(
        hand and hand.grid.credible_region(hand.posterior[None]).flat[hand.grid.cell_of([angles])[0]]
        for hand, angles in zip(hands, truth, strict=True)
    )


def print_tables(description: str | None, *parts: Part) -> None:
    """Run the parts that the command line names, or all. Each is given MediaPipe, if there is one, and yields rows."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(by_name)} (default: all)")
    parser.add_argument("--mediapipe", metavar="PYTHON", help="an interpreter with mediapipe==0.10.21, to score it too")
    arguments = parser.parse_args()
    with MediaPipe(arguments.mediapipe) if arguments.mediapipe else nullcontext() as peer:
        for name in arguments.parts or by_name:
            print(markdown_table(by_name[name](peer)), end="\n\n", flush=True)
