"""Score a model on a labels file.

A missed hand counts as the angles (0, 0) and a wrong pose.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from spore.cli import options
from spore.cli.messages import progress, say
from spore.cli.paths import check_outputs, make_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_labels(parser)
    options.add_model(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")
    parser.add_argument("--plots", type=Path, metavar="DIR", help="write plots of the errors here (needs matplotlib)")
    options.add_fov(parser)
    options.add_jobs(parser)


def run(arguments: argparse.Namespace) -> None:
    from spore import plots
    from spore.cli.labelled_sets import labelled_images
    from spore.hand.evaluation import Evaluation
    from spore.hand.labels import respell

    if arguments.plots:
        plots.new_figure()  # without matplotlib, fail now and not after the work
    labels = labelled_images(arguments.labels)
    model = options.hand_model(arguments.model).set_params(n_jobs=arguments.jobs, verbose=0)
    if arguments.plots:
        make_folder(arguments.plots)
    hands = model.predict_hands(labels.images, fov=arguments.fov)
    poses = None if labels.poses is None else respell(labels.poses, model.classes_.astype(str).tolist())
    evaluation = Evaluation.of(progress(hands, len(labels.images), "image"), labels.angles, poses)
    if evaluation.angles is None and evaluation.poses is None:
        raise ValueError(f"{arguments.labels}: has no angles, which are all that this model learned")
    if evaluation.poses and (unknown := sorted(set(evaluation.poses[0]) - set(model.classes_))):
        say(f"spore: warning: the model never learned these poses, which count as wrong: {', '.join(unknown[:20])}")
    print(json.dumps(evaluation.summary()) if arguments.json else format_summary(evaluation.summary()))
    if arguments.plots:
        figures = {arguments.plots / f"{name}.png": figure for name, figure in evaluation.figures().items()}
        check_outputs(figures, [arguments.labels, arguments.model, *labels.images])
        for path, figure in figures.items():
            plots.save(figure, path)
            say(f"wrote {path}")


def format_summary(summary: dict[str, Any]) -> str:
    """Lay out `Evaluation.summary` for people."""
    lines = ["hands found      {found:,} of {samples:,}"]
    if summary["cmae"] is not None:
        lines += [
            "azimuth error    {azimuth_mae:.2f} degrees",
            "elevation error  {elevation_mae:.2f} degrees",
            "combined (CMAE)  {cmae:.2f} degrees (best constant guess: {constant_cmae:.2f})",
            "mirror flips     {mirror_flips:.1%}",
        ]
    if summary["pose_accuracy"] is not None:
        lines += ["poses right      {pose_accuracy:.1%} (best constant guess: {constant_pose_accuracy:.1%})"]
    lines = [line.format_map(summary) for line in lines]
    poses = summary["poses"] or {}
    width = max(map(len, poses), default=0)
    for pose, own in poses.items():
        mistake = "" if own["mistaken_for"] is None else f", else most often {own['mistaken_for']}"
        lines.append(f"  {pose:{width}}  {own['accuracy']:6.1%} of {own['samples']:,}{mistake}")
    return "\n".join(lines)
