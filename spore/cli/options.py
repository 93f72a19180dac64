"""Options and kinds of value that several commands share."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spore.hand.estimator import HandEstimator


def integer(least: int) -> Callable[[str], int]:
    """Return a parser of a whole number of at least `least`."""

    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f"needs a whole number of at least {least}, not {text!r}")
        return int(text)

    return parse


def between(low: float, high: float = math.inf) -> Callable[[str], float]:
    """Return a parser of a number above `low` and below `high`."""

    def parse(text: str) -> float:
        (value,) = numbers(1)(text)
        if not low < value < high:
            limit = f" and below {high:g}" if high < math.inf else ""
            raise argparse.ArgumentTypeError(f"needs a number above {low:g}{limit}, not {text}")
        return value

    return parse


def seconds(text: str) -> float:
    """Parse a time of 0 or more."""
    (value,) = numbers(1)(text)
    if value < 0:
        raise argparse.ArgumentTypeError(f"needs 0 or more seconds, not {text}")
    return value


def numbers(*counts: int) -> Callable[[str], tuple[float, ...]]:
    """Return a parser of finite numbers with commas between them, as many as one of `counts`."""

    def parse(text: str) -> tuple[float, ...]:
        try:
            values = tuple(map(float, text.split(",")))
        except ValueError:
            values = ()
        if len(values) not in counts or not all(map(math.isfinite, values)):
            wanted = "a number" if counts == (1,) else f"{' or '.join(map(str, counts))} numbers joined by commas"
            raise argparse.ArgumentTypeError(f"needs {wanted}, not {text!r}")
        return values

    return parse


def add_labels(parser: argparse.ArgumentParser) -> None:
    columns = "columns: image, then azimuth and elevation, or pose, or all three; subject is optional. "
    columns += "Or a folder with a subfolder for each pose"
    parser.add_argument("labels", type=Path, metavar="LABELS.csv", help=columns)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-m", "--model", type=Path, help="a model from `spore train` (default: the shipped one)")


def add_fov(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fov",
        type=between(0, 180),
        metavar="DEGREES",
        help="the field of view across the image's longer side; with it, angles are against the camera's axis, "
        "and without it against the line of sight",
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-j", "--jobs", type=integer(1), default=-1, metavar="N", help="cores to use (default: all)")


def hand_model(path: Path | None) -> "HandEstimator":
    """Load the model that `--model` names, or the shipped one."""
    from spore import load
    from spore.hand.estimator import HandEstimator
    from spore.hand.video import silence_opencv

    silence_opencv()
    model = HandEstimator.pretrained() if path is None else load(path)
    if not isinstance(model, HandEstimator):
        raise ValueError(f"{path}: holds a {type(model).__name__}, not a hand model from `spore train`")
    return model
