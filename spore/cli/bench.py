"""Time a model's forest on this machine, and name the kernel in use.

The rows are drawn from around the forest's own thresholds. Reading images is not timed.
"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", nargs="?", help="a model file (default: 100 trees of depth 10, trained on the spot)")


def run(arguments: argparse.Namespace) -> None:
    import spore
    from spore.forests.timing import example_forest, time_prediction

    timings = list(time_prediction(example_forest() if arguments.model is None else spore.load(arguments.model)))
    print(f"instruction set: {spore.SIMD}")
    print(f"{'rows':>7} {'threads':>7} {'us a call':>11} {'us a row':>9} {'rows a second':>14}  kernel")
    for timing in timings:
        call = timing.seconds * 1e6
        print(
            f"{timing.rows:>7,} {timing.threads:>7} {call:>11,.1f} {call / timing.rows:>9.3f} "
            f"{timing.rows / timing.seconds:>14,.0f}  {timing.kernel}"
        )
