"""Compare the default recipe, the paper's, and the paper's rivals on your own images.

Errors are in degrees; p is a paired t-test against SPORE. The rivals need angles, and learn from the paper's features.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import count, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("train", type=Path, metavar="TRAIN", help="a labels file, or a folder with a subfolder for each pose")
    add("test", type=Path, nargs="?", metavar="TEST", help="another, to score on (default: a third of TRAIN)")
    add("--seeds", type=options.integer(1), default=1, metavar="N", help="runs to average (default: 1)")
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    from spore.cli.labelled_sets import labelled_images
    from spore.hand.evaluation.comparison import compare_methods, joined, split_off

    train = labelled_images(arguments.train)
    labels, is_test = split_off(train) if arguments.test is None else joined(train, labelled_images(arguments.test))
    table, n_missed = compare_methods(labels, is_test, arguments.seeds, arguments.jobs)
    if n_missed:
        say(f"left out {count(n_missed, 'image')} with no hand")
    print(table)
    for name, score in table.scores.items():
        if score.cmae is not None and table.constant.cmae is not None and score.cmae >= table.constant.cmae:
            say(f"spore: warning: {name} does not beat the constant guess on angles")
        if score.accuracy is not None and score.accuracy <= (table.constant.accuracy or 0):
            say(f"spore: warning: {name} does not beat the constant guess on poses")
