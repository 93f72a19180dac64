"""Score the default recipe beside the paper's methods, on one split of a user's labelled images."""

from dataclasses import replace

import numpy as np

from spore import metrics
from spore.baselines import paper_methods
from spore.hand.estimator import HandEstimator
from spore.hand.evaluation.scores import Evaluation
from spore.hand.labels import ANGLES, Labels
from spore.hand.recipes.targets import HandTargets
from spore.methods.comparison import Comparison, Score, compare
from spore.stored import require


def split_off(labels: Labels) -> tuple[Labels, np.ndarray]:
    """The labels, and which rows to test on: a third of the subjects, or else of each pose's blocks of rows."""
    targets = HandTargets.checked(labels.angles, labels.poses, labels.subjects)
    return labels, targets.of_rows(np.ones(len(labels.images), bool)).groups % 3 == 1


def joined(train: Labels, test: Labels) -> tuple[Labels, np.ndarray]:
    """One set of the columns that both have, and which rows to test on."""
    angles, poses = (
        None if first is None or second is None else np.concatenate([first, second])
        for first, second in ((train.angles, test.angles), (train.poses, test.poses))
    )
    require(angles is not None or poses is not None, "one set has only angles, and the other only poses")
    is_test = np.repeat([False, True], [len(train.images), len(test.images)])
    subjects = None if train.subjects is None else np.append(train.subjects, [""] * len(test.images))
    return Labels(train.images + test.images, angles, poses, subjects), is_test


def compare_methods(labels: Labels, is_test: np.ndarray, seeds: int, n_jobs: int) -> tuple[Comparison, int]:
    """The table, and the number of images that were left out for all methods because they show no hand."""
    X = HandEstimator("paper", n_jobs=n_jobs, verbose=1).transform(labels.images)
    found = ~np.isnan(X[:, 0])
    require(is_test[found].any() and not is_test[found].all(), "a hand must be found in training and in test images")
    labels, X, is_test = _rows(labels, found), X[found], is_test[found]
    train, test = _rows(labels, ~is_test), _rows(labels, is_test)
    if labels.angles is None:
        constant = Score(accuracy=metrics.constant_accuracy(np.asarray(test.poses)))
        table = Comparison(
            {"SPORE": _score("paper", train, test, seeds, n_jobs)}, np.flatnonzero(is_test), constant, ()
        )
    else:
        methods = paper_methods(labels.poses is not None, n_jobs=n_jobs)
        table = compare(
            methods, X, labels.angles, labels=labels.poses, test=is_test, seeds=seeds, target_names=ANGLES, verbose=1
        )
    ours = _score("default", train, test, seeds, n_jobs, table["SPORE"].prediction)
    return replace(table, scores={"default recipe": ours} | table.scores), int((~found).sum())


def _score(
    recipe: str, train: Labels, test: Labels, seeds: int, n_jobs: int, reference: np.ndarray | None = None
) -> Score:
    """A recipe's errors over all seeds. Its angles are tested against the `reference` predictions for those seeds."""
    runs = []
    for seed in range(seeds):
        model = HandEstimator(recipe, n_jobs=n_jobs, random_state=seed, verbose=1)
        model.fit(train.images, train.angles, train.poses, train.subjects)
        runs.append(Evaluation.of(model.predict_hands(test.images), test.angles, test.poses))
    accuracy = None if test.poses is None else float(np.mean([run.summary()["pose_accuracy"] for run in runs]))
    if test.angles is None or reference is None:
        return Score(accuracy=accuracy)
    errors = np.abs([run.angles[1] - test.angles for run in runs if run.angles])
    theirs = np.abs(reference.reshape(errors.shape) - test.angles)
    p_values = metrics.paired_t_test(errors.mean(axis=0), theirs.mean(axis=0))
    return Score(errors.mean(axis=(0, 1)), p_values, errors.mean(), errors.mean(axis=(1, 2)).std(), accuracy)


def _rows(labels: Labels, kept: np.ndarray) -> Labels:
    columns = (None if column is None else column[kept] for column in (labels.angles, labels.poses, labels.subjects))
    return Labels([labels.images[row] for row in np.flatnonzero(kept)], *columns)
