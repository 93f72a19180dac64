"""Print the paper's table of methods for your own images.

Every method learns from the paper's features. Errors are in degrees; p is a paired t-test against SPORE.
"""

import argparse
from pathlib import Path

from spore.cli import options
from spore.cli.messages import count, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", type=Path, metavar="TRAIN.csv", help="a labels file with angles, to learn from")
    parser.add_argument("test", type=Path, metavar="TEST.csv", help="another, to score on")
    parser.add_argument("--seeds", type=options.whole(1), default=1, metavar="N", help="runs to average (default: 1)")
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from spore.baselines import paper_methods
    from spore.hand.estimator import HandEstimator
    from spore.hand.labels import ANGLES, read_labels
    from spore.methods.comparison import compare

    features, angles, poses = [], [], []
    sets = [(path, read_labels(path)) for path in (arguments.train, arguments.test)]
    for path, labels in sets:
        if labels.angles is None:
            raise ValueError(f"{path}: needs azimuth and elevation, which are what the paper's methods predict")
        X = HandEstimator("paper", n_jobs=arguments.jobs, verbose=1).transform(labels.images)
        found = ~np.isnan(X[:, 0])
        if not found.any():
            raise ValueError(f"{path}: no hand was found in any of its images")
        if not found.all():
            say(f"{path}: left out {count(int((~found).sum()), 'image')} with no hand")
        features.append(X[found])
        angles.append(labels.angles[found])
        if labels.poses is not None:
            poses.append(labels.poses[found])

    has_poses = len(poses) == len(sets)
    table = compare(
        paper_methods(has_poses, n_jobs=arguments.jobs),
        np.concatenate(features),
        np.concatenate(angles),
        labels=np.concatenate(poses) if has_poses else None,
        test=np.repeat([False, True], [len(part) for part in features]),
        seeds=arguments.seeds,
        target_names=ANGLES,
        verbose=1,
    )
    print(table)
