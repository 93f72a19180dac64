"""Rebuild the SPORE paper's Tables 1 to 4 and its three sweeps, and print them as Markdown.

The authors' data are not public, so this uses rendered sets of the same shape, and real Kinect masks where
SPORE_DATA names a folder that holds `fingerspelling`.
"""

import argparse
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from spore import metrics, plots
from spore.baselines import paper_methods
from spore.criteria import Entropy, GaussianEntropy, Mixed
from spore.estimator import Estimator
from spore.hand.datasets import PAPER_SIZE, paper_four_poses, paper_single_pose
from spore.hand.estimator import HandEstimator
from spore.hand.images import ImageLike
from spore.hand.labels import ANGLES, read_labels
from spore.hand.rendering import iterate_masks
from spore.hand.scenes import Scenes
from spore.methods.comparison import Comparison, compare, markdown_table
from spore.methods.staging import StagedForest

# Azimuth and elevation errors in the paper's Tables 1 and 2.
PUBLISHED = {
    "SPORE": ("8.42 / 7.38", "8.53 / 8.14"),
    "ML-RF MtR": ("9.65 / 7.81", "9.63 / 9.77"),
    "SL-RF SV": ("11.58 / 8.75", "15.04 / 14.95"),
    "RF AdaBoost": ("11.54 / 9.06", "11.52 / 10.77"),
    "ML-RF1": ("10.24 / 8.02", "11.20 / 11.43"),
    "ML-RF2": ("12.82 / 9.12", "12.83 / 11.63"),
    "ML-RF3": ("10.45 / 8.13", "11.00 / 10.81"),
    "ARF": ("11.67 / 9.00", "11.51 / 10.83"),
    "GBT": ("10.39 / 7.62", ""),
}
STAGES = (1, 2, 3, 4, 5, 7, 10)
THRESHOLDS = (1, 3, 6, 9, 12, 20)
GAIN_PROBABILITIES = (0, 0.25, 0.5, 0.75, 0.9, 1)


@dataclass(frozen=True)
class DataSet:
    """The paper's features of the images in which a hand was found, their labels, and how they are split."""

    X: np.ndarray
    angles: np.ndarray
    poses: np.ndarray | None
    subjects: np.ndarray | None = None
    test: float | np.ndarray = 0.3

    def compare(self, methods: Mapping[str, Estimator], seeds: int, by_person: bool = False) -> Comparison:
        split = {"groups": self.subjects if by_person else None, "test": self.test, "seeds": seeds}
        return compare(methods, self.X, self.angles, labels=self.poses, target_names=ANGLES, verbose=1, **split)


def paper_features(images: Iterable[ImageLike], jobs: int) -> tuple[np.ndarray, np.ndarray]:
    X = HandEstimator("paper", n_jobs=jobs, verbose=1).transform(images)
    found = ~np.isnan(X[:, 0])
    if not found.all():
        print(f"\nLeft out {np.sum(~found)} of {len(X)} images, in which no hand was found.")
    return X[found], found


def rendered(scenes: Scenes, every: int, jobs: int) -> DataSet:
    scenes = scenes[::every]
    X, found = paper_features(iterate_masks(scenes, PAPER_SIZE), jobs)
    scenes = scenes[found]
    return DataSet(X, scenes.angles, scenes.poses if len(set(scenes.poses)) > 1 else None, scenes.subjects)


def fingerspelling(folder: Path, every: int, jobs: int) -> DataSet:
    train, test = read_labels(folder / "train.csv"), read_labels(folder / "test.csv")
    X, found = paper_features((train.images + test.images)[::every], jobs)
    rows = np.arange(len(train.images) + len(test.images))[::every][found]
    angles, poses = np.concatenate([train.angles, test.angles]), np.concatenate([train.poses, test.poses])
    return DataSet(X, angles[rows], poses[rows], test=rows >= len(train.images))


def section(title: str, table: str | Comparison) -> None:
    print(f"\n## {title}\n\n{table}", flush=True)


def beside_published(comparison: Comparison, data: DataSet, table: int) -> str:
    truth = data.angles[comparison.rows]
    rows = [("method", "published", "ours", "under 10 degrees", "mirror flips")]
    for name, published in PUBLISHED.items():
        score = comparison[name]
        shares = metrics.share_under(truth, score.prediction, 10), metrics.mirror_flips(truth, score.prediction)
        rows.append((name, published[table - 1], "{:.2f} / {:.2f}".format(*score.mae), *map("{:.1%}".format, shares)))
    return markdown_table(rows)


def confusion(comparison: Comparison, data: DataSet, method: str) -> str:
    classes, counts = metrics.confusion_matrix(data.poses[comparison.rows], comparison[method].labels)
    rows = [(name, *(f"{share:.2%}" for share in row / row.sum())) for name, row in zip(classes, counts, strict=True)]
    return markdown_table([("true pose", *classes), *rows])


def variant(parameter: str, value: float, jobs: int) -> StagedForest:
    model = StagedForest.paper(n_jobs=jobs)
    if parameter == "p_regression":
        return model.set_params(expert__criterion=Mixed(GaussianEntropy(), Entropy(), p_regression=value))
    return model.set_params(**{parameter: value})


def sweep(data: DataSet, parameter: str, values: Iterable[float], arguments: argparse.Namespace) -> str:
    methods = {str(value): variant(parameter, value, arguments.jobs) for value in values}
    scores = data.compare(methods, arguments.seeds).scores
    rows = [(parameter, *scores), ("CMAE", *(f"{score.cmae:.2f}" for score in scores.values()))]
    if data.poses is not None:
        rows.append(("poses", *(f"{score.accuracy:.1%}" for score in scores.values())))
    return markdown_table(rows)


def tables(table: int, title: str, data: DataSet, arguments: argparse.Namespace) -> None:
    methods = paper_methods(data.poses is not None, n_jobs=arguments.jobs)
    for split, by_person in (("at random", False), ("by person", True)):
        comparison = data.compare(methods, arguments.seeds, by_person)
        section(f"Table {table}: {title}, split {split}", comparison)
        section(f"Table {table} beside the paper's, split {split}", beside_published(comparison, data, table))
        if data.poses is not None:
            section(f"Table 3: SPORE's poses, split {split}", confusion(comparison, data, "SPORE"))
            section(f"Table 4: RF Clf's poses, split {split}", confusion(comparison, data, "RF Clf"))
        if arguments.plots and not by_person:
            truth, predictions = data.angles[comparison.rows], {name: comparison[name].prediction for name in PUBLISHED}
            plots.save(plots.error_curves(truth, predictions), arguments.plots / f"table_{table}_errors.png")
            scatter = plots.true_against_predicted(truth, predictions["SPORE"])
            plots.save(scatter, arguments.plots / f"table_{table}_spore.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="splits and seeds to average (the paper has one)")
    parser.add_argument("--every", type=int, default=1, help="use every nth image, for a quick trial")
    parser.add_argument("--jobs", type=int, default=-1, help="cores to use (default: all)")
    parser.add_argument("--plots", type=Path, help="a folder for the paper's Figures 10 and 11")
    arguments = parser.parse_args()
    if arguments.plots:
        arguments.plots.mkdir(parents=True, exist_ok=True)

    one_pose = rendered(paper_single_pose(), arguments.every, arguments.jobs)
    tables(1, "one pose", one_pose, arguments)
    stronger = paper_methods(forest=StagedForest.paper().expert.set_params(max_features="sqrt"), n_jobs=arguments.jobs)
    section("Table 1 with 31 features a node in place of 1", one_pose.compare(stronger, arguments.seeds))
    section("Stages, on one pose", sweep(one_pose, "n_stages", STAGES, arguments))
    section("Threshold in degrees, on one pose", sweep(one_pose, "threshold", THRESHOLDS, arguments))

    four_poses = rendered(paper_four_poses(), arguments.every, arguments.jobs)
    tables(2, "four poses", four_poses, arguments)
    gain = sweep(four_poses, "p_regression", GAIN_PROBABILITIES, arguments)
    section("Probability of the regression gain, on four poses", gain)

    if "SPORE_DATA" not in os.environ:
        print("\nSkipped the real masks: SPORE_DATA is not set.")
        return
    real = fingerspelling(Path(os.environ["SPORE_DATA"], "fingerspelling"), arguments.every, arguments.jobs)
    section(
        "Real Kinect masks of 12 letters", real.compare(paper_methods(True, n_jobs=arguments.jobs), arguments.seeds)
    )


if __name__ == "__main__":
    main()
